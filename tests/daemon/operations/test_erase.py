"""`forget` leaves no byte of a span in the data directory."""

import random
import subprocess
import time
from contextlib import ExitStack
from copy import replace
from datetime import UTC

import numpy as np
import pytest
import zmq

from roomtone.common.data_directory import DataDirectory
from roomtone.common.times import format_iso
from roomtone.transport.client import open_sender
from roomtone.transport.rejected import save_rejected_messages
from roomtone_device.capture.archive import get_audio_path, write_audio
from roomtone_device.capture.state import CaptureState, save_state
from roomtone_device.protocol.messages import ClockStepMessage, decode_message, encode_message
from roomtone_device.system import clock
from roomtone_device.timestamps.timebase import Timebase
from roomtone_device.transport.connection import STATUS_STORED
from roomtone_device.transport.spool import Spool, read_batch
from tests.support.archives import list_audio_minutes, write_audio_markers
from tests.support.audio_files import encode_wav, make_stepped_tone
from tests.support.commands import (
    COMMAND,
    find_free_port,
    run_json,
    run_roomtone,
    run_service_process,
    wait_until,
)
from tests.support.diaries import (
    MONDAY,
    count_frames,
    make_context,
    make_features,
    make_frame_messages,
    make_upload_messages,
    query_rows,
    store_messages,
)
from tests.support.in_process import invoke_json, invoke_roomtone
from tests.support.timeouts import TIMEOUT_SECONDS

SPAN = "2026-03-02T09:30", "2026-03-02T09:50"
TEN_MINUTES = make_features(("Home", 10))


def make_marked_features():
    """Return frames that each end in unique marker bytes, and the markers."""
    packed = make_features(("Home", 30), ("Café", 20), ("Park", 30))
    markers = [random.Random(index).randbytes(21) for index in range(len(packed))]
    return [frame[:-21] + marker for frame, marker in zip(packed, markers, strict=True)], markers


def find_stored_markers(data, markers):
    all_bytes = b"".join(path.read_bytes() for path in data.rglob("*") if path.is_file())
    return [
        index
        for index, marker in enumerate(markers)
        if marker in all_bytes or marker.hex().encode() in all_bytes
    ]


@pytest.mark.parametrize("detector", [False, True], ids=["stopped", "running"])
def test_forget_erases_frames_audio_spool_and_free_pages(detector, data):
    packed, markers = make_marked_features()
    frames = make_frame_messages(packed, boot_id="b")
    store_messages(data, *([frame] for frame in frames[:45]))
    Spool(data / "spool/capture").add_batch([encode_message(frame) for frame in frames[45:]])
    for frame, marker in zip(frames, markers, strict=True):
        path = get_audio_path(data / "audio", "run", frame.offset)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(marker)
    with ExitStack() as services:
        if detector:
            services.enter_context(run_service_process("detect"))
            wait_until((data / "run/events.sock").exists)
        assert "Erased 20 frames" in run_roomtone("forget", *SPAN, input="y\n").stdout
        assert find_stored_markers(data, markers) == [*range(30), *range(50, 80)]
    assert [(gap["cause"], gap["seconds"]) for gap in run_json("gaps")] == [("forgotten", 1200)]
    assert run_json("recent", "--all") == []
    assert len(run_json("places")) == 2
    store_messages(data, frames, [replace(frame, recording="another") for frame in frames[35:40]])
    assert count_frames(data) == 60


def test_forget_requires_confirmation(data):
    store_messages(data, make_upload_messages(make_marked_features()[0], "walk"))
    assert "erase 20 min" in run_roomtone("forget", *SPAN, input="\n", exit_code=1).stdout
    run_roomtone("forget", *reversed(SPAN), "--yes", exit_code=2)
    assert count_frames(data) == 80


def test_forgotten_frames_stay_erased_after_retry_and_redate(data, tmp_path):
    (path := tmp_path / "20260302_092900.wav").write_bytes(encode_wav(make_stepped_tone(150)))
    run_roomtone("ingest", path)
    assert str(path) in run_roomtone("forget", *SPAN, "--yes").stdout
    run_roomtone("retry", path)
    run_roomtone("redate", path, "--earlier", "1d")
    run_roomtone("retry", path)
    assert count_frames(data) == 1 and path.exists()


def test_frame_in_progress_is_dropped_on_arrival(data):
    frames = make_frame_messages(
        make_features(("Home", 10)), origin=time.time() - 9.5 * 60, boot_id="b"
    )
    store_messages(data, frames[:9])
    run_roomtone("forget", "2m", "now", "--yes")
    store_messages(data, frames[9:])
    assert count_frames(data) == 7


def forget_minutes(first, end, *options):
    times = (format_iso(MONDAY + 60 * minute, UTC) for minute in (first, end))
    return invoke_roomtone("forget", *times, "--yes", *options)


