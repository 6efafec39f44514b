"""Times `segment`, `ingest` and a watched directory against ffmpeg and the peer.

The peer needs librosa and ruptures, in this interpreter or the one that ROOMTONE_PEER_PYTHON names.
ROOMTONE_BASELINE may name the `roomtone` command of another version, which is then timed too.
"""

import compileall
import os
import shutil
import subprocess
import sys
import time
import wave
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import av

import roomtone
import roomtone_device
from bench.speed.timing import ROOMTONE, measure_best_times
from roomtone.demo import synthetic
from roomtone_device.features.frame import FRAME_SAMPLES, SAMPLE_RATE
from tests.support.commands import run_service_process, wait_until
from tests.support.diaries import query_rows

type CommandFactory = Callable[[], Sequence[object]]


class AudioFormat(NamedTuple):
    suffix: str
    codec: str
    rate: int
    layout: str = "mono"
    options: dict[str, str] | None = None


_WAV = AudioFormat("wav", "pcm_s16le", SAMPLE_RATE)
_MP3 = AudioFormat("mp3", "libmp3lame", 44_100, options={"b": "64k", "compression_level": "9"})
_OTHER_FORMATS = {
    "stereo MP3": _MP3._replace(layout="stereo"),
    "48 kHz stereo WAV": AudioFormat("wav", "pcm_s16le", 48_000, "stereo"),
    "44.1 kHz FLAC": AudioFormat("flac", "flac", 44_100),
    "44.1 kHz M4A": AudioFormat("m4a", "aac", 44_100, options={"b": "64k", "aac_coder": "fast"}),
    "Opus": AudioFormat("opus", "libopus", 48_000, options={"b": "24k", "compression_level": "0"}),
}
_ROUNDS = 3
_PEER_COMMAND = [os.environ.get("ROOMTONE_PEER_PYTHON", sys.executable), "-m", "bench.speed.peer"]
_FFMPEG_OUTPUT_OPTIONS = "-ar", SAMPLE_RATE, "-ac", 1, "-f", "null", "-"
# A child's ru_maxrss includes its parent's memory, so start it from a small intermediate process.
_PEAK_RSS_SCRIPT = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
_directory_counter = count()


def run_benchmark(scratch_directory: Path) -> Iterator[tuple[str, str]]:
    for package in (roomtone, roomtone_device):  # Byte-compile, as pip did for the peer.
        compileall.compile_dir(package.__path__[0], quiet=1)
    directory = scratch_directory / "files"
    directory.mkdir()
    probe = subprocess.run(
        [_PEER_COMMAND[0], "-c", "import librosa, ruptures"], capture_output=True
    )
    if not (has_peer := probe.returncode == 0):
        yield "peer skipped", "librosa and ruptures are not installed"

    wav, mp3 = (
        _write_recording(directory, audio_format, minutes=120) for audio_format in (_WAV, _MP3)
    )
    yield from _measure_two_hour_file("WAV", wav, has_peer)
    yield from _measure_two_hour_file("MP3", mp3, has_peer)
    yield from _measure_other_formats(directory)
    yield from _measure_small_files(directory, wav)
    yield from _measure_long_files(directory, mp3)
    shutil.rmtree(directory)


def _measure_two_hour_file(name: str, path: Path, has_peer: bool) -> Iterator[tuple[str, str]]:
    commands = _make_comparison_commands(path)
    if has_peer:
        commands["peer"] = lambda: [*_PEER_COMMAND, path]
    seconds = _time_commands(commands)
    seconds["watched directory"] = min(_measure_watch_latency(path) for _ in range(_ROUNDS))
    yield f"2 h of {name}", _format_ratios(seconds)
    megabytes = {
        label: _measure_time_and_memory(commands[label]())[1]
        for label in ("segment", "peer")
        if label in commands
    }
    yield f"2 h of {name}: memory", ", ".join(f"{k} {v:.0f} MB" for k, v in megabytes.items())


def _measure_other_formats(directory: Path) -> Iterator[tuple[str, str]]:
    for name, audio_format in _OTHER_FORMATS.items():
        path = _write_recording(directory, audio_format, minutes=60)
        yield f"1 h of {name}", _format_ratios(_time_commands(_make_comparison_commands(path)))
        path.unlink()


