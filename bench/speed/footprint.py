"""Resource use of `run` with audio archiving: CPU, memory and disk writes."""

import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from subprocess import DEVNULL, Popen

import numpy as np
from scipy.signal import resample_poly

from roomtone.demo import synthetic
from roomtone_device.features.frame import FRAME_SECONDS, SAMPLE_RATE
from tests.support.commands import list_child_pids, run_service_process, wait_until
from tests.support.diaries import count_frames
from tests.support.microphone import VirtualMicrophone
from tests.support.sound_card import SoundCard, compile_plugin

_REAL_TIME_MINUTES = 3
_ACCELERATED_MINUTES = 120


def run_benchmark(scratch_directory: Path) -> Iterator[tuple[str, str]]:
    yield from _measure_stereo_card(scratch_directory)
    yield from _measure_disk_usage(scratch_directory)


@contextmanager
def _run_recorder(data_path: Path, alsa_environment: Mapping[str, str]) -> Iterator[Popen]:
    inbox = data_path.with_suffix(".inbox")
    inbox.mkdir()
    options = "--watch", inbox, "--data", data_path
    with run_service_process(
        "run", *options, env=os.environ | alsa_environment, stderr=DEVNULL
    ) as recorder:
        yield recorder


def _list_processes(recorder: Popen) -> list[Path]:
    return [Path(f"/proc/{pid}") for pid in (recorder.pid, *list_child_pids(recorder))]


def _measure_stereo_card(scratch_directory: Path) -> Iterator[tuple[str, str]]:
    data_path = scratch_directory / "stereo"
    card = SoundCard(scratch_directory, compile_plugin(scratch_directory))
    minute = next(synthetic.synthesize_audio(synthetic.generate_itinerary(1, 1), 1))
    left = resample_poly(minute[: 5 * SAMPLE_RATE], 3, 1)  # Short, as capture maps it into memory.
    card.configure([left, np.roll(left, 7)], "S32_LE", rate=48_000)
    with _run_recorder(data_path, {"ALSA_CONFIG_PATH": str(card.config_path)}) as recorder:
        time.sleep(FRAME_SECONDS + 15)  # The first frame loads the remaining modules.
        processes = _list_processes(recorder)
        initial_cpu_seconds, seconds = (
            _get_cpu_seconds(processes),
            _REAL_TIME_MINUTES * FRAME_SECONDS,
        )
        time.sleep(seconds)
        cpu_fraction = (_get_cpu_seconds(processes) - initial_cpu_seconds) / seconds
        megabytes = _sum_proc_field(processes, "smaps_rollup", "Pss") * 1024 / 1e6
        assert count_frames(data_path) > _REAL_TIME_MINUTES
    yield "run, 48 kHz stereo: CPU of one core, PSS", f"{cpu_fraction:.2%}, {megabytes:.0f} MB"


def _measure_disk_usage(scratch_directory: Path) -> Iterator[tuple[str, str]]:
    data_path = scratch_directory / "mono"
    audio_minutes = synthetic.synthesize_audio(synthetic.generate_itinerary(1, 24), 1)
    with (
        closing(VirtualMicrophone(scratch_directory)) as microphone,
        _run_recorder(data_path, microphone.environment) as recorder,
    ):

        def play_minutes(minutes: int, speed: float) -> None:
            for samples in islice(audio_minutes, minutes):
                microphone.play(samples, speed)

        play_minutes(3, 30)
        wait_until(lambda: count_frames(data_path) >= 2)
        processes = _list_processes(recorder)
        written_bytes = _sum_proc_field(processes, "io", "write_bytes")
        audio_bytes = _get_disk_usage(data_path / "audio")
        play_minutes(_ACCELERATED_MINUTES, 60)  # Slow enough for one commit per frame.
        written_bytes = _sum_proc_field(processes, "io", "write_bytes") - written_bytes
        audio_bytes = _get_disk_usage(data_path / "audio") - audio_bytes
    daily_mb_per_byte = 1440 / _ACCELERATED_MINUTES / 1e6
    database_bytes = (
        _get_disk_usage(data_path / "diary.db") / count_frames(data_path) * _ACCELERATED_MINUTES
    )
    yield (
        "stored per day: audio, database",
        f"{audio_bytes * daily_mb_per_byte:.0f} MB, {database_bytes * daily_mb_per_byte:.1f} MB",
    )
    amplification = written_bytes / (audio_bytes + database_bytes)
    written_mb = written_bytes * daily_mb_per_byte
    yield "written per day", f"{written_mb:.0f} MB, {amplification:.2f}x the stored size"


def _get_cpu_seconds(processes: list[Path]) -> float:
    threads = (thread for process in processes for thread in process.glob("task/*/schedstat"))
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def _sum_proc_field(processes: list[Path], file: str, field: str) -> int:
    texts = ((process / file).read_text() for process in processes)
    return sum(int(re.findall(rf"(?m)^{field}: +(\d+)", text)[0]) for text in texts)


def _get_disk_usage(path: Path) -> int:
    return sum(512 * file.stat().st_blocks for file in (path, *path.rglob("*")))