def list_frame_minutes(data):
    sql = """SELECT round((start + offset - iif(origin IS NULL, 0, ?)) / 60) FROM frames
             JOIN recordings ON id = recording_id ORDER BY 1"""
    return [minute for (minute,) in query_rows(data, sql, MONDAY)]


@pytest.mark.parametrize("command", [["pause"], ["resume"], ["forget", "20m", "now", "--yes"]])
def test_missing_data_directory_is_an_error(command, data):
    assert f"no data directory {data}" in invoke_roomtone(*command, exit_code=1)
    assert not data.exists()


def test_undated_file_is_reported_and_erased_when_it_is_dated(data):
    store_messages(data, make_upload_messages(TEN_MINUTES, "tape", start=None))
    assert "roomtone forget --file /uploads/tape.wav  # 10 min, undated" in forget_minutes(3, 7)
    invoke_roomtone("redate", "tape.wav", "2026-03-02 09:00")
    assert list_frame_minutes(data) == [0, 1, 2, 7, 8, 9]
    invoke_roomtone("redate", "tape.wav", "--undated")
    store_messages(data, make_frame_messages(TEN_MINUTES, "tape", None, "recorder"))
    assert list_frame_minutes(data) == [0, 1, 2, 7, 8, 9]


def test_file_option_erases_offsets_or_the_whole_file(data):
    store_messages(data, make_upload_messages(TEN_MINUTES, "tape", start=None))
    invoke_roomtone("forget", "--file", "tape.wav", "0:02:30", "5m", "--yes")
    assert list_frame_minutes(data) == [0, 1, 5, 6, 7, 8, 9]
    assert "ends at 0:10:00" in invoke_roomtone(
        "forget", "--file", "tape.wav", "1h", "2h", exit_code=1
    )
    invoke_roomtone("forget", "--file", "tape.wav", "--yes")
    assert count_frames(data) == 0 and invoke_json("episodes") == []


@pytest.mark.parametrize("is_ingested_first", [False, True])
def test_upload_with_forgotten_frames_is_partial(is_ingested_first, data):
    messages = make_upload_messages(TEN_MINUTES, "walk")
    store_messages(data, messages if is_ingested_first else [])
    forget_minutes(3, 5)
    store_messages(data, [] if is_ingested_first else messages)
    forget_minutes(8, 20)
    (upload,) = invoke_json("files")
    assert (upload["state"], upload["reason"]) == ("partial", "`forget` erased 4 min of it.")
    assert [gap["cause"] for gap in invoke_json("gaps")] == ["forgotten"]


@pytest.mark.parametrize("span", [(7, 13), (0, 10), (5, 10)])
@pytest.mark.parametrize("is_ingested_first", [False, True])
def test_later_parts_of_a_split_recording_keep_their_start(span, is_ingested_first, data):
    parts = [make_upload_messages(TEN_MINUTES, f"part{n}", series="s", part=n) for n in range(2)]
    store_messages(data, *(parts if is_ingested_first else []))
    forget_minutes(*span)
    store_messages(data, *parts)
    assert [upload["start"][11:16] for upload in invoke_json("files")] == ["09:00", "09:10"]
    assert list_frame_minutes(data) == [m for m in range(20) if m not in range(*span)]


def test_name_is_erased_with_the_last_visit(data):
    features = make_features(("Home", 30), ("Café", 30), ("Home", 30))
    store_messages(data, make_frame_messages(features))
    invoke_roomtone("name", "1", "Home")
    invoke_roomtone("name", "2", "Fertility clinic")
    forget_minutes(0, 62)
    assert [place["place"] for place in invoke_json("places")] == ["Home"]
    assert find_stored_markers(data, [b"Fertility"]) == []


def test_doubtful_boot_is_reported_and_erased_when_its_clock_is_set(data):
    origin = MONDAY - 86_400
    fields = {"boot_id": "b", "boot_time": origin, "is_clock_doubted": True}
    frames = make_frame_messages(TEN_MINUTES, origin=origin, **fields)
    store_messages(data, frames)
    write_audio_markers(data, frames)
    command = (
        "roomtone forget 2026-03-01T09:00:00+00:00 2026-03-01T09:10:00+00:00 --source microphone"
    )
    assert command in forget_minutes(3, 7)
    store_messages(data, [ClockStepMessage("microphone", "b", origin, MONDAY)])
    assert list_frame_minutes(data) == list_audio_minutes(data) == [0, 1, 2, 7, 8, 9]


