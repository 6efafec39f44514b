import os
from itertools import repeat
from pathlib import Path

import pytest

from roomtone_device.system import parallel
from roomtone_device.system.process_pool import map_in_processes


def test_every_process_runs_jobs_and_the_helpers_exit_afterwards():
    pids = set()
    results = map_in_processes(os.readlink, repeat("/proc/self"), 3)
    while len(pids) < 3:
        pids.add(next(results))
    results.close()
    assert [pid for pid in pids if Path(f"/proc/{pid}").exists()] == [str(os.getpid())]


def test_results_are_in_job_order():
    assert list(map_in_processes(str, range(500), 2)) == [str(job) for job in range(500)]


@pytest.mark.parametrize(
    ("core_count", "megabytes", "expected_count"),
    [(4, 440, 1), (4, 950, 4), (2, 8000, 2), (64, 256_000, 8)],
    ids=["Pi Zero 2 W", "Pi 4 with 1 GB", "two cores", "server"],
)
def test_process_count_follows_cores_and_memory(core_count, megabytes, expected_count, monkeypatch):
    monkeypatch.setattr(parallel, "_core_count", core_count)
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": megabytes, "SC_PAGE_SIZE": 10**6}.get)
    assert parallel.get_process_count() == expected_count
