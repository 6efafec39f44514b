import select

import pytest

from tests.support.audio_files import encode_wav, make_stepped_tone, write_test_file
from tests.support.commands import wait_until


def write_files(harness, durations):
    return [
        write_test_file(harness.directory / f"{index}.wav", encode_wav(make_stepped_tone(seconds)))
        for index, seconds in enumerate(durations)
    ]


@pytest.mark.parametrize("order", [range(6), [0, 2, 1, 5, 3]], ids=["in order", "out of order"])
def test_each_prefetched_file_gets_its_own_frames(order, harness):
    paths = write_files(harness, range(1, 7))
    harness.ingester.decoders.prefetch_files([*paths, harness.directory / "missing.wav"])
    for index in order:
        assert harness.ingest_file(paths[index].name).state == "done"
        assert [frame.seconds for frame in harness.frames] == [index + 1]


def test_duplicates_and_unreadable_files_between_prefetched_files(harness):
    paths = write_files(harness, [1, 1, 1, 2, 3, 4])
    paths[3].write_bytes(b"not audio")
    harness.ingester.decoders.prefetch_files(paths)
    uploads = [harness.ingest_file(path.name) for path in paths]
    assert [(upload.state, upload.seconds) for upload in uploads] == [
        ("done", 1), ("duplicate", 1), ("duplicate", 1), ("failed", 0), ("done", 3), ("done", 4),
    ]  # fmt: skip


def test_file_that_changes_after_its_prefetch_is_decoded_again(harness):
    [path] = write_files(harness, [1])
    harness.ingester.decoders.prefetch_files([path])
    output = harness.ingester.decoders._decoders[0]._process.stdout
    wait_until(lambda: select.select([output], [], [], 0)[0])
    harness.ingest_file(path.name, encode_wav(make_stepped_tone(2)))
    assert [frame.seconds for frame in harness.frames] == [2]