def test_relative_span_follows_the_clock_of_the_running_boot(data, monkeypatch):
    monkeypatch.setattr(clock, "is_synchronised", lambda: False)
    boot_id, boot_time = clock.get_boot_id(), clock.get_boot_time() + 3600
    fields = {"boot_id": boot_id, "boot_time": boot_time, "is_clock_doubted": True}
    frames = make_frame_messages(TEN_MINUTES, origin=time.time() + 3600 - 9.5 * 60, **fields)
    store_messages(data, frames[:9])
    save_state(data / "capture.json", CaptureState(timebase=Timebase(boot_id, boot_time, 3600)))
    invoke_roomtone("forget", "2m", "now", "--yes")
    # The step moves earlier minutes to the times that were given, and the last one past them.
    step = ClockStepMessage("microphone", boot_id, boot_time, boot_time + 300)
    last = replace(frames[9], origin=frames[9].origin + 300, boot_time=boot_time + 300)
    store_messages(data, [step], [last])
    assert query_rows(data, "SELECT count(*), max(offset) FROM frames") == [(7, 360)]


def test_linked_recorder_keeps_the_rest_of_its_spool_and_creates_no_database(
    data, config, monkeypatch
):
    monkeypatch.chdir(config.parent)
    invoke_roomtone("keys", "belt")
    config.write_text(f'[link]\nserver = "tcp://127.0.0.1:{find_free_port()}"\nkey = "belt.key"\n')
    frames, spool = make_frame_messages(TEN_MINUTES, boot_id="b"), Spool(data / "spool/capture")
    for batch in (frames[:3], frames[3:4], frames[4:]):
        spool.add_batch(list(map(encode_message, batch)))
    write_audio_markers(data, frames)
    assert "Erased 3 frames" in forget_minutes(2.5, 4.5, "--source", "microphone")
    spooled = [decode_message(m) for path in spool.list_batches() for m in read_batch(path)]
    assert spooled == frames[:2] + frames[5:]
    assert list_audio_minutes(data) == [0, 1, 5, 6, 7, 8, 9]
    assert not (data / "diary.db").exists()


def test_short_audio_file_that_ends_before_the_span_is_kept(data):
    for key, seconds in (("short", 2), ("long", 40)):
        path = get_audio_path(data / "audio", key, 0)
        write_audio(path, np.zeros(16_000 * seconds, np.float32), MONDAY - 30)
    forget_minutes(0, 1)
    assert [path.parts[-3] for path in data.rglob("*.opus")] == ["short"]


def test_sender_drops_frames_that_were_forgotten_while_it_waited(data):
    frames = make_frame_messages(TEN_MINUTES, boot_id="b")
    write_audio_markers(data, frames[:8])
    with open_sender(make_context(data), "capture") as sender, zmq.Context() as zmq_context:
        sender.send(frames[:8])
        forget_minutes(6, 9)
        write_audio_markers(data, frames[8:])
        sender.send(frames[8:])
        with zmq_context.socket(zmq.ROUTER) as server:
            server.bind(DataDirectory(data).get_socket_address("frames"))
            received = []
            while frames[9] not in received:
                assert server.poll(1000 * TIMEOUT_SECONDS)
                peer_id, request_id, *messages = server.recv_multipart()
                received += map(decode_message, messages)
                server.send_multipart([peer_id, request_id, STATUS_STORED])
    assert set(received) <= {*frames[:6], frames[9]}
    assert list_audio_minutes(data) == [0, 1, 2, 3, 4, 5, 9]


def test_unrelated_rejected_messages_are_kept(data):
    frames = make_frame_messages(TEN_MINUTES)
    store_messages(data, [])
    messages = [*map(encode_message, frames), b"not a message"]
    path = save_rejected_messages(DataDirectory(data), messages)
    assert str(path) in forget_minutes(1, 10)
    assert read_batch(path) == [messages[0], messages[-1]]


def test_forget_works_on_a_full_disk(data, tmp_path):
    """The span is twice the size of the reserve, so it needs several transactions."""
    store_messages(data, make_upload_messages(make_features(("Home", 1100)), "day"))
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("user namespaces are not available")
    script = """mount -t tmpfs -o size=8m none "$0" && cp -r "$ROOMTONE_DATA" "$0/data" || exit 9
        cat /dev/zero > "$0/filler"; "$@" --data "$0/data" && cp -r "$0/data" result"""
    arguments = "forget", "2026-03-02 09:10", "2026-03-04", "--yes"
    subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, disk, *COMMAND, *arguments], check=True, cwd=tmp_path
    )
    assert list_frame_minutes(tmp_path / "result") == list(range(10))


def test_part_that_arrives_before_the_first_loses_only_the_forgotten_minutes(data, tmp_path):
    first, second = tmp_path / "20260302_090000.wav", tmp_path / "20260302_090000-01.wav"
    first.write_bytes(encode_wav(make_stepped_tone(120)))
    second.write_bytes(encode_wav(make_stepped_tone(180)))
    data.mkdir()
    forget_minutes(1, 3)
    invoke_roomtone("ingest", second)
    (upload,) = invoke_json("ingest", first)
    assert (upload["state"], upload["reason"]) == ("partial", "`forget` erased 1 min of it.")
    assert list_frame_minutes(data) == [0, 3, 4]
