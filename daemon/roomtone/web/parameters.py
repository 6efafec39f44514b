"""Parsing and validation of query and form parameters. An invalid value aborts with status 400."""

from datetime import datetime, time, timedelta
from math import inf

from flask import abort, request

from roomtone.common.times import to_local_datetime
from roomtone.storage.timelines import SOURCE_TIMELINE_PREFIX, Span
from roomtone.web.context import get_app_context
from roomtone_device.protocol.messages import MAX_SECONDS
from roomtone_device.timestamps.clock_time import get_fold_timestamps, parse_clock_reading

_TIME_FORMAT_HINT = "Enter the time as hours and minutes, like 14:05 or 14:05:30."


def parse_number(parameter_name: str) -> float:
    value = request.values.get(parameter_name, type=float)
    if value is None or not abs(value) < MAX_SECONDS:  # The negated form also rejects NaN.
        abort(400, f"The request needs a number for {parameter_name}.")
    return value


def parse_id(parameter_name: str) -> int:
    return int(parse_number(parameter_name))


def parse_span(max_seconds: float = inf) -> Span:
    """Parse the parameters `timeline`, `start` and `end` as a span of at most `max_seconds`."""
    span = Span(request.values["timeline"], parse_number("start"), parse_number("end"))
    if span.end <= span.start:
        abort(400, f"end ({span.end}) must be later than start ({span.start}).")
    if span.end - span.start > max_seconds:
        abort(400, f"The span from start to end must be at most {max_seconds} seconds.")
    return span


def parse_selected_span() -> Span:
    """Parse the time fields `from` and `to`, which lie within the span of `parse_span`."""
    limits = parse_span()
    start, end = (parse_time_field(field_name, limits) for field_name in ("from", "to"))
    if end <= start:
        abort(400, "The end of the selection must be later than its start.")
    return Span(limits.timeline, start, end)


def parse_time_field(field_name: str, expected_span: Span) -> float:
    """Parse a form field as a time on the timeline of `expected_span`.

    A time of day recurs daily, and twice in a DST fold, where a timezone abbreviation may follow
    it. An occurrence within `expected_span` is preferred, and then the one nearest to the field
    `{field_name}_reference`.
    """
    is_dated = expected_span.timeline.startswith(SOURCE_TIMELINE_PREFIX)
    time_text, _, abbreviation = request.form[field_name].strip().partition(" ")
    reading = parse_clock_reading(time_text)
    if not reading or (reading.hours > 23 if is_dated else abbreviation):
        abort(400, _TIME_FORMAT_HINT)
    if not is_dated:
        return reading.total_seconds
    reference, timezone = parse_number(f"{field_name}_reference"), get_app_context().timezone
    reference_day = to_local_datetime(reference, timezone).date()
    time_of_day = time(reading.hours, reading.minutes, reading.seconds or 0)
    candidates = [
        timestamp
        for day_offset in (-1, 0, 1)
        for timestamp in get_fold_timestamps(
            datetime.combine(reference_day + timedelta(day_offset), time_of_day), timezone
        )
        if abbreviation.strip().upper() in ("", to_local_datetime(timestamp, timezone).tzname())
    ]
    _, start, end = expected_span
    candidates = [timestamp for timestamp in candidates if start <= timestamp <= end] or candidates
    if not candidates:
        abort(400, _TIME_FORMAT_HINT)
    return min(candidates, key=lambda timestamp: abs(timestamp - reference))
