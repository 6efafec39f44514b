"""Ingests one file: identifies it, resolves its start time, decodes it and sends its messages."""

import os
import sys
from collections.abc import Callable, Sequence
from copy import replace
from dataclasses import asdict, dataclass
from datetime import tzinfo
from pathlib import Path

from roomtone_device.audio.errors import UnreadableAudioError
from roomtone_device.ingest.decoder_pool import MAX_SMALL_FILE_BYTES, DecoderPool
from roomtone_device.ingest.decoder_process import DecoderProcess, DecoderProcessError
from roomtone_device.ingest.decoder_protocol import EndReply, FrameReply
from roomtone_device.ingest.file_cache import FileCache, FileCacheEntry
from roomtone_device.ingest.format_1_keys import find_format_1_original, is_remuxed_ogg
from roomtone_device.ingest.identity import (
    compute_format_1_key,
    compute_identity,
    find_audio_extent,
    is_extension_of,
    make_placeholder_identity,
)
from roomtone_device.ingest.scanner import ScannedFile, escape_non_utf8
from roomtone_device.ingest.sidecar import TimeParser
from roomtone_device.ingest.start_resolver import StartResolver
from roomtone_device.protocol.messages import (
    FrameMessage,
    Message,
    UploadState,
    UploadStatusMessage,
)
from roomtone_device.timestamps.tags import Tags

MAX_ATTEMPTS = 3
_FRAMES_PER_BATCH = 60
_INCOMPLETE_STATES = ("reading", "failed")

type _Outcome = tuple[UploadState, str]
"""A file's final state and its detail."""


@dataclass(frozen=True)
class Ingester:
    file_cache: FileCache
    decoders: DecoderPool
    send: Callable[[Sequence[Message]], None]
    """Returns when the messages are durable."""
    timezone: tzinfo | None
    on_wait: Callable[[], None] = lambda: None
    """Called frequently during long operations. It may raise to cancel them."""
    is_in_database: Callable[[str], bool] | None = None
    """Whether the database has all of a recording. If set, it overrides the file cache."""
    parse_time: TimeParser | None = None
    """Parses a sidecar that is not in the form of a tag."""
    may_have_format_1_uploads: bool = False
    """Whether the database may have recordings under a hash of the whole file."""

    def has_recording(self, recording: str) -> bool:
        if self.is_in_database:
            return self.is_in_database(recording)
        return self.file_cache.get_original(recording) is not None

    def ingest_file(
        self,
        file: ScannedFile,
        *,
        start: float | None = None,
        force_decode: bool = False,
        progress: Callable[[float], None] = lambda fraction: None,
    ) -> UploadStatusMessage:
        """Ingest `file` and return its final status.

        `start` is a Unix time from the user, which overrides the file's metadata.
        `force_decode` decodes the file even if its content was already ingested.
        """
        if not os.path.lexists(file.path):  # Send nothing, so a mistyped path is not stored.
            reason = "There is no such file. Check the path."
            return UploadStatusMessage(
                file.get_source(""), "", escape_non_utf8(file.path), "failed", reason=reason
            )
        entry = self.file_cache.get_entry(Path(file.path))
        if (
            entry
            and self.file_cache.is_unchanged(file.path, file.signature)
            and not file.is_source_forced
            and entry.upload.state not in _INCOMPLETE_STATES
            and start is None
            and not force_decode
            and self.has_recording(entry.content.recording)
        ):
            return entry.upload
        job = _IngestJob(self, file, entry, start, progress)
        for _ in range(MAX_ATTEMPTS):
            try:
                with self.decoders.acquire_decoder(Path(file.path)) as decoder:
                    outcome = job.run(decoder, force_decode)
                return job.report_status(*outcome)  # Meanwhile, the decoder reads the next file.
            except UnreadableAudioError as error:
                return job.report_status("failed", error.reason)
            except DecoderProcessError as error:
                last_error = error
        return job.report_status(
            "failed",
            f"The decoder {last_error} in each of {MAX_ATTEMPTS} attempts. "
            "Convert the file to WAV or MP3.",
        )


