"""The Weeks and Marks views, and the arrivals and trips on a place's page."""

from datetime import timedelta

from flask import Blueprint, Response, request

from roomtone.common.time_parsing import parse_time
from roomtone.operations.edits.marks import AddMark, RemoveMark
from roomtone.operations.summaries import compare_weeks, get_monday, summarize_trips
from roomtone.storage.marks import search_marks
from roomtone.storage.places import resolve_place_id
from roomtone.storage.timelines import QueryFilter
from roomtone.storage.visits import PlaceTransition, Trip, list_last_transitions, list_trips
from roomtone.web.context import get_app_context, get_database, get_now
from roomtone.web.parameters import parse_id
from roomtone.web.rendering import render_page, to_local_date
from roomtone.web.responses import apply_and_report

_PAGE_MARK_COUNT = 100
_MAX_MARK_BODY_BYTES = 32_768  # A character takes up to 12 bytes in a form.

blueprint = Blueprint("questions", __name__)
blueprint.add_app_template_filter(summarize_trips)
blueprint.add_app_template_filter(to_local_date)


@blueprint.app_template_global()
def list_place_transitions(place_id: int) -> list[PlaceTransition]:
    return list_last_transitions(get_database(), place_id, QueryFilter())


@blueprint.app_template_global()
def list_requested_trips(origin_id: int) -> list[Trip] | None:
    """Return the trips to the place in the parameter `to`, or None if there is none."""
    if not (destination := request.args.get("to", "").strip()):
        return None
    db = get_database()
    return list_trips(db, origin_id, resolve_place_id(db, destination), QueryFilter())


@blueprint.get("/compare")
def show_comparison() -> str:
    day = to_local_date(_parse_time_parameter("day"))
    rows = compare_weeks(get_database(), day, get_now(), get_app_context().timezone, QueryFilter())
    return render_page("compare.html", rows=rows, monday=get_monday(day), week=timedelta(7))


@blueprint.get("/marks")
def show_marks() -> str:
    text = request.args.get("q", "")
    marks = search_marks(get_database(), text, QueryFilter(), _PAGE_MARK_COUNT)
    return render_page("marks.html", marks=marks, text=text, limit=_PAGE_MARK_COUNT)


@blueprint.post("/mark/add")
def add_mark() -> Response:
    request.max_content_length = _MAX_MARK_BODY_BYTES
    return apply_and_report(AddMark(_parse_time_parameter("time"), request.form["note"]))


@blueprint.post("/mark/remove")
def remove_mark() -> Response:
    return apply_and_report(RemoveMark(parse_id("mark")))


def _parse_time_parameter(name: str) -> float:
    text = request.values.get(name, "").strip() or "now"
    return parse_time(text, get_now(), get_app_context().timezone)
