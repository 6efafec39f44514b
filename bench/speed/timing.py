"""Wall-clock timing of subprocesses."""

import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

ROOMTONE = str(Path(sys.executable).with_name("roomtone"))


def measure_best_times(commands: Sequence[Sequence[object]], rounds: int) -> list[float]:
    """Return each command's minimum time in seconds. Rounds interleave the `commands`."""
    best_seconds = [float("inf")] * len(commands)
    for _ in range(rounds):
        for index, command in enumerate(commands):
            start_time = time.perf_counter()
            result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
            best_seconds[index] = min(best_seconds[index], time.perf_counter() - start_time)
            if result.returncode and result.stderr:
                raise RuntimeError(result.stderr)
    return best_seconds


def format_times(times: Sequence[float]) -> str:
    return ", ".join(f"{seconds:.2f} s" for seconds in times)
