"""The pipeline's stages, in order."""

import sqlite3
from collections.abc import Callable, Iterable

from roomtone.pipeline.change_detection import ChangeDetector
from roomtone.pipeline.conversations import rebuild_conversations, update_episode_speech
from roomtone.pipeline.episodes import rebuild_episodes
from roomtone.pipeline.places.assigner import PlaceAssigner, Revision
from roomtone.pipeline.places.changes import SpanChanges
from roomtone.pipeline.scope import Scope, Trigger, merge_nearby_spans
from roomtone.pipeline.segments import rebuild_segments
from roomtone.pipeline.stays import widen_scope
from roomtone.storage.deferred_spans import pop_deferred_spans
from roomtone.storage.runs import list_runs
from roomtone.storage.timelines import Span


class Pipeline:
    """Keeps the derived tables consistent with the frames and the user's corrections.

    The result depends on which frames are stored, not on the order or the batches of their arrival.
    An instance caches database state, so it must be replaced when another writer commits.
    """

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._change_detector = ChangeDetector(db)
        self._place_assigner = PlaceAssigner(db)
        self.revisions: list[Revision] = []
        """The guesses that changed since the caller cleared this list."""

    def update(self, spans: Iterable[Span], trigger: Trigger = Trigger.FRAMES_CHANGED) -> None:
        """Derive again all that depends on `spans`."""
        if spans := list(spans):
            # 1. Run the BIC detector over the affected frames, and store each change of sound.
            scopes = list(self._change_detector.detect_changes(spans, trigger))
            self._derive(scopes, trigger, [] if trigger is Trigger.EDITED else spans, SpanChanges())

    def redetect(self, progress: Callable[[float], None]) -> None:
        """Detect all boundaries again. `progress` gets the seconds done since its last call."""
        self.run_deferred()
        spans, trigger = [run.span for run in list_runs(self._db)], Trigger.FRAMES_CHANGED
        scopes = list(self._change_detector.detect_changes(spans, trigger, progress))
        self._derive(scopes, trigger, [], SpanChanges())

    def run_deferred(self) -> None:
        """Do the work in `deferred_spans`."""
        db, changes = self._db, SpanChanges()
        sampled_spans = pop_deferred_spans(db, "sampling")
        for span in pop_deferred_spans(db, "clustering"):
            changes.add_unclustered(span)
        scopes = [Scope(span, [span]) for span in sampled_spans]
        self._derive(scopes, Trigger.FRAMES_CHANGED, sampled_spans, changes)
        self.update(merge_nearby_spans(pop_deferred_spans(db, "detection")))

    def _derive(
        self, scopes: list[Scope], trigger: Trigger, frame_spans: list[Span], changes: SpanChanges
    ) -> None:
        """Run the stages after detection. The frames of `frame_spans` are new or changed."""
        db, assigner = self._db, self._place_assigner
        # 2. Cut the runs at the changes of sound, and cluster those spans. No edit affects this.
        if trigger is not Trigger.EDITED:
            can_defer = trigger is Trigger.FRAMES_ADDED
            sound_scopes = [scope.span for scope in scopes]
            assigner.update_sounds(sound_scopes, frame_spans, changes, can_defer=can_defer)
        # 3. Cut the runs into segments at those changes, and apply corrections and stays.
        scopes = [widen_scope(db, scope) for scope in scopes]
        for scope in scopes:
            rebuild_segments(db, scope)
        # 4. Guess the place of each segment that the user has not stated.
        scope_spans = [scope.span for scope in scopes]
        revisions = assigner.assign_places(scope_spans, changes)
        self.revisions += revisions
        # 5. Join neighbours that share a place into episodes, and withdraw the boundaries between.
        episode_spans = rebuild_episodes(db, [*scope_spans, *(r.span for r in revisions)], trigger)
        # 6. Group the seconds of speech into conversations, and total them for each episode.
        speech_spans = rebuild_conversations(db, frame_spans)
        update_episode_speech(db, [*episode_spans, *speech_spans])
