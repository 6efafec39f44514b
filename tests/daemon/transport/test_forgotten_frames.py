"""A linked recorder erases the unsent minutes of a split file by the dates of its parts."""

from contextlib import closing
from copy import replace

import pytest

from roomtone.common.context import load_context
from roomtone.operations.erase import erase_span
from roomtone.storage.timelines import QueryFilter
from roomtone.transport.forgotten_frames import ForgottenFrameFilter
from roomtone_device.ingest.file_cache import FileCache, FileCacheEntry
from roomtone_device.ingest.identity import make_placeholder_identity
from roomtone_device.protocol.messages import FrameMessage, decode_message, encode_message
from roomtone_device.transport.spool import Spool, read_batch
from tests.support.commands import find_free_port
from tests.support.diaries import MONDAY, make_features, make_upload_messages
from tests.support.in_process import invoke_roomtone

FEATURES = make_features(("Home", 4))
NUMBERED_PARTS = [
    make_upload_messages(FEATURES, f"p{index}", series="walk", part=index) for index in range(3)
]
TAGGED_PIECES = [
    make_upload_messages(
        FEATURES, f"p{index}", start_from="bext tag", path=f"/u/20260302_17{4 * index:02}00.wav"
    )
    for index in range(3)
]
SPAN = QueryFilter(MONDAY + 3 * 60, MONDAY + 6 * 60)
KEPT_MINUTES = [0, 1, 2, 6, 7, 8, 9, 10, 11]


@pytest.fixture
def context(data, config, monkeypatch):
    monkeypatch.chdir(config.parent)
    invoke_roomtone("keys", "belt")
    config.write_text(f'[link]\nserver = "tcp://127.0.0.1:{find_free_port()}"\nkey = "belt.key"\n')
    return load_context(config, data)


def spool_files(context, files):
    """Filter and spool each message, and then cache each status, as the ingester does."""
    directory, frame_filter = context.data_directory, ForgottenFrameFilter(context)
    spool = Spool(directory.spool_directory / "watch")
    with closing(FileCache(directory.file_cache_path)) as cache:
        for message in (message for messages in files for message in messages):
            if kept := frame_filter.filter_messages([encode_message(message)]):
                spool.add_batch(kept)
            if not isinstance(message, FrameMessage):
                path = directory.root / message.recording
                content = replace(make_placeholder_identity(path), recording=message.recording)
                cache.save_entry(path, FileCacheEntry(message, content, "signature", "/", ""))


def list_minutes(encoded_messages):
    frames = [m for m in map(decode_message, encoded_messages) if isinstance(m, FrameMessage)]
    return sorted({4 * int(frame.recording[1]) + frame.offset / 60 for frame in frames})


def read_spool(context):
    spool = Spool(context.data_directory.spool_directory / "watch")
    return [data for path in spool.list_batches() for data in read_batch(path)]


@pytest.mark.parametrize("files", [NUMBERED_PARTS, TAGGED_PIECES], ids=["numbered", "tagged"])
def test_forget_erases_the_spooled_minutes_of_the_span(files, context):
    spool_files(context, files)
    assert erase_span(context, SPAN).frame_count == 3
    assert list_minutes(read_spool(context)) == KEPT_MINUTES


@pytest.mark.parametrize("files", [NUMBERED_PARTS, TAGGED_PIECES], ids=["numbered", "tagged"])
def test_files_ingested_after_forget_lose_only_the_span(files, context):
    erase_span(context, SPAN)
    spool_files(context, files)
    assert list_minutes(read_spool(context)) == KEPT_MINUTES


def test_part_that_preceded_the_first_is_invalidated_and_read_again(context):
    erase_span(context, SPAN)
    first, second, third = NUMBERED_PARTS
    spool_files(context, [second, first, third])
    with closing(FileCache(context.data_directory.file_cache_path)) as cache:
        assert [key for key in ("p0", "p1", "p2") if not cache.get_original(key)] == ["p1"]
    spool_files(context, [second])
    sent = ForgottenFrameFilter(context).filter_messages(read_spool(context))
    assert list_minutes(sent) == KEPT_MINUTES
