"""The degree of parallelism for this machine, and thread-level parallelism with bounded memory."""

import os
from collections.abc import Callable, Iterable, Iterator
lazy from concurrent.futures import ThreadPoolExecutor

_MAX_THREADS = 4  # Each pending job holds several megabytes.
_MAX_PROCESSES = 8  # Each process demuxes a whole file, which limits the gain from more.
# The operating system and the live services come first, so a 512 MB Pi gets one process.
_RESERVED_BYTES, _BYTES_PER_PROCESS = 350_000_000, 150_000_000

_core_count = os.process_cpu_count() or 1


def share_cores(process_count: int) -> None:
    """Limit this process to its share of the cores, as one of `process_count` busy processes."""
    limit_cores(max(1, (os.process_cpu_count() or 1) // process_count))


def limit_cores(core_count: int | None) -> None:
    """Let this process use `core_count` cores, or all for None."""
    global _core_count
    _core_count = core_count or os.process_cpu_count() or 1


def get_process_count() -> int:
    """Return how many decoding processes fit the cores and the physical memory."""
    memory_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    memory_limit = (memory_bytes - _RESERVED_BYTES) // _BYTES_PER_PROCESS
    return max(1, min(_core_count, memory_limit, _MAX_PROCESSES))


def map_in_threads[Job, Result](
    function: Callable[[Job], Result], jobs: Iterable[Job]
) -> Iterator[Result]:
    """Yield `function(job)` in order, reading at most one job ahead for each thread."""
    thread_count = min(_core_count, _MAX_THREADS)
    if thread_count == 1:
        yield from map(function, jobs)
        return
    with ThreadPoolExecutor(thread_count) as pool:
        yield from pool.map(function, jobs, buffersize=thread_count)
