"""Routes that render the week, day and file views."""

from datetime import date, timedelta
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue

from roomtone.common.times import get_day_span
from roomtone.export.selection import find_upload_path, rank_sources
from roomtone.export.time_axis import TimeAxis
from roomtone.storage.conversations import list_conversations
from roomtone.storage.marks import search_marks
from roomtone.storage.places import get_place_names
from roomtone.storage.queries import find_recorded_time_after, find_recorded_time_before
from roomtone.storage.recordings import find_recording
from roomtone.storage.sources import list_sources
from roomtone.storage.timelines import QueryFilter, Span, get_source_timeline
from roomtone.storage.uploads import list_undated_uploads
from roomtone.web.context import get_app_context, get_database, get_now
from roomtone.web.period import Period, load_period
from roomtone.web.rendering import (
    compute_revision,
    create_dated_axis,
    get_today,
    render_page,
    to_local_date,
)
from roomtone.web.timeline_view import build_overview, build_timeline_view
from roomtone.web.week_view import build_week_view

_MAX_DAY_MARKS = 200
_SUPPORTED_YEARS = range(1970, 2243)

blueprint = Blueprint("pages", __name__)


@blueprint.get("/")
def show_index() -> ResponseReturnValue:
    """Show the latest week with an episode, or else the undated files, or else the empty state."""
    db = get_database()
    _, end_of_today = get_day_span(get_today(), get_app_context().timezone)
    timestamp = find_recorded_time_before(db, end_of_today) or find_recorded_time_after(db, 0)
    if timestamp is not None:
        return _render_week(to_local_date(timestamp))
    return show_undated_files() if list_undated_uploads(db) else render_page("empty.html")


@blueprint.get("/week/<date_text>")
def show_week(date_text: str) -> ResponseReturnValue:
    return _render_week(_parse_date(date_text))


def _render_week(day: date) -> str:
    monday = day - timedelta(day.weekday())
    period = _load_days(monday, monday + timedelta(6))
    week = build_week_view(monday, get_app_context().timezone, period, get_now())
    return _render_calendar_page("week.html", day, period, week=week)


@blueprint.get("/day")
def redirect_to_day() -> ResponseReturnValue:
    """Handle the date picker's form."""
    day = _parse_date(request.args.get("date") or "today")
    return redirect(url_for(".show_day", date_text=day, source=_get_selected_source()))


@blueprint.get("/day/<date_text>")
def show_day(date_text: str) -> ResponseReturnValue:
    """Show the timeline of the day's one source, or an overview of its several sources."""
    db, context, day = get_database(), get_app_context(), _parse_date(date_text)
    period = _load_days(day, day)
    marks = search_marks(db, "", QueryFilter(period.start, period.end), _MAX_DAY_MARKS)
    if len(period.sources) > 1:
        overview = build_overview(period, create_dated_axis())
        conversations = list_conversations(db, QueryFilter(period.start, period.end))
        variables = {"overview": overview, "marks": marks, "conversations": conversations}
        return _render_calendar_page("day_overview.html", day, period, **variables)
    span = Span(get_source_timeline("".join(period.sources)), period.start, period.end)
    gaps = [gap for gap in period.gaps if gap.source in period.sources]
    timeline = build_timeline_view(
        db, context.data_directory, span, create_dated_axis(), gaps, get_now()
    )
    names = get_place_names(db).values()
    return _render_calendar_page(
        "day.html", day, period, timeline=timeline, marks=marks, place_names=names
    )


@blueprint.get("/files")
def show_undated_files() -> str:
    return render_page("files.html", recordings=list_undated_uploads(get_database()))


@blueprint.get("/files/<key>")
def show_file(key: str) -> ResponseReturnValue:
    db, data_directory = get_database(), get_app_context().data_directory
    recording = find_recording(db, key)
    if recording is None:
        abort(404, "That file is no longer in the diary.")
    if recording.is_removed:
        return redirect(url_for("sources.show_sources", removed="yes"))
    if recording.origin is not None:
        day = to_local_date(recording.origin)
        return redirect(url_for(".show_day", date_text=day, source=recording.source))
    axis = TimeAxis(is_dated=False, timezone=None)
    return render_page(
        "file.html",
        timeline=build_timeline_view(db, data_directory, recording.span, axis, [], get_now()),
        place_names=get_place_names(db).values(),
        recording=recording,
        path=find_upload_path(db, recording.id) or Path(key),
    )


@blueprint.get("/edition")
def get_revision() -> ResponseReturnValue:
    """Return the value that polling.js compares with the page's `data-revision`."""
    return Response(compute_revision(), mimetype="text/plain")


def _get_selected_source() -> str | None:
    return request.args.get("source") or None


def _load_days(first_day: date, last_day: date) -> Period:
    context = get_app_context()
    start, _ = get_day_span(first_day, context.timezone)
    _, end = get_day_span(last_day, context.timezone)
    query_filter = QueryFilter(start, end, _get_selected_source())
    return load_period(get_database(), context, query_filter, get_now())


def _render_calendar_page(template_name: str, day: date, period: Period, **variables: Any) -> str:
    """Render a child of calendar_base.html, with its source tabs and adjacent recorded days."""
    db, source = get_database(), _get_selected_source()
    source_tabs = {*rank_sources(db, period.start, period.end), *filter(None, [source])}
    previous_timestamp = find_recorded_time_before(db, period.start, source)
    next_timestamp = find_recorded_time_after(db, period.end, source)
    return render_page(
        template_name,
        day=day,
        period=period,
        source=source,
        source_tabs=sorted(source_tabs) if source or len(list_sources(db)) > 1 else [],
        previous_day=None if previous_timestamp is None else to_local_date(previous_timestamp),
        next_day=None if next_timestamp is None else to_local_date(next_timestamp),
        **variables,
    )


def _parse_date(date_text: str) -> date:
    try:
        day = get_today() if date_text == "today" else date.fromisoformat(date_text)
    except ValueError:
        day = date.min
    if day.year not in _SUPPORTED_YEARS:
        abort(404, f"{date_text!r} is not a supported date. Use the form 2026-03-02.")
    return day
