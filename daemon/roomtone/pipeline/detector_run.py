"""One detector over consecutive frames with no long gap, and its checkpoints."""

import sqlite3
from typing import Self

from roomtone.detection.detector import Detector
from roomtone.detection.events import Event
from roomtone.storage import runs, settings
from roomtone.storage.frames import StoredFrame
from roomtone.storage.runs import RunPosition, RunRow
from roomtone.storage.timelines import TIME_EPSILON, Span

# Twelve hours: a restart reprocesses up to this many frames, and the SD card is seldom written.
_CHECKPOINT_INTERVAL_FRAMES = 720
# A checkpoint takes 140 kB, so the spacing of older ones doubles with each doubling of their age.
_CHECKPOINT_INTERVAL_SECONDS = 60 * _CHECKPOINT_INTERVAL_FRAMES
_DENSE_CHECKPOINT_SECONDS = 4 * 86_400


class DetectorRun:
    def __init__(self, row: RunRow, detector: Detector, position: RunPosition) -> None:
        self.id, self.timeline, self.start = row.id, row.timeline, row.start
        self.position = position
        self._detector = detector
        self._frames_since_checkpoint = 0
        self._provisional_ids: set[int] = set()
        self._pending_events: dict[int, Event] = {}

    @classmethod
    def create(cls, db: sqlite3.Connection, timeline: str, start: float) -> Self:
        row = RunRow(runs.insert_run(db, timeline, start), timeline, start, start, start)
        detector = Detector(settings.get_penalty(db) or 1.0)
        return cls(row, detector, RunPosition(start, start, start, start))

    @classmethod
    def restore(cls, db: sqlite3.Connection, row: RunRow, timestamp: float) -> Self | None:
        """Load the last checkpoint before `timestamp`, and delete the later, invalid ones."""
        runs.delete_checkpoints_after(db, row.id, timestamp)
        if (checkpoint := runs.find_latest_checkpoint(db, row.id)) is None:
            return None
        position, snapshot = checkpoint
        try:
            return cls(row, Detector.restore(snapshot), position)
        except ValueError:  # Another version of the detector wrote the snapshot.
            return None

    @property
    def span(self) -> Span:
        return Span(self.timeline, self.start, self.position.end)

    def get_unprocessed_span(self, end: float) -> Span:
        return Span(self.timeline, self.position.last_frame_start + 2 * TIME_EPSILON, end)

    def process_frame(self, frame: StoredFrame) -> None:
        _, processed_end, end, last_confirmed_time = self.position
        start, frame_end = frame.start, frame.start + frame.seconds
        # Where recordings overlap, skip a frame that mostly repeats time already processed.
        if start + frame.seconds / 2 > processed_end:
            processed_end = frame_end
            self._frames_since_checkpoint += 1
            for event in self._detector.push(frame.unpack()):
                self._pending_events[event.id] = event
                if event.state == "provisional":
                    self._provisional_ids.add(event.id)
                else:
                    self._provisional_ids.discard(event.id)
                if event.state == "confirmed":
                    last_confirmed_time = event.time
        self.position = RunPosition(start, processed_end, max(end, frame_end), last_confirmed_time)

    def pop_events(self) -> list[Event]:
        """Return the latest event of each boundary that changed since the previous call."""
        events, self._pending_events = self._pending_events, {}
        return list(events.values())

    def save_checkpoint_if_due(self, db: sqlite3.Connection, final_time: float) -> None:
        """Skip a checkpoint that would not be retained when processing reaches `final_time`."""
        if self._frames_since_checkpoint < _CHECKPOINT_INTERVAL_FRAMES or self._provisional_ids:
            return
        self._frames_since_checkpoint = 0
        if not _is_checkpoint_retained(self.position.end, final_time):
            return
        for end in runs.list_checkpoint_ends(db, self.timeline):
            if not _is_checkpoint_retained(end, final_time):
                runs.delete_checkpoint(db, self.timeline, end)
        runs.insert_checkpoint(db, self.id, self.timeline, self.position, self._detector.snapshot())


def _is_checkpoint_retained(end: float, now: float) -> bool:
    """Keep the spacing under a quarter of the age, which bounds the frames reprocessed in vain."""
    age_doublings = int(max(now - end, 0) // _DENSE_CHECKPOINT_SECONDS).bit_length()
    return int(end // _CHECKPOINT_INTERVAL_SECONDS) % (1 << age_doublings) == 0
