"""The health commands: `status` reads stored state, and `doctor` runs active checks."""

import json
import os
import sys

import click

from roomtone.cli.columns import format_iso_time
from roomtone.cli.context import get_context
from roomtone.cli.output import add_output_options, print_rows, print_styled
from roomtone.common.text import sanitize_text
from roomtone.common.times import format_duration
from roomtone.operations.status import Status, dismiss_stopped_services, get_status
lazy from roomtone.operations.diagnostics import run_diagnostics


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option(
    "--dismiss", is_flag=True, help="Stop reporting services that are no longer used as stopped."
)
def print_status(as_json: bool, dismiss: bool) -> None:
    """Report health, backlog, gaps, disk space and clock state.

    The exit status is 1 if the recorder is unhealthy.
    """
    if dismiss:
        dismiss_stopped_services(get_context())
    status = get_status(get_context())
    if as_json:
        click.echo(json.dumps(status))
    else:
        for label, text in _format_status_lines(status).items():
            click.echo(sanitize_text(f"{label:13} {text}"))
        for problem in status["problems"]:
            print_styled(problem, fg="red")
    sys.exit(0 if status["ok"] else 1)


def _format_status_lines(status: Status) -> dict[str, str]:
    """Return the text of `status` as {label: value}."""
    gaps, pause_end = status["gaps"], format_iso_time(status["paused_until"])
    gap_duration = format_duration(sum(float(str(gap["seconds"])) for gap in gaps))
    upload_counts = [f"{count} {state}" for state, count in status["files"].items()]
    clock_state = "synchronised" if status["clock"]["synchronised"] else "not synchronised"
    if status["clock"]["doubted"]:
        clock_state += "; dates are doubtful until it is, or until `roomtone clock set TIME`"
    running_names = [name for name, is_running in status["services"].items() if is_running]
    gap_summary = f"{len(gaps)}, {gap_duration}; last: {gaps[-1]['cause']}" if gaps else "none"
    last_frame_end = format_iso_time(status["newest_frame"])
    lines = {
        "health": "healthy" if status["ok"] else "unhealthy",
        "services": ", ".join(running_names) or "none running",
        "frames": str(status["frames"]) + (f", up to {last_frame_end}" if last_frame_end else ""),
        "microphone": status["microphone"] + (f" until {pause_end}" if pause_end else ""),
        "backlog": f"{status['backlog']} frames",
        "gaps in 24 h": gap_summary,
        "uploads": ", ".join(upload_counts) or "none",
        "disk": f"{status['free_mb']} MB free; audio is {status['audio']}",
        "clock": f"{format_iso_time(status['clock']['now'])}, {clock_state}",
        "data": status["data"],
    }
    if len(status["recorders"]) > 1:
        for source, source_end in status["recorders"].items():
            lines[source] = f"up to {format_iso_time(source_end)}"
    return lines


@click.command("doctor")
@click.option("--no-mic", is_flag=True, help="Skip the microphone check.")
@add_output_options
def diagnose_recorder(no_mic: bool, output_format: str | None) -> None:
    """Record for a few seconds, and check the whole installation."""
    findings = run_diagnostics(get_context(), check_microphone=not no_mic)
    print_rows([finding._asdict() for finding in findings], output_format)
    sys.stdout.flush()
    # PortAudio's exit handler blocks indefinitely on a stalled device.
    os._exit(int(any(finding.verdict == "fault" for finding in findings)))