def _measure_small_files(directory: Path, two_hour_wav: Path) -> Iterator[tuple[str, str]]:
    path = _write_recording(directory, _MP3, minutes=1)
    yield "1 min of MP3", _format_ratios(_time_commands(_make_comparison_commands(path)))
    parts = directory / "parts"
    parts.mkdir()
    with wave.open(str(two_hour_wav)) as whole:
        for minute in range(120):
            name = f"20260302_{9 + minute // 60:02}{minute % 60:02}00.wav"
            with wave.open(str(parts / name), "w") as part:
                part.setparams(whole.getparams())
                part.writeframes(whole.readframes(FRAME_SAMPLES))
    for name, make_command in (
        ("ingest", _make_ingest_command),
        ("segment", lambda path: [ROOMTONE, "segment", path]),
    ):
        commands = {
            "one file": partial(make_command, two_hour_wav),
            "120 files": partial(make_command, parts),
        }
        yield f"2 h of WAV: {name}", _format_ratios(_time_commands(commands))


def _make_comparison_commands(path: Path) -> dict[str, CommandFactory]:
    commands = {
        "segment": lambda: [ROOMTONE, "segment", path],
        "ingest": lambda: _make_ingest_command(path),
        "ffmpeg": lambda: ["ffmpeg", "-nostdin", "-i", path, *_FFMPEG_OUTPUT_OPTIONS],
    }
    if baseline := os.environ.get("ROOMTONE_BASELINE"):
        commands["baseline"] = lambda: [baseline, "segment", path]
    return commands


def _time_commands(commands: Mapping[str, CommandFactory]) -> dict[str, float]:
    """Return each command's best time. It is built anew in each round, for an empty diary."""
    rounds = [
        measure_best_times([command() for command in commands.values()], rounds=1)
        for _ in range(_ROUNDS)
    ]
    return dict(zip(commands, map(min, zip(*rounds, strict=True)), strict=True))


def _format_ratios(seconds: Mapping[str, float]) -> str:
    """State the first time in seconds, and the others as multiples of it."""
    (first_label, first), *others = seconds.items()
    ratios = (f"{label} {elapsed / first:.2f}x" for label, elapsed in others)
    return ", ".join([f"{first_label} {first:.2f} s", *ratios])


def _measure_long_files(directory: Path, two_hour_mp3: Path) -> Iterator[tuple[str, str]]:
    """Yield the time of `ingest` and the peak RSS of its largest process, for 8 h and 80 h."""
    path = directory / "20260302_090000.mp3"
    for hours in (8, 80):
        with path.open("wb") as file:
            file.writelines([two_hour_mp3.read_bytes()] * (hours // 2))
        seconds, megabytes = _measure_time_and_memory(_make_ingest_command(path))
        yield f"{hours} h of MP3: ingest", f"{seconds:.1f} s, {megabytes:.0f} MB"


def _write_recording(
    directory: Path, audio_format: AudioFormat, *, minutes: int, seed: int = 0
) -> Path:
    suffix, codec, rate, layout, options = audio_format
    path = directory / f"20260302_090000 {minutes} min {rate} {layout}.{suffix}"
    visits = synthetic.generate_itinerary(seed, minutes / 60)
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate, options, layout=layout)
        for samples in synthetic.synthesize_audio(visits, seed):
            frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
            frame.sample_rate = SAMPLE_RATE
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def _get_unused_data_path(sibling_path: Path) -> Path:
    return sibling_path.with_name(f"diary-{next(_directory_counter)}")


def _make_ingest_command(path: Path) -> list[object]:
    return [ROOMTONE, "ingest", path, "--data", _get_unused_data_path(path)]


def _measure_watch_latency(path: Path) -> float:
    """Return the seconds from a complete file's arrival until its upload state is `done`."""
    data_path = _get_unused_data_path(path)
    inbox, config = data_path.with_suffix(".inbox"), data_path.with_suffix(".toml")
    inbox.mkdir()
    config.write_text("[uploads]\nsettle_seconds = 0\n")
    options = ("--no-mic", "--watch", inbox, "--data", data_path, "--config", config)
    with run_service_process("run", *options, stderr=subprocess.DEVNULL):
        wait_until((data_path / "diary.db").exists)
        time.sleep(2)  # Let the services finish starting.
        start_time = time.perf_counter()
        (inbox / path.name).hardlink_to(path)
        wait_until(
            lambda: query_rows(data_path, "SELECT 1 FROM uploads WHERE state = 'done'"),
            interval_seconds=0.03,
        )
        return time.perf_counter() - start_time


def _measure_time_and_memory(command: Sequence[object]) -> tuple[float, float]:
    """Return the elapsed seconds and the peak RSS, in MB, of the largest process of `command`."""
    start_time = time.perf_counter()
    kibibytes = subprocess.check_output(
        [sys.executable, "-c", _PEAK_RSS_SCRIPT, *map(str, command)]
    )
    return time.perf_counter() - start_time, int(kibibytes) * 1024 / 1e6
