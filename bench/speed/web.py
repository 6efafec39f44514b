"""Times the web UI, `export`, `clip` and `plot` on a day and on ten years, and `demo`."""

import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path
from subprocess import PIPE

from playwright.sync_api import Page, sync_playwright

from bench.speed.diaries import END_TIMESTAMP, LAST_DAY, get_or_create_diary
from bench.speed.timing import ROOMTONE, format_times, measure_best_times
from roomtone.common.data_directory import DataDirectory
from roomtone.demo import synthetic
from roomtone.pipeline.reader import open_reader
from roomtone.storage.recordings import list_recordings_in_span
from roomtone.storage.timelines import Span, get_source_timeline
from roomtone_device.capture import archive
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY
from tests.support.chromium import launch_chromium
from tests.support.commands import run_service_process

_LOAD_COUNT = 3
_PAGES = (
    *("places", "place?id=1", "place?id=1&to=Office", f"compare?day={LAST_DAY}", "marks"),
    *("marks?q=absent", "review", "history", "sources", f"week/{LAST_DAY}", f"day/{LAST_DAY}"),
)
_COMMANDS = (
    f"export --day {LAST_DAY}",
    "export --format ical",
    f"clip {LAST_DAY}T12:00 {LAST_DAY}T13:00 --force -o SCRATCH/hour.wav",
    f"plot {LAST_DAY} -o SCRATCH/day.png",
)
# Milliseconds from the navigation until all styles, scripts and images have loaded.
_LOAD_TIME_SCRIPT = "performance.getEntriesByType('navigation')[0].loadEventStart"
_PLAYBACK_LATENCY_SCRIPT = """async (button) => {
  const startTime = performance.now();
  button.click();
  await new Promise((resolve) => (document.querySelector("audio").onplaying = resolve));
  return performance.now() - startTime;
}"""


def run_benchmark(scratch_directory: Path) -> Iterator[tuple[str, str]]:
    diaries = [_add_audio_files(get_or_create_diary(scratch_directory, days)) for days in (1, 3650)]
    with sync_playwright() as playwright:
        page = launch_chromium(playwright, shutil.which("chromium")).new_page()
        day, decade = (_measure_page_loads(page, data_path) for data_path in diaries)
    for label in day:
        yield f"{label}: a day, ten years", f"{day[label]:.0f} ms, {decade[label]:.0f} ms"

    for command in _COMMANDS:
        arguments = [
            argument.replace("SCRATCH", str(scratch_directory)) for argument in command.split()
        ]
        times = measure_best_times(
            [[ROOMTONE, *arguments, "--data", data_path] for data_path in diaries], rounds=1
        )
        label = command.split(" 2026")[0]
        yield f"{label}: a day, ten years", format_times(times)
    times = measure_best_times([[ROOMTONE, "demo"], [ROOMTONE, "demo", "--week"]], rounds=1)
    yield "demo: a day, a week", format_times(times)


def _add_audio_files(data_path: Path) -> Path:
    """Create an audio file for each minute of the last day, which the day view checks for."""
    data_directory = DataDirectory(data_path)
    last_day = Span(
        get_source_timeline("microphone"), END_TIMESTAMP - SECONDS_PER_DAY, END_TIMESTAMP - 1
    )
    with open_reader(data_directory) as db:
        (recording,) = list_recordings_in_span(db, last_day)
    first_path, *other_paths = (
        archive.get_audio_path(data_directory.audio_directory, recording.key, offset)
        for offset in range(0, SECONDS_PER_DAY, 60)
    )
    if not first_path.exists():
        archive.write_audio(
            first_path,
            next(synthetic.synthesize_audio(synthetic.generate_itinerary(0, 1), 0)),
            last_day.start,
        )
        for path in other_paths:
            path.hardlink_to(first_path)
    return data_path


def _measure_page_loads(page: Page, data_path: Path) -> dict[str, float]:
    """Return the median milliseconds of each page load, and of the start of playback."""
    loads = []
    with run_service_process(
        "serve", "--port", 0, "--data", data_path, stdout=PIPE, text=True
    ) as server:
        address = server.stdout.readline().split()[-1]
        for _ in range(_LOAD_COUNT):
            times = {}
            for path in _PAGES:
                if not (response := page.goto(address + path)) or not response.ok:
                    raise RuntimeError(f"The page /{path} failed to load.")
                times[f"/{path}"] = page.evaluate(_LOAD_TIME_SCRIPT)
            times["click to playback"] = page.locator(".play").last.evaluate(
                _PLAYBACK_LATENCY_SCRIPT
            )
            loads.append(times)
    return {label: statistics.median(times[label] for times in loads) for label in loads[0]}
