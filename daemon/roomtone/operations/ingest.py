"""Ingesting files on demand, whether or not the services run."""

import logging
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from copy import replace
from functools import partial
from pathlib import Path

from roomtone.common.context import AppContext
from roomtone.common.time_parsing import parse_time
from roomtone.pipeline.reader import open_reader
from roomtone.storage.connection import connect_database, has_database
from roomtone.storage.forgotten import list_paths_to_reingest
from roomtone.storage.records import Upload
from roomtone.storage.timelines import check_local_source_name
from roomtone.storage.uploads import has_format_1_uploads, is_fully_ingested, list_uploads
from roomtone_device.errors import RoomtoneError
from roomtone_device.ingest.decoder_pool import DecoderPool
from roomtone_device.ingest.file_cache import FileCache
from roomtone_device.ingest.ingester import Ingester
from roomtone_device.ingest.scanner import DirectoryScanner, ScannedFile, is_possible_recording
from roomtone_device.protocol.messages import Message, UploadStatusMessage, encode_message
lazy from roomtone.operations.spools import drain_spools
lazy from roomtone.pipeline.intake import store_messages
lazy from roomtone.pipeline.writer import Writer, open_writer
lazy from roomtone.transport.client import open_sender
lazy from roomtone.transport.validation import decode_and_validate

log = logging.getLogger(__name__)

_DELIVERY_TIMEOUT_SECONDS = 600

type ProgressFactory = Callable[[str], AbstractContextManager[Callable[[float], None]]]
"""Takes a description, and yields a callback that receives the fraction done."""


def ingest_paths(
    context: AppContext,
    paths: Sequence[Path],
    start: float | None,
    source: str | None,
    show_progress: ProgressFactory,
) -> list[Upload]:
    """Ingest files and directories. With `start`, each file begins where the previous one ends."""
    check_local_source_name(source or "")
    files = [_override_source(file, source, is_forced=True) for file in scan_paths(context, paths)]
    statuses = []
    start_by_recording: dict[str, float] = {}
    with _open_ingester(context, files) as ingester:
        for number, file in enumerate(files, 1):
            with show_progress(f"{number}/{len(files)} {Path(file.path).name}") as progress:
                status = ingester.ingest_file(file, start=start, progress=progress)
            if start is not None and status.recording in start_by_recording:
                # A duplicate adds no time, so restore the start of the original.
                status = ingester.ingest_file(file, start=start_by_recording[status.recording])
            elif start is not None:
                start_by_recording[status.recording] = start
                # After a file of unknown length, the others are dated by their own metadata.
                start = None if status.state == "failed" else start + status.seconds
            statuses.append(status)
    with open_reader(context.data_directory) as db:
        unfinished_paths = [path for path in map(Path, list_paths_to_reingest(db)) if path.exists()]
    if unfinished_paths:
        reingest_paths(context, unfinished_paths, show_progress)
    return _get_stored_uploads(context, statuses)


def reingest_paths(
    context: AppContext, paths: Sequence[Path], show_progress: ProgressFactory
) -> list[Upload]:
    """Ingest `paths` again or, if it is empty, every failed upload that still exists."""
    files, scanner = scan_paths(context, paths) if paths else [], _create_scanner(context)
    statuses = []
    with _open_ingester(context, files) as ingester:
        failed_paths = filter(Path.exists, ingester.file_cache.list_failed_paths())
        for file in files or [scanner.scan_file(path, path.parent) for path in failed_paths]:
            if entry := ingester.file_cache.get_entry(Path(file.path)):
                file = _override_source(replace(file, root=Path(entry.root)), entry.source)
            with show_progress(Path(file.path).name) as progress:
                statuses.append(ingester.ingest_file(file, force_decode=True, progress=progress))
    return _get_stored_uploads(context, statuses)


def _create_scanner(context: AppContext) -> DirectoryScanner:
    excluded_directories = context.data_directory.root, context.data_directory.audio_directory
    return DirectoryScanner(context.config.folders, excluded_directories)


