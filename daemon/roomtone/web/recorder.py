"""Routes of the recorder panel: its status fragment, pause, resume and setting the time."""

from datetime import datetime

from flask import Blueprint, Response, abort, render_template, request

from roomtone.common.times import format_duration
from roomtone.operations.clock import set_true_time
from roomtone.operations.status import get_status
from roomtone.web.context import get_app_context, get_now
from roomtone.web.parameters import parse_number
from roomtone.web.responses import report_success
from roomtone_device.capture import pause

blueprint = Blueprint("recorder", __name__)


@blueprint.get("/health")
def show_health() -> str:
    """Render the status fragment, which is fetched separately so that it delays no page load."""
    report = get_status(get_app_context())
    now, pause_end, newest_frame_end = (
        datetime.fromisoformat(text) if text else None
        for text in (report["clock"]["now"], report["paused_until"], report["newest_frame"])
    )
    frame_age_seconds = newest_frame_end and max(get_now() - newest_frame_end.timestamp(), 0)
    return render_template(
        "health.html",
        report=report,
        now=now,
        pause_end=pause_end,
        frame_age_seconds=frame_age_seconds,
    )


@blueprint.post("/pause")
def pause_capture() -> Response:
    seconds = parse_number("seconds") if "seconds" in request.form else pause.INDEFINITE
    if seconds <= 0:
        abort(400, f"The pause duration must be positive, not {seconds:g} seconds.")
    data_directory = get_app_context().data_directory
    data_directory.create()
    pause.start_pause(data_directory.pause_path, seconds)
    return report_success()


@blueprint.post("/resume")
def resume_capture() -> Response:
    pause.end_pause(get_app_context().data_directory.pause_path)
    return report_success()


@blueprint.post("/clock")
def set_clock() -> Response:
    correction_seconds = set_true_time(get_app_context(), parse_number("browser_time"))
    if abs(correction_seconds) < 1:
        return report_success("The time is confirmed.")
    direction = "later" if correction_seconds > 0 else "earlier"
    return report_success(
        "The time is set. What was recorded since the recorder started is now "
        f"{format_duration(abs(correction_seconds))} {direction}."
    )
