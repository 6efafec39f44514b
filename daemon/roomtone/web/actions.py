"""POST routes that edit the diary: places, boundaries, spans and start times."""

from datetime import datetime

from flask import Blueprint, Response, abort, render_template, request

from roomtone.export.time_axis import TimeAxis
from roomtone.operations.edits.assignments import AssignEpisode, AssignSpan, RejectPlace
from roomtone.operations.edits.boundaries import AddBoundary, MoveBoundary, RemoveBoundary
from roomtone.operations.edits.dates import RedateRecording
from roomtone.operations.edits.names import NamePlace, UnnamePlace
from roomtone.operations.erase import erase_offsets, erase_span
from roomtone.storage.places import find_place_id, list_places, resolve_place_id
from roomtone.storage.queries import get_boundary, get_episode, list_episodes_in_span
from roomtone.storage.recordings import list_recordings_in_span
from roomtone.storage.records import Episode, Place
from roomtone.storage.timelines import QueryFilter, Span
from roomtone.web.context import close_database, get_app_context, get_database, get_now
from roomtone.web.parameters import parse_id, parse_selected_span, parse_span, parse_time_field
from roomtone.web.responses import apply_and_report, report_success, require_confirmation

blueprint = Blueprint("actions", __name__)


@blueprint.post("/place/name")
def name_place() -> Response:
    """Name a place. Confirm a merge, and a change to several visits unless `all_visits` is set."""
    db, name = get_database(), request.form["name"]
    place = _get_place(resolve_place_id(db, str(parse_id("place"))))
    target_id = find_place_id(db, name)
    if target_id is not None and target_id != place.id:
        require_confirmation("merge.html", place=place, target=_get_place(target_id))
    elif place.visits > 1 and name != place.name and "all_visits" not in request.form:
        require_confirmation("name.html", place=place, name=name.strip())
    return apply_and_report(NamePlace(place.id, name))


@blueprint.post("/place/unname")
def unname_place() -> Response:
    return apply_and_report(UnnamePlace(parse_id("place")))


@blueprint.post("/episode/assign")
def assign_episode() -> Response:
    """Assign one episode. The place model learns from it only if `learn` is set."""
    is_exception = "learn" not in request.form
    return apply_and_report(AssignEpisode(parse_id("episode"), request.form["name"], is_exception))


@blueprint.post("/review/answer")
def answer_question() -> Response:
    return apply_and_report(AssignSpan(parse_span(), request.form["name"]))


@blueprint.post("/review/reject")
def reject_suggestion() -> Response:
    return apply_and_report(RejectPlace(parse_span(), parse_id("place")))


@blueprint.post("/episode/split")
def split_episode() -> Response:
    episode = get_episode(get_database(), parse_id("episode"))
    timestamp = parse_time_field("time", episode.span)
    if not episode.start < timestamp < episode.end:
        abort(400, f"{request.form['time'].strip()} is outside this episode.")
    return apply_and_report(AddBoundary(episode.timeline, timestamp))


@blueprint.post("/boundary/move")
def move_boundary() -> Response:
    boundary = get_boundary(get_database(), parse_id("boundary"))
    timestamp = parse_time_field("time", Span(boundary.timeline, boundary.start, boundary.start))
    # The field has a resolution of 1 s, so a smaller difference means that it was not changed.
    if abs(timestamp - boundary.start) >= 1:
        return apply_and_report(MoveBoundary(boundary.id, timestamp))
    return report_success()


@blueprint.post("/boundary/remove")
def remove_boundary() -> Response:
    return apply_and_report(RemoveBoundary(parse_id("boundary")))


@blueprint.post("/span/assign")
def assign_span() -> Response:
    return apply_and_report(AssignSpan(parse_selected_span(), request.form["name"]))


@blueprint.post("/span/forget")
def forget_span() -> Response:
    context, span = get_app_context(), parse_selected_span()
    episodes = _require_episodes(span)
    axis = TimeAxis(is_dated=episodes[0].dated, timezone=context.timezone)
    require_confirmation("forget.html", span=span, episodes=episodes, axis=axis)
    recording_key = list_recordings_in_span(get_database(), span)[0].key
    close_database()  # An open snapshot would keep the erased pages in the write-ahead log.
    if axis.is_dated:
        result = erase_span(context, QueryFilter(span.start, span.end, episodes[0].source))
    else:
        result = erase_offsets(context, recording_key, span.start, span.end)
    text = render_template("forgotten.txt", span=span, result=result, axis=axis)
    return report_success(" ".join(text.split()))


@blueprint.post("/file/redate")
def redate_file() -> Response:
    context, text = get_app_context(), request.form["start"]
    try:
        start = datetime.fromisoformat(text).replace(tzinfo=context.timezone)
    except ValueError:
        abort(400, f"{text!r} is not a date and time. Use the form 2026-03-02 14:05.")
    if not 0 < start.timestamp() < get_now():
        abort(400, f"The start time must be between 1970 and now, not {start:%Y-%m-%d %H:%M}.")
    return apply_and_report(RedateRecording(request.form["recording"], start.timestamp()))


def _get_place(place_id: int) -> Place:
    places = list_places(get_database(), QueryFilter(place_ids=(place_id,)))
    return places[0] if places else abort(400, f"Place {place_id} no longer has any visits.")


def _require_episodes(span: Span) -> list[Episode]:
    return list_episodes_in_span(get_database(), span) or abort(
        400, "Nothing was recorded in the selected span."
    )
