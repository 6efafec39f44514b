"""Runs an analysis on several files, in a process for each core."""

import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
lazy import multiprocessing
lazy from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed

import click

from roomtone.analysis.progress import ProgressCallback
from roomtone.cli.output import show_progress
from roomtone.cli.terminal import sanitize_standard_streams
from roomtone_device.errors import RoomtoneError
lazy from roomtone_device.ingest.scanner import DirectoryScanner
lazy from roomtone_device.system.parallel import get_process_count, share_cores
lazy from roomtone_device.system.processes import set_parent_death_signal

type Job[Result] = Callable[[ProgressCallback | None], Result]
"""Must be picklable, as must its result."""


def list_input_files(paths: Sequence[Path]) -> list[Path]:
    """Return `paths`, with each directory replaced by the audio files below it."""
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
        elif scanned_files := list(DirectoryScanner((), ()).scan_directories(path)):
            files += (Path(file.path) for file in scanned_files)
        else:
            raise RoomtoneError(f"{path} contains no audio files. Give feature tables by name.")
    return files


class FileBatch:
    """The files of one call. Of several, one that fails is reported and the others continue."""

    def __init__(self, paths: Sequence[Path], process_count: int | None) -> None:
        self.files = list_input_files(paths)
        self.has_file_column = len(paths) > 1 or paths[0].is_dir()
        self._process_count = process_count
        self._failure_count = 0

    def run_jobs[Result](
        self, description: str, jobs: Mapping[int, Job[Result]], *, in_parallel: bool = True
    ) -> dict[int, Result]:
        """Return the results of the `jobs` that succeed. Both are keyed by index in `files`."""
        results = {}
        with show_progress(description) as report_progress:
            if len(self.files) == 1:
                return {index: job(report_progress) for index, job in jobs.items()}
            process_count = (
                min(self._process_count or get_process_count(), len(jobs)) if in_parallel else 1
            )
            for count, (index, outcome) in enumerate(_iter_outcomes(jobs, process_count), 1):
                report_progress(count / len(jobs))
                results[index] = outcome
        for index, outcome in sorted(results.items()):
            if isinstance(outcome, RoomtoneError):
                self._failure_count += 1
                click.echo(_describe_failure(self.files[index], str(outcome)), err=True)
        successes = {
            index: outcome
            for index, outcome in sorted(results.items())
            if not isinstance(outcome, RoomtoneError)
        }
        if not successes:
            self.raise_for_failures()
        return successes

    def raise_for_failures(self) -> None:
        if self._failure_count:
            raise RoomtoneError(f"{self._failure_count} of {len(self.files)} files were skipped.")


def _describe_failure(file: Path, message: str) -> str:
    """Name `file` once, whether or not `message` begins with it."""
    if message.startswith(f"{file} "):
        return f"Skipped: {message}"
    return f"Skipped {file}: {message.removeprefix(f'{file}: ')}"


def _iter_outcomes[Result](
    jobs: Mapping[int, Job[Result]], process_count: int
) -> Iterator[tuple[int, Result | RoomtoneError]]:
    if process_count == 1:
        yield from ((index, _run_job(job)) for index, job in jobs.items())
        return
    # Forking is unsafe, because the progress bar has a thread.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(process_count, context, _initialize_worker, (process_count,)) as pool:
        try:
            indexes = {pool.submit(_run_job, job): index for index, job in jobs.items()}
            for future in as_completed(indexes):
                yield indexes[future], future.result()
        except BrokenExecutor:
            raise RoomtoneError(
                "A worker process was killed, perhaps for lack of memory. Try --jobs 1."
            ) from None
        except BaseException:
            pool.kill_workers()
            raise


def _initialize_worker(process_count: int) -> None:
    share_cores(process_count)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    set_parent_death_signal(signal.SIGKILL)
    sanitize_standard_streams()


def _run_job[Result](job: Job[Result]) -> Result | RoomtoneError:
    try:
        return job(None)
    except RoomtoneError as error:
        return RoomtoneError(str(error))  # A subclass with other arguments cannot be unpickled.
    except OSError as error:
        return RoomtoneError(f"{error.strerror or error}.")
