"""The pipeline's stages, in order."""

import sqlite3
from collections.abc import Callable, Iterable

from roomtone.pipeline.change_detection import ChangeDetector
from roomtone.pipeline.conversations import rebuild_conversations, update_episode_speech
from roomtone.pipeline.episodes import rebuild_episodes
from roomtone.pipeline.place_assignment import PlaceAssigner
from roomtone.pipeline.scope import Restoration, Trigger
from roomtone.pipeline.segments import rebuild_segments
from roomtone.pipeline.stays import widen_scope
from roomtone.storage.timelines import Span


class Pipeline:
    """Keeps the derived tables consistent with the frames and the user's corrections.

    The changes of sound depend on which frames are stored, not on the order of their arrival.
    An instance caches database state, so it must be replaced when another writer commits.
    """

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._change_detector = ChangeDetector(db)
        self._place_assigner = PlaceAssigner(db)

    def update(
        self,
        spans: Iterable[Span],
        trigger: Trigger = Trigger.FRAMES_CHANGED,
        progress: Callable[[float], None] | None = None,
        restoration: Restoration | None = None,
    ) -> None:
        """Derive again all that depends on `spans`.

        `progress` is called with the seconds of frames processed since its previous call.
        """
        db, spans = self._db, list(spans)
        # 1. Run the BIC detector over the affected frames, and store each change of sound.
        scopes = list(self._change_detector.detect_changes(spans, trigger, progress))
        # 2. Cut the runs into segments at those changes, and apply corrections and stays.
        scopes = [widen_scope(db, scope) for scope in scopes]
        frame_spans = spans if trigger.changes_frames else []
        undecided = [
            row for scope in scopes for row in rebuild_segments(db, scope, frame_spans, trigger)
        ]
        # 3. Give a place to each segment that the user has not stated.
        revised_spans = self._place_assigner.assign_places(undecided, trigger, restoration)
        # 4. Join neighbours that share a place into episodes, and withdraw the boundaries between.
        scope_spans = [scope.span for scope in scopes]
        episode_spans = rebuild_episodes(db, [*scope_spans, *revised_spans], trigger)
        # 5. Group the seconds of speech into conversations, and total them for each episode.
        speech_spans = rebuild_conversations(db, frame_spans)
        update_episode_speech(db, [*episode_spans, *speech_spans])
