"""Routes for images, audio and downloads. Each takes a time span, never a file path."""

import math
from codecs import iterencode
from collections.abc import Iterable

from flask import Blueprint, Response, abort, request
from flask.typing import ResponseReturnValue

from roomtone.export import clips, episode_formats
from roomtone.export.audio_locator import AudioSegment, iter_audio_segments
from roomtone.export.playback import read_sample
from roomtone.export.png import encode_png
from roomtone.export.selection import get_recorded_span, load_frames
from roomtone.export.spectrogram import render_spectrogram, resample_statistics
from roomtone.storage.conversations import list_conversations_in_span
from roomtone.storage.queries import list_episodes, list_episodes_in_span
from roomtone.storage.records import Conversation
from roomtone.storage.timelines import QueryFilter, Span
from roomtone.web.context import get_app_context, get_database
from roomtone.web.parameters import parse_id, parse_number, parse_span

# A chunk is buffered in memory. The player requests at most 60 s.
_MAX_CHUNK_SECONDS = 120
_MAX_SPECTROGRAM_SECONDS = 1001 * 3600
_MIN_IMAGE_WIDTH = 1440
_SAMPLED_VISIT_COUNT = 20

blueprint = Blueprint("media", __name__)


@blueprint.get("/spectrogram.png")
def get_spectrogram() -> ResponseReturnValue:
    span = parse_span(_MAX_SPECTROGRAM_SECONDS)
    statistics = resample_statistics(load_frames(get_database(), span), span.start, span.end)
    # Browsers interpolate when upscaling, so columns are repeated here to keep their edges sharp.
    column_width = math.ceil(_MIN_IMAGE_WIDTH / statistics.shape[-1])
    pixels = render_spectrogram(statistics).repeat(column_width, axis=1)
    return Response(encode_png(pixels), mimetype="image/png")


@blueprint.get("/audio.wav")
def get_audio_chunk() -> ResponseReturnValue:
    span = parse_span(_MAX_CHUNK_SECONDS)
    return _make_audio_response(b"".join(clips.stream_wav(_require_audio_segments(span), span)))


@blueprint.get("/sample.wav")
def get_span_sample() -> ResponseReturnValue:
    return _serve_sample([parse_span()])


@blueprint.get("/place/sample.wav")
def get_place_sample() -> ResponseReturnValue:
    query_filter = QueryFilter(place_ids=(parse_id("id"),))
    episodes = list_episodes(get_database(), query_filter, limit=_SAMPLED_VISIT_COUNT)
    return _serve_sample(episode.span for episode in reversed(episodes))


@blueprint.get("/clip.wav")
def download_clip() -> ResponseReturnValue:
    span = parse_span()
    clips.validate_duration(span)
    segments, mutes_speech = _require_audio_segments(span), "mute_speech" in request.args
    content = clips.stream_wav(segments, span, mutes_speech=mutes_speech)
    response = _make_attachment(content, "audio/wav")
    # Content-Length lets the browser show progress and detect a truncated download.
    response.content_length = clips.compute_wav_size(span)
    return response


@blueprint.get("/episodes.<any(csv, ics):suffix>")
def download_episodes(suffix: str) -> ResponseReturnValue:
    """Serve the episodes of the parameter `timeline`, or of all sources if it is absent."""
    if "timeline" in request.args:
        episodes = list_episodes_in_span(get_database(), parse_span())
    else:
        query_filter = QueryFilter(parse_number("start"), parse_number("end"))
        episodes = list_episodes(get_database(), query_filter)
    if suffix == "csv":
        chunks = episode_formats.iter_csv(episodes, get_app_context().timezone)
        return _make_attachment(iterencode(chunks, episode_formats.CSV_FILE_ENCODING), "text/csv")
    if not any(episode.dated for episode in episodes):
        abort(404, "No episode with a date is in that span, and a calendar cannot be empty.")
    return _make_attachment(
        map(str.encode, episode_formats.iter_icalendar(episodes)), "text/calendar"
    )


@blueprint.get("/conversations.csv")
def download_conversations() -> ResponseReturnValue:
    conversations = list_conversations_in_span(get_database(), parse_span())
    chunks = episode_formats.iter_csv(conversations, get_app_context().timezone, Conversation)
    return _make_attachment(iterencode(chunks, episode_formats.CSV_FILE_ENCODING), "text/csv")


@blueprint.get("/episodes.txt")
def download_labels() -> ResponseReturnValue:
    span = parse_span()
    episodes = list_episodes_in_span(get_database(), span)
    recorded_span = get_recorded_span(episodes, span.start, span.end)
    text = episode_formats.format_audacity_labels(episodes, recorded_span)
    return _make_attachment([text.encode()], "text/plain")


def _serve_sample(spans: Iterable[Span]) -> ResponseReturnValue:
    return _make_audio_response(
        read_sample(get_database(), get_app_context().data_directory, spans)
    )


def _make_audio_response(content: bytes) -> ResponseReturnValue:
    """Serve WAV, which all browsers decode, with the range support that Safari requires."""
    response = Response(content, mimetype="audio/wav", headers={"Accept-Ranges": "bytes"})
    return response.make_conditional(request, accept_ranges=True, complete_length=len(content))


def _require_audio_segments(span: Span) -> list[AudioSegment]:
    segments = list(iter_audio_segments(get_database(), get_app_context().data_directory, span))
    return segments or abort(404, "This recorder has no audio of that time.")


def _make_attachment(content: Iterable[bytes], mimetype: str) -> Response:
    return Response(content, mimetype=mimetype, headers={"Content-Disposition": "attachment"})