class _IngestJob:
    """Accumulates the metadata of one file, so that a failure at any step can be reported."""

    def __init__(
        self,
        ingester: Ingester,
        file: ScannedFile,
        previous_entry: FileCacheEntry | None,
        user_start: float | None,
        report_progress: Callable[[float], None],
    ) -> None:
        self._ingester = ingester
        self._file = file
        self._path = Path(file.path)
        self._previous_entry = previous_entry
        self._user_start = user_start
        self._report_progress = report_progress
        self._content = make_placeholder_identity(self._path)
        self._superseded_recordings: list[str] = []
        self._tags = Tags()
        self._duration_seconds: float | None = None
        self._queued_seconds = 0.0
        self._unsent_messages: list[Message] = []

    @property
    def _start_resolver(self) -> StartResolver:
        previous = self._previous_entry
        has_same_audio = previous and previous.content.recording == self._content.recording
        return StartResolver(
            self._file,
            self._tags,
            self._user_start,
            previous if has_same_audio else None,
            self._ingester.timezone,
            self._ingester.parse_time,
        )

    def run(self, decoder: DecoderProcess, force_decode: bool) -> _Outcome:
        ingester, decode_now = self._ingester, decoder.has_prefetched(self._path)
        try:
            extent = find_audio_extent(self._path)
            if not decode_now:
                # Audio of a new size cannot be a duplicate, so decode it while it is being hashed.
                sizes = len(extent), self._path.stat().st_size
                decode_now = force_decode or not any(map(ingester.file_cache.has_size, sizes))
                decoder.submit_file(self._path, with_frames=decode_now)
            self._identify_content(extent, force_decode)
        except OSError as error:
            raise UnreadableAudioError.from_os_error(self._path, error) from None
        self._tags = decoder.read_tags()
        is_ingested = ingester.has_recording(self._content.recording)
        if is_ingested and (outcome := self._describe_ingested_content(force_decode)):
            return outcome
        if not decode_now:
            decoder.submit_file(self._path, with_frames=True)
            decoder.read_tags()
        end = self._send_frames(decoder, self.report_status("reading"))
        return "partial" if end.damage else "done", f"{end.damage} {end.note}".strip()

    def report_status(self, state: UploadState, detail: str = "") -> UploadStatusMessage:
        """Send the status message, and then save it in the file cache.

        A small file's "reading" waits for the next message, so that one commit stores them all.
        """
        file, start_time = self._file, self._start_resolver.resolve_start(self._duration_seconds)
        # An undated file may still get a start from its length, and a duplicate has its original's.
        omit_warning = state == "failed" or (
            state in ("reading", "duplicate") and start_time.start is None
        )
        warning = "" if omit_warning else start_time.reason
        upload = UploadStatusMessage(
            source=escape_non_utf8(file.get_source(self._tags.serial)),
            recording=self._content.recording,
            path=escape_non_utf8(file.path),
            state=state,
            seconds=self._duration_seconds or (self._queued_seconds if state == "failed" else 0),
            **asdict(replace(start_time, reason=f"{detail} {warning}".strip())),
        )
        replaced_keys = self._superseded_recordings + [upload.recording] * file.is_source_forced
        self._unsent_messages += (replace(upload, replaces=key) for key in replaced_keys or [""])
        if state != "reading" or self._content.size > MAX_SMALL_FILE_BYTES:
            self._flush_messages()
        entry = FileCacheEntry(
            upload,
            self._content,
            file.signature,
            str(file.root),
            file.directory_settings.source,
            detail,
            self._superseded_recordings,
        )
        expiry = (
            None
            if state == "reading"
            else self._start_resolver.get_expiry(start_time, self._duration_seconds)
        )
        self._ingester.file_cache.save_entry(self._path, entry, expiry)
        return upload

    def _flush_messages(self) -> None:
        self._ingester.send(self._unsent_messages)
        self._unsent_messages = []

    def _identify_content(self, extent: range, force_decode: bool) -> None:
        """Hash the audio, and determine which earlier recordings of its path it supersedes."""
        ingester, path, previous = self._ingester, self._path, self._previous_entry
        self._content, keys = compute_identity(path, extent, ingester.on_wait), []
        cache = ingester.file_cache
        if not cache.get_original(self._content.recording):
            if original := find_format_1_original(cache, path, extent, ingester.on_wait):
                if force_decode:  # Replace the frames, which an older decoder computed.
                    keys.append(original.recording)
                else:
                    self._content = original
            elif ingester.may_have_format_1_uploads and not cache.list_format_1_originals(
                0, sys.maxsize, 1
            ):  # The cache may have been lost, so only the database can recognise the file.
                keys.append(compute_format_1_key(path, ingester.on_wait))
        if previous and (
            self._content.recording == previous.content.recording
            or is_extension_of(path, extent, previous.content)
            or is_remuxed_ogg(path, previous)
        ):
            keys.append(previous.content.recording)
            if previous.upload.state in _INCOMPLETE_STATES:
                keys += previous.superseded_recordings
        elif previous and previous.upload.state == "failed" and not previous.upload.seconds:
            keys.append(previous.content.recording)  # It has no frames, so only its error is lost.
        self._superseded_recordings = [
            key for key in dict.fromkeys(keys) if key not in ("", self._content.recording)
        ]

    def _describe_ingested_content(self, force_decode: bool) -> _Outcome | None:
        """Return the outcome for stored content, or None if it must be decoded anyway."""
        original = self._ingester.file_cache.get_original(self._content.recording)
        if original is None:  # The file cache, or its last write for this file, was lost.
            if self._previous_entry or force_decode or self._user_start is not None:
                return None
            return "duplicate", "The database already has this recording."
        self._duration_seconds = original.upload.seconds
        if original.upload.path != escape_non_utf8(self._file.path):
            return "duplicate", f"It is a copy of {original.upload.path}."
        return None if force_decode else (original.upload.state, original.damage)

    def _send_frames(self, decoder: DecoderProcess, upload: UploadStatusMessage) -> EndReply:
        """Send the decoded frames in batches. Return the decoder's last reply."""
        # A start computed from the end time needs the duration, so all frames are buffered first.
        needs_duration = (
            upload.start is None and self._start_resolver.resolve_start(0).start is not None
        )
        frames: list[FrameMessage] = []
        while isinstance(reply := decoder.read_frame(), FrameReply):
            frames.append(
                FrameMessage(
                    upload.source,
                    upload.recording,
                    upload.start,
                    reply.offset,
                    reply.seconds,
                    reply.features,
                    speech_mask=reply.speech_mask,
                    fingerprint=reply.fingerprint,
                )
            )
            self._report_progress(reply.fraction_done)
            if len(frames) >= _FRAMES_PER_BATCH and not needs_duration:
                self._queue_frames(frames)
                frames = []
        self._duration_seconds = reply.seconds
        origin = self.report_status("reading").start if needs_duration else upload.start
        for start_index in range(0, len(frames), _FRAMES_PER_BATCH):
            self._ingester.on_wait()
            batch = frames[start_index : start_index + _FRAMES_PER_BATCH]
            self._queue_frames([replace(frame, origin=origin) for frame in batch])
        return reply

    def _queue_frames(self, frames: list[FrameMessage]) -> None:
        """Send a full batch now, and a partial one with the final status."""
        self._unsent_messages += frames
        self._queued_seconds = frames[-1].offset + frames[-1].seconds
        if len(frames) == _FRAMES_PER_BATCH:
            self._flush_messages()
