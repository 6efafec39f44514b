"""Routes for conversations, and for places that keep no audio."""

from flask import Blueprint, Response, request

from roomtone.operations.edits.names import describe_place
from roomtone.operations.edits.place_audio import SetPlaceAudio
from roomtone.operations.speech_measurement import measure_speech
from roomtone.storage.timelines import SOURCE_TIMELINE_PREFIX, QueryFilter
from roomtone.web.context import get_app_context, get_database
from roomtone.web.parameters import parse_id, parse_span
from roomtone.web.responses import apply_and_report, report_success, require_confirmation

blueprint = Blueprint("speech", __name__)


@blueprint.post("/place/audio")
def set_place_audio() -> Response:
    place_id, keeps_audio = parse_id("place"), request.form["audio"] == "on"
    if not keeps_audio:
        require_confirmation("place_audio.html", place=describe_place(get_database(), place_id))
    return apply_and_report(SetPlaceAudio(place_id, keeps_audio))


@blueprint.post("/speech/measure")
def measure_day_speech() -> Response:
    span = parse_span()
    source = span.timeline.removeprefix(SOURCE_TIMELINE_PREFIX)
    result = measure_speech(get_app_context(), QueryFilter(span.start, span.end, source))
    return report_success(result.describe())
