"""Throughput of one server while 200 recorders each send a day of backlog over CURVE."""

import resource
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import batched
from pathlib import Path
from subprocess import DEVNULL

from bench.speed.diaries import END_TIMESTAMP, make_day_features
from roomtone.common.data_directory import DataDirectory
from roomtone.transport import keys
from roomtone_device.protocol.messages import encode_message
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY
from roomtone_device.transport.connection import MAX_BATCH_MESSAGES, ServerAddress
from roomtone_device.transport.sender import Sender
from roomtone_device.transport.spool import Spool
from tests.support.commands import find_free_port, run_service_process
from tests.support.diaries import count_frames, make_frame_messages

_RECORDER_COUNT = 200


def run_benchmark(scratch_directory: Path) -> Iterator[tuple[str, str]]:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    data_directory = DataDirectory(scratch_directory / "fleet")
    endpoint = f"tcp://127.0.0.1:{find_free_port()}"
    data_directory.create()
    (config := scratch_directory / "fleet.toml").write_text(f'[link]\nlisten = "{endpoint}"\n')
    for index in range(_RECORDER_COUNT):
        keys.authorize_client(data_directory, f"r{index}", scratch_directory / f"r{index}.key")
        spool = Spool(scratch_directory / f"spool-{index}")
        messages = make_frame_messages(
            make_day_features(index), f"r{index}", END_TIMESTAMP - SECONDS_PER_DAY, boot_id="b"
        )
        for batch in batched(map(encode_message, messages), MAX_BATCH_MESSAGES, strict=False):
            spool.add_batch(batch)

    latencies: list[float] = []
    with ExitStack() as stack:
        stack.enter_context(
            run_service_process(
                "detect", "--data", data_directory.root, "--config", config, stderr=DEVNULL
            )
        )
        live_sender = stack.enter_context(
            Sender(
                data_directory.spool_directory / "live",
                ServerAddress(data_directory.get_socket_address("frames")),
            )
        )
        first_message, *live_messages = make_frame_messages(
            make_day_features(0), "live", END_TIMESTAMP
        )
        live_sender.send([first_message])
        live_sender.wait_until_delivered()
        start_time = time.perf_counter()
        backlog_senders = [
            stack.enter_context(
                Sender(
                    scratch_directory / f"spool-{index}",
                    ServerAddress(endpoint, scratch_directory / f"r{index}.key"),
                )
            )
            for index in range(_RECORDER_COUNT)
        ]
        while not all(sender.wait_until_delivered(0) for sender in backlog_senders):
            send_time = time.perf_counter()
            live_sender.send([live_messages[len(latencies)]])
            live_sender.wait_until_delivered()
            latencies.append(time.perf_counter() - send_time)
            time.sleep(0.5)
        seconds = time.perf_counter() - start_time
    lost_count = _RECORDER_COUNT * 1440 + len(latencies) + 1 - count_frames(data_directory.root)
    yield (
        "200 recorders, a day each",
        f"{_RECORDER_COUNT * 1440 / seconds:.0f} frames/s, {lost_count} lost",
    )
    yield (
        "maximum latency of a concurrent live frame",
        f"{max(latencies):.2f} s, of {len(latencies)}",
    )
