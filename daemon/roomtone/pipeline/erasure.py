"""Erases forgotten frames and all that was derived from them, and keeps them erased."""

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby

from roomtone.common.erasures import (
    Erasure,
    extend_journal,
    get_journal_size,
    is_erased,
    list_erased_offsets,
    read_journal,
)
from roomtone.pipeline.scope import Trigger
from roomtone.pipeline.stay_erasure import erase_stays_and_marks
from roomtone.storage import edit_log, forgotten
from roomtone.storage.boundaries import delete_withdrawn_boundaries
from roomtone.storage.corrections import trim_corrections
from roomtone.storage.frames import erase_frames, list_frame_extents
from roomtone.storage.integrity import is_disk_full_error
from roomtone.storage.places import erase_name_if_unvisited, list_named_place_ids
from roomtone.storage.recordings import (
    ORIGIN_AWAITS_PREVIOUS_PART,
    ORIGIN_FROM_PREVIOUS_PART,
    ORIGIN_FROM_TAG_AND_NAME,
    ORIGIN_FROM_USER,
    Recording,
    list_recordings_by_id,
)
from roomtone.storage.settings import (
    get_applied_journal_size,
    increment_revision,
    set_applied_journal_size,
)
from roomtone.storage.timelines import SOURCE_TIMELINE_PREFIX, Span
from roomtone_device.capture.archive import get_audio_path
from roomtone_device.protocol.messages import FrameMessage
from roomtone_device.system.files import shred_file
lazy from roomtone.pipeline.forgotten_audio import list_forgotten_audio
lazy from roomtone.pipeline.writer import Writer
lazy from roomtone_device.ingest.file_cache import FileCache

# Frames per transaction: all or, after each failure on a full disk, fewer.
_FRAME_LIMITS = None, 256, 64, 16, 4
# An erased extent is stored this much shorter at each end, because slewed frames overlap slightly.
_EXTENT_MARGIN_SECONDS = 0.5
_LATER_PART_ORIGINS = (
    ORIGIN_FROM_PREVIOUS_PART,
    ORIGIN_AWAITS_PREVIOUS_PART,
    ORIGIN_FROM_TAG_AND_NAME,
)

type _Extent = tuple[float, float]
"""The offset and the length of a frame."""


@dataclass
class ErasedData:
    frame_count: int = 0
    recording_ids: set[int] = field(default_factory=set)
    place_names: list[str] = field(default_factory=list)

    def extend(self, other: ErasedData) -> None:
        self.frame_count += other.frame_count
        self.recording_ids |= other.recording_ids
        self.place_names += other.place_names


def purge_derived_data(writer: Writer, spans: Sequence[Span]) -> list[str]:
    """Remove all that describes `spans`, whose frames are erased. Return the removed place names.

    Every table that holds data about a span must be purged here.
    """
    db = writer.db
    place_ids = {id for span in spans for id in list_named_place_ids(db, span)}
    for span in spans:
        edit_log.purge_span(db, span)
        trim_corrections(db, span)
    writer.pipeline.update(spans)
    _purge_stays_and_marks(writer, spans)
    for span in spans:
        delete_withdrawn_boundaries(db, span)
    names = [erase_name_if_unvisited(db, place_id) for place_id in sorted(place_ids)]
    erased_names = {id: name for id, name in zip(sorted(place_ids), names, strict=True) if name}
    edit_log.purge_places(db, erased_names.keys(), erased_names.values())
    increment_revision(db)
    return list(erased_names.values())


def _purge_stays_and_marks(writer: Writer, spans: Iterable[Span]) -> None:
    affected = [part for span in spans for part in erase_stays_and_marks(writer.db, span)]
    writer.pipeline.update(affected, Trigger.EDITED)


def has_unapplied_journal(writer: Writer) -> bool:
    size = get_journal_size(writer.data_directory.erasure_journal_path)
    if not size:  # A format 1 database has erasures that no journal records.
        return bool(forgotten.get_last_erasure_id(writer.db))
    return size != get_applied_journal_size(writer.db)


def apply_journal(writer: Writer, extra_erasures: Sequence[Erasure] = ()) -> ErasedData:
    """Make the journal and the database hold the same erasures, and erase all that they cover.

    `extra_erasures` are applied to the stored data, but not to frames that arrive later.
    """
    directory, db = writer.data_directory, writer.db
    size = get_journal_size(directory.erasure_journal_path)
    journal = read_journal(directory.erasure_journal_path)
    with writer.begin_transaction():
        known = set(forgotten.list_erasures(db))
    # Stored erasures need no second pass: each is stored with or after the last of its deletions.
    new_erasures = [erasure for erasure in dict.fromkeys(journal) if erasure not in known]
    erasures = [*new_erasures, *extra_erasures]
    # Audio is first, because deleting it frees the space that the transactions need.
    for path in list_forgotten_audio(directory.audio_directory, erasures, db):
        shred_file(path)
    erased = ErasedData()
    for frame_limit in _FRAME_LIMITS:
        try:
            while not _erase_batch(writer, erasures, new_erasures, frame_limit, erased):
                writer.connection.truncate_wal()
            break
        except sqlite3.OperationalError as error:
            if not is_disk_full_error(error) or frame_limit == _FRAME_LIMITS[-1]:
                raise
            writer.connection.truncate_wal()
    with writer.begin_transaction():
        _export_erasures(writer, size)
    return erased


