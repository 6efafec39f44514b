"""Keeps forgotten frames from leaving a recorder: in its spools, and as they are sent."""

from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from copy import replace

from roomtone.common.context import AppContext
from roomtone.common.data_directory import DataDirectory
from roomtone.common.erasures import (
    Erasure,
    get_journal_size,
    is_erased,
    list_erased_offsets,
    read_journal,
)
from roomtone.common.split_parts import Part, concatenate_parts, offset_pieces_by_name
from roomtone.storage.recordings import ORIGIN_FROM_USER
from roomtone_device.capture.archive import get_audio_path
from roomtone_device.protocol.messages import (
    FrameMessage,
    MalformedMessageError,
    Message,
    UploadStatusMessage,
    decode_message,
)
from roomtone_device.system.files import shred_file
lazy from roomtone_device.ingest.file_cache import FileCache


class ErasureMatcher:
    """Applies erasures to unsent frames, dating the parts of a split file as the server will."""

    def __init__(self, data_directory: DataDirectory, erasures: Sequence[Erasure]) -> None:
        self._cache_path = data_directory.file_cache_path
        self._erasures = erasures
        self._statuses_by_start: dict[float, list[UploadStatusMessage]] = {}

    def is_frame_erased(self, frame: FrameMessage) -> bool:
        if not frame.boot_id:
            origins = _derive_origins(self._list_relatives(frame.source, frame.origin))
            frame = replace(frame, origin=origins.get(frame.recording, frame.origin))
        offsets = list_erased_offsets(self._erasures, frame.recording, frame)
        return is_erased(frame.offset, frame.seconds, offsets)

    def invalidate_moved_parts(self, status: UploadStatusMessage) -> None:
        """Have each part read again that lost frames by the date it had before `status` came."""
        if status.state not in ("done", "partial"):
            return
        relatives = self._list_relatives(status.source, status.start)
        others = [other for other in relatives if other.recording != status.recording]
        previous_origins, origins = _derive_origins(others), _derive_origins([*others, status])
        for other in others:
            origin = previous_origins.get(other.recording, other.start)
            if origin is None or origin == origins.get(other.recording, other.start):
                continue
            if is_erased(origin, other.seconds, self._list_time_spans(other.source)):
                with closing(FileCache(self._cache_path)) as file_cache:
                    file_cache.invalidate_recording(other.recording)

    def _list_time_spans(self, source: str) -> list[tuple[float, float]]:
        return [
            (erasure.start, erasure.end)
            for erasure in self._erasures
            if erasure.recording_key is None and erasure.source in (None, source)
        ]

    def _list_relatives(self, source: str, start: float | None) -> list[UploadStatusMessage]:
        """Return the files of `source` that state `start`, if an erasure may reach any of them."""
        if start is None or all(end <= start for _, end in self._list_time_spans(source)):
            return []
        if start not in self._statuses_by_start:
            with closing(FileCache(self._cache_path)) as file_cache:
                self._statuses_by_start[start] = file_cache.list_statuses_with_start(start)
        return [status for status in self._statuses_by_start[start] if status.source == source]


class ForgottenFrameFilter:
    """A sender's filter. It follows the journal, so it also drops the minute in progress."""

    def __init__(self, context: AppContext) -> None:
        self._directory = context.data_directory
        self._is_linked = bool(context.config.link.server)
        self._erasures: list[Erasure] = []
        self._journal_size = 0

    def filter_messages(self, messages: Sequence[bytes]) -> list[bytes]:
        """Return the encoded `messages` that are not forgotten, and shred the others' audio."""
        path = self._directory.erasure_journal_path
        if (size := get_journal_size(path)) != self._journal_size:
            self._erasures, self._journal_size = read_journal(path), size
        if not self._erasures:
            return list(messages)
        matcher = ErasureMatcher(self._directory, self._erasures)
        return [data for data in messages if self._admit_message(try_decode(data), matcher)]

    def _admit_message(self, message: Message | None, matcher: ErasureMatcher) -> bool:
        # The local `detect` drops the frames of an upload, because it also knows the user's dates.
        if isinstance(message, FrameMessage) and (message.boot_id or self._is_linked):
            if matcher.is_frame_erased(message):
                root = self._directory.audio_directory
                shred_file(get_audio_path(root, message.recording, message.offset))
                return False
        elif isinstance(message, UploadStatusMessage) and self._is_linked:
            matcher.invalidate_moved_parts(message)
        return True


def try_decode(data: bytes) -> Message | None:
    """Return the message encoded in `data`, or None if it is malformed."""
    with suppress(MalformedMessageError):
        return decode_message(data)
    return None


def _derive_origins(statuses: Iterable[UploadStatusMessage]) -> dict[str, float | None]:
    """Return, by recording key, the origins that differ from the one start of all `statuses`."""
    statuses = sorted(statuses, key=lambda status: (status.part, status.seconds))
    origins: dict[str, float | None] = {}
    if tagged := [s for s in statuses if s.start_from.endswith(" tag")]:
        origins |= offset_pieces_by_name(
            tagged[0].start or 0, {s.recording: s.path for s in tagged}
        )
    for series in {status.series for status in statuses} - {""}:
        parts = [
            Part(
                s.recording,
                s.part,
                origins.get(s.recording, s.start),
                s.seconds,
                s.start_from == ORIGIN_FROM_USER,
            )
            for s in statuses
            if s.series == series
        ]
        origins |= concatenate_parts(parts)
    return origins
