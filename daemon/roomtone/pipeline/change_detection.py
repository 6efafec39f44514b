"""Stage 1: runs the BIC detector over as few stored frames as a change requires."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator

from roomtone.detection.gaps import MAX_BRIDGED_GAP_SECONDS, split_at_gaps
from roomtone.pipeline.boundaries import replace_boundaries, update_boundaries
from roomtone.pipeline.detector_run import DetectorRun
from roomtone.pipeline.scope import MATCH_TOLERANCE_SECONDS, Scope, Trigger, merge_nearby_spans
from roomtone.storage import runs
from roomtone.storage.frames import iter_frames_starting_in
from roomtone.storage.segments import find_first_segment_start, find_last_segment_start
from roomtone.storage.timelines import TIME_EPSILON, Span

# One run is cached for each timeline that receives frames. Others restart from a checkpoint.
_MAX_CACHED_RUNS = 512
_PROGRESS_INTERVAL_FRAMES = 30

type _Progress = Callable[[float], None] | None


class ChangeDetector:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._cached_runs: dict[str, DetectorRun] = {}

    def detect_changes(
        self, spans: Iterable[Span], trigger: Trigger, progress: _Progress = None
    ) -> Iterator[Scope]:
        """Store the detector's boundaries for `spans`, and yield the scopes of the later stages."""
        if trigger is Trigger.EDITED:
            edited = (part for span in merge_nearby_spans(spans) for part in self._get_parts(span))
            yield from (Scope(span, [span]) for span in merge_nearby_spans(edited))
            return
        invalid_spans = []
        for span in spans:
            if trigger is Trigger.FRAMES_ADDED and (run := self._find_continued_run(span)):
                yield from self._continue_run(run, span)
            else:
                invalid_spans.append(self._extend_to_run_end(span))
        for span in merge_nearby_spans(invalid_spans):
            yield self._reprocess_span(span, progress)

    def _get_parts(self, edited_span: Span) -> Iterator[Span]:
        """Yield the whole segments of each run that an edit of `edited_span` can affect."""
        margin = MATCH_TOLERANCE_SECONDS + 1
        for row in runs.list_runs_near(self._db, edited_span, margin):
            end = find_first_segment_start(
                self._db, row.span._replace(start=edited_span.end + margin)
            )
            yield self._get_tail(row.span, edited_span.start)._replace(end=end or row.end)

    def _find_continued_run(self, added_span: Span) -> DetectorRun | None:
        """Return the cached run that `added_span` directly follows, if there is one."""
        run = self._cached_runs.get(added_span.timeline)
        rows = runs.list_runs_near(self._db, added_span, MAX_BRIDGED_GAP_SECONDS)
        if run is None or [row.id for row in rows] != [run.id]:
            return None
        return run if added_span.start > rows[0].last_frame_start + 2 * TIME_EPSILON else None

    def _continue_run(self, cached_run: DetectorRun, added_span: Span) -> Iterator[Scope]:
        changed_time = cached_run.position.end
        span = cached_run.get_unprocessed_span(max(changed_time, added_span.end))
        for run in self._process_frames(span, cached_run):
            earliest_event_time = update_boundaries(self._db, run.span, run.pop_events())
            changed_time = min(changed_time, earliest_event_time)
            tail = self._get_tail(run.span, changed_time)
            yield Scope(tail, [tail])

    def _reprocess_span(self, span: Span, progress: _Progress) -> Scope:
        """Reprocess the runs that `span` touches, from a checkpoint or from their start."""
        rows = runs.list_runs_near(self._db, span, MAX_BRIDGED_GAP_SECONDS)
        restored_run = DetectorRun.restore(self._db, rows[-1], span.start) if rows else None
        for row in rows:
            if (cached_run := self._cached_runs.get(span.timeline)) and cached_run.id == row.id:
                del self._cached_runs[span.timeline]
            if restored_run is None or row.id != restored_run.id:
                runs.delete_run(self._db, row.id)
        if restored_run:
            changed_time = restored_run.position.last_confirmed_time + 1
            unprocessed_span = restored_run.get_unprocessed_span(span.end)
            span = self._get_tail(restored_run.span, changed_time)._replace(end=span.end)
        else:
            changed_time = min([span.start, *(row.start for row in rows)])
            unprocessed_span = span = span._replace(start=changed_time)
        events, run_spans = [], []
        for run in self._process_frames(unprocessed_span, restored_run, progress):
            events += run.pop_events()
            run_spans.append(run.span._replace(start=max(run.start, span.start)))
        replace_boundaries(self._db, span._replace(start=changed_time), events)
        return Scope(span, run_spans)

    def _process_frames(
        self, span: Span, first_run: DetectorRun | None, progress: _Progress = None
    ) -> Iterator[DetectorRun]:
        """Pass the frames of `span` to `first_run`, and to a new run after each long gap."""
        run, reported_time = first_run, span.start
        frames = iter_frames_starting_in(self._db, span)
        for run_index, run_frames in split_at_gaps(frames, run.position.end if run else None):
            if run and run_index:
                yield self._save_run(run)
                run = None
            for frame_index, frame in enumerate(run_frames):
                run = run or DetectorRun.create(self._db, span.timeline, frame.start)
                run.process_frame(frame)
                run.save_checkpoint_if_due(self._db, span.end)
                if progress and frame_index % _PROGRESS_INTERVAL_FRAMES == 0:
                    progress(frame.start - (reported_time if frame_index else frame.start))
                    reported_time = frame.start
        if run:
            yield self._save_run(run)

    def _save_run(self, run: DetectorRun) -> DetectorRun:
        runs.update_run(self._db, run.id, run.position)
        self._cached_runs.pop(run.timeline, None)  # Reinserting keeps the dict in LRU order.
        self._cached_runs[run.timeline] = run
        if len(self._cached_runs) > _MAX_CACHED_RUNS:
            del self._cached_runs[next(iter(self._cached_runs))]
        return run

    def _extend_to_run_end(self, span: Span) -> Span:
        rows = runs.list_runs_near(self._db, span, MAX_BRIDGED_GAP_SECONDS)
        return span._replace(end=max([span.end, *(row.end for row in rows)]))

    def _get_tail(self, run_span: Span, changed_time: float) -> Span:
        """Return `run_span` from the first segment that a change at `changed_time` can affect."""
        head = run_span._replace(end=changed_time - MATCH_TOLERANCE_SECONDS - 1)
        start = find_last_segment_start(self._db, head)
        return run_span if start is None else run_span._replace(start=start)
