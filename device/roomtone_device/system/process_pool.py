"""Distributes jobs between this process and helper processes.

`multiprocessing` is not used: forking is unsafe in a multithreaded caller, and its other start
methods import the caller's main module again.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import count
from typing import Any

from roomtone_device.system.processes import (
    build_module_command,
    exit_with_parent,
    kill_process,
    start_process,
)

COMMAND = build_module_command("roomtone_device.system.process_pool")
_JOBS_AHEAD_PER_PROCESS = 4


def map_in_processes[Job, Result](
    function: Callable[[Job], Result], jobs: Iterable[Job], process_count: int
) -> Generator[Result | None]:
    """Yield `function(job)` in order, or None if the process that ran `job` has exited.

    Each process has one copy of `function`, which may keep state, and gets its jobs in order.
    """
    pickled_function, thread_state = pickle.dumps(function), threading.local()
    helpers: list[subprocess.Popen[bytes]] = []
    thread_indices = count(-1)  # The first thread runs its jobs in this process.

    def claim_process() -> None:
        index = next(thread_indices)
        thread_state.helper = helpers[index] if index >= 0 else None
        if thread_state.helper:  # Take no job until the helper has imported its modules.
            _exchange_messages(thread_state.helper, pickled_function)

    def run_job(job: Job) -> Result | None:
        helper = thread_state.helper
        return _exchange_messages(helper, pickle.dumps(job)) if helper else function(job)

    with ExitStack() as stack:
        for _ in range(process_count - 1):
            helpers.append(helper := start_process(COMMAND, buffered=True))
            stack.callback(kill_process, helper)
        pool = ThreadPoolExecutor(process_count, initializer=claim_process)
        try:
            yield from pool.map(run_job, jobs, buffersize=process_count * _JOBS_AHEAD_PER_PROCESS)
        finally:
            for helper in helpers:  # End the threads' waits.
                helper.kill()
            pool.shutdown(cancel_futures=True)


def _exchange_messages(helper: subprocess.Popen[bytes], request: bytes) -> Any:
    assert helper.stdin and helper.stdout
    with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):
        helper.stdin.write(request)
        helper.stdin.flush()
        return pickle.load(helper.stdout)
    return None


def main() -> None:
    exit_with_parent()
    # `sys.stdout.buffer` may be unbuffered, in which case a write can be partial.
    with os.fdopen(1, "wb") as output, suppress(EOFError, pickle.UnpicklingError):
        function, result = pickle.load(sys.stdin.buffer), None
        while True:
            pickle.dump(result, output)
            output.flush()
            result = function(pickle.load(sys.stdin.buffer))


if __name__ == "__main__":
    main()
