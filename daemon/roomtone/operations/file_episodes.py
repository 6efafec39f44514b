"""The episodes and places of one recording, from the diary's pipeline on a database in memory."""

from collections.abc import Iterable
from contextlib import closing
from copy import replace
from dataclasses import dataclass
from itertools import batched

from roomtone.analysis.label import Label
from roomtone.pipeline.intake import store_messages
from roomtone.pipeline.memory_writer import MemoryWriter
from roomtone.storage.queries import list_episodes
from roomtone.storage.timelines import QueryFilter
from roomtone_device.features.frame import Frame
from roomtone_device.protocol.messages import FrameMessage, UploadStatusMessage

_SOURCE = _RECORDING_KEY = "file"
_BATCH_FRAMES = 32


@dataclass(frozen=True, slots=True)
class FileEpisode:
    start: float
    """Seconds from the start of the recording, as is `end`."""
    end: float
    seconds: float
    place: str
    """`place N`, which is the same for each visit to a place within the recording."""
    confidence: float | None

    def to_label(self) -> Label:
        return Label(self.start, self.end, self.place)


def compute_episodes(frames: Iterable[Frame], penalty: float) -> list[FileEpisode]:
    """Return the episodes that an empty diary derives from `frames`, whose starts are offsets."""
    status = UploadStatusMessage(_SOURCE, _RECORDING_KEY, _SOURCE, "reading")
    with closing(MemoryWriter(penalty)) as writer:
        store_messages(writer, [status])
        end = 0.0
        for batch in batched(frames, _BATCH_FRAMES, strict=False):
            store_messages(writer, list(map(_create_message, batch)))
            end = batch[-1].start + batch[-1].seconds
        store_messages(writer, [replace(status, state="done", seconds=end)])
        return [
            FileEpisode(
                episode.start,
                episode.end,
                episode.end - episode.start,
                episode.place or "unknown",
                episode.confidence,
            )
            for episode in list_episodes(writer.db, QueryFilter())
        ]


def _create_message(frame: Frame) -> FrameMessage:
    return FrameMessage(
        _SOURCE,
        _RECORDING_KEY,
        None,
        frame.start,
        frame.seconds,
        frame.pack(),
        fingerprint=frame.fingerprint,
    )
