"""CPU time of commands and of calls."""

import resource
import subprocess
import time
import timeit
from collections.abc import Callable, Iterable
from pathlib import Path

from bench.speed.timing import ROOMTONE


def measure_command(data_path: Path, *arguments: object) -> float:
    """Run `roomtone` once on `data_path`, and return its user and system CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [ROOMTONE, "--data", *map(str, (data_path, *arguments))]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"{command}: {result.stderr}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime - before.ru_utime + after.ru_stime - before.ru_stime


def measure_call(function: Callable[[], object], rounds: int = 5) -> float:
    """Return the minimum CPU seconds of `function` over `rounds` calls."""
    return min(timeit.Timer(function, timer=time.process_time).repeat(rounds, 1))


def format_milliseconds(times: Iterable[float]) -> str:
    return ", ".join(f"{1000 * seconds:.1f} ms" for seconds in times) + " of CPU"