def scan_paths(context: AppContext, paths: Sequence[Path]) -> list[ScannedFile]:
    """Return each named file, and the files with an audio suffix in each named directory."""
    scanner = _create_scanner(context)
    files: dict[str, ScannedFile] = {}
    for path in paths:
        if path.is_dir():
            files |= {file.path: file for file in scanner.scan_directories(path.resolve())}
        else:
            parent = path.parent.resolve()
            files[str(parent / path.name)] = scanner.scan_file(parent / path.name, parent)
    for skipped_path in filter(is_possible_recording, sorted(scanner.skipped_paths)):
        log.warning(
            "Skipped %r: its suffix is unknown. If it is audio, name it directly.", skipped_path
        )
    if not files:
        raise RoomtoneError(
            f"There are no recordings in {', '.join(map(str, paths))}. "
            "To ingest a file with an unusual suffix, name the file itself."
        )
    return list(files.values())


def _override_source(
    file: ScannedFile, source: str | None, *, is_forced: bool = False
) -> ScannedFile:
    if not source:
        return file
    settings = replace(file.directory_settings, source=source)
    return replace(file, directory_settings=settings, is_source_forced=is_forced)


def _may_have_format_1_uploads(context: AppContext) -> bool:
    if context.config.link.server:
        return True  # A linked recorder cannot query its server.
    if not has_database(context.data_directory):
        return False
    # `open_reader` may migrate the database, which would load numpy into the watch service.
    with (
        suppress(sqlite3.Error),
        closing(connect_database(context.data_directory.database_path)) as db,
    ):
        return has_format_1_uploads(db)
    return True


def create_ingester(
    context: AppContext,
    file_cache: FileCache,
    decoders: DecoderPool,
    send: Callable[[Sequence[Message]], None],
) -> Ingester:
    return Ingester(
        file_cache,
        decoders,
        send,
        context.timezone,
        parse_time=parse_time,
        may_have_format_1_uploads=_may_have_format_1_uploads(context),
    )


@contextmanager
def _open_ingester(context: AppContext, files: Iterable[ScannedFile]) -> Iterator[Ingester]:
    context.data_directory.create()
    with ExitStack() as stack:
        cache = stack.enter_context(closing(FileCache(context.data_directory.file_cache_path)))
        decoders = stack.enter_context(closing(DecoderPool()))
        decoders.prefetch_files(  # They decode while the database opens.
            Path(file.path) for file in files if not cache.is_unchanged(file.path, file.signature)
        )
        if server := context.config.link.server:
            sender = stack.enter_context(open_sender(context, "ingest"))
            yield create_ingester(context, cache, decoders, sender.send)
            if not sender.wait_until_delivered(_DELIVERY_TIMEOUT_SECONDS):
                raise RoomtoneError(
                    f"The server {server} has not acknowledged all frames. They are kept in the "
                    "spool: run this again when it is reachable."
                )
        else:
            writer = stack.enter_context(open_writer(context))
            drain_spools(writer)
            store, is_stored = (
                partial(_validate_and_store, writer),
                partial(is_fully_ingested, writer.db),
            )
            yield replace(
                create_ingester(context, cache, decoders, store), is_in_database=is_stored
            )
            writer.run_deferred()


def _validate_and_store(writer: Writer, messages: Sequence[Message]) -> None:
    store_messages(writer, [decode_and_validate(encode_message(message)) for message in messages])


def _find_decoded_upload(
    uploads: Mapping[tuple[str, str, float], Upload], status: UploadStatusMessage
) -> Upload | None:
    keys = ((status.path, state, status.seconds) for state in ("partial", "done"))
    return next(filter(None, map(uploads.get, keys)), None)


def _get_stored_uploads(context: AppContext, statuses: list[UploadStatusMessage]) -> list[Upload]:
    """Prefer the database's rows, whose start may come from the user or from a previous part."""
    with open_reader(context.data_directory) as db:
        stored = {(u.path, u.state, u.seconds): u for u in list_uploads(db, include_removed=True)}
    return [
        stored.get((status.path, status.state, status.seconds))
        # A file is stored as partial if frames are forgotten, and a relinked one is no duplicate.
        or (status.state != "failed" and _find_decoded_upload(stored, status))
        or Upload(
            status.path,
            status.state,
            status.source,
            status.start,
            status.start_from,
            status.start_raw,
            status.seconds,
            status.reason,
        )
        for status in statuses
    ]