def erase_moved_frames(writer: Writer, recording_ids: set[int]) -> bool:
    """Erase the frames that a new start or source put in a forgotten span; return if any did."""
    db = writer.db
    recordings = list_recordings_by_id(db, recording_ids)
    for recording in recordings:
        is_later_part = recording.origin_from in _LATER_PART_ORIGINS
        if is_later_part and forgotten.cancel_provisional_erasures(db, recording.id):
            with closing(FileCache(writer.data_directory.file_cache_path)) as file_cache:
                file_cache.invalidate_recording(recording.key)
    targets = [(r, forgotten.list_forgotten_offsets(db, r)) for r in recordings]
    if not _erase_stored_frames(writer, targets).frame_count:
        return False
    _export_erasures(writer, get_applied_journal_size(db))
    return True


def drop_forgotten_frames(
    writer: Writer, recording: Recording, messages: list[FrameMessage]
) -> list[FrameMessage]:
    """Return the `messages` outside all forgotten spans, and shred the audio of the others."""
    db = writer.db
    kept: list[FrameMessage] = []
    offsets = forgotten.list_forgotten_offsets(db, recording)
    # A file may turn out to be a later part of a split recording, with the first part's start.
    is_provisional = not recording.boot_id and recording.origin_from != ORIGIN_FROM_USER
    for is_dropped, group in groupby(messages, lambda m: is_erased(m.offset, m.seconds, offsets)):
        if not is_dropped:
            kept += group
            continue
        extents = [(message.offset, message.seconds) for message in group]
        _shred_audio(writer, recording, extents)
        forgotten.include_dropped_frames(db, recording.id, sum(extents[-1]))
        known_extents = forgotten.list_erased_extents(db, recording.id)
        if not all(is_erased(*extent, known_extents) for extent in extents):
            erasure = _make_offset_erasure(recording, extents)
            forgotten.insert_erasure(db, erasure, is_provisional=is_provisional)
    return kept


def _erase_batch(
    writer: Writer,
    erasures: Sequence[Erasure],
    new_erasures: Sequence[Erasure],
    frame_limit: int | None,
    total: ErasedData,
) -> bool:
    """Erase up to `frame_limit` frames, adding them to `total`. Return whether none is left."""
    with writer.begin_transaction() as db:
        ids = {id for erasure in erasures for id in forgotten.list_erasure_candidates(db, erasure)}
        targets = [
            (recording, list_erased_offsets(erasures, recording.key, recording))
            for recording in list_recordings_by_id(db, ids)
        ]
        erased = _erase_stored_frames(writer, targets, frame_limit)
        is_finished = frame_limit is None or erased.frame_count < frame_limit
        if is_finished:
            # Stays and marks also exist at times that have no frames.
            dated = [
                Span(SOURCE_TIMELINE_PREFIX, e.start, e.end)
                for e in erasures
                if e.recording_key is None
            ]
            _purge_stays_and_marks(writer, dated)
            increment_revision(db)
            known = set(forgotten.list_erasures(db))
            for erasure in new_erasures:
                if erasure not in known:
                    forgotten.insert_erasure(db, erasure)
    total.extend(erased)
    return is_finished


def _erase_stored_frames(
    writer: Writer,
    targets: Iterable[tuple[Recording, Collection[tuple[float, float]]]],
    frame_limit: int | None = None,
) -> ErasedData:
    """Erase the frames of each recording in `targets` that overlap the offsets paired with it."""
    db, erased, spans = writer.db, ErasedData(), []
    for recording, offsets in targets:
        for extents in _group_erased_extents(db, recording, offsets):
            if frame_limit is not None:
                del extents[frame_limit - erased.frame_count :]
            if not extents:
                continue
            _shred_audio(writer, recording, extents)
            erase_frames(db, recording.id, extents[0][0], extents[-1][0])
            # Offsets still apply if the recording is redated and then ingested again.
            forgotten.insert_erasure(db, _make_offset_erasure(recording, extents))
            forgotten.mark_erased_uploads(db, recording.id)
            start, end = recording.start + extents[0][0], recording.start + sum(extents[-1])
            spans.append(Span(recording.timeline, start, end))
            if recording.is_removed:  # Earlier edits saved its episodes on that timeline.
                edit_log.purge_span(db, Span(recording.visible_timeline, start, end))
            erased.frame_count += len(extents)
            erased.recording_ids.add(recording.id)
    if spans:
        erased.place_names = purge_derived_data(writer, sorted(spans))
    return erased


def _group_erased_extents(
    db: sqlite3.Connection, recording: Recording, offsets: Collection[tuple[float, float]]
) -> list[list[_Extent]]:
    """Return each sequence of consecutive stored frames that overlap `offsets`."""
    offsets = [span for span in offsets if is_erased(0, recording.seconds, [span])]
    extents = list_frame_extents(db, recording.id) if offsets else []
    groups = groupby(extents, lambda extent: is_erased(extent[0], extent[1], offsets))
    return [list(group) for is_overlapping, group in groups if is_overlapping]


def _make_offset_erasure(recording: Recording, extents: Sequence[_Extent]) -> Erasure:
    (first_offset, first_seconds), (last_offset, last_seconds) = extents[0], extents[-1]
    start = first_offset + min(_EXTENT_MARGIN_SECONDS, first_seconds / 4)
    end = last_offset + last_seconds - min(_EXTENT_MARGIN_SECONDS, last_seconds / 4)
    return Erasure(start, end, recording_key=recording.key)


def _shred_audio(writer: Writer, recording: Recording, extents: Iterable[_Extent]) -> None:
    for offset, _ in extents:
        shred_file(get_audio_path(writer.data_directory.audio_directory, recording.key, offset))


def _export_erasures(writer: Writer, applied_size: int) -> None:
    """Add the database's erasures to the journal, whose first `applied_size` bytes are applied."""
    path = writer.data_directory.erasure_journal_path
    is_applied = get_journal_size(path) == applied_size
    extend_journal(path, forgotten.list_erasures(writer.db))
    if is_applied:
        set_applied_journal_size(writer.db, get_journal_size(path))
