"""The template filters and tests."""

import re
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, pass_context

from roomtone.common.times import format_duration
from roomtone.export.episode_formats import (
    describe_date_doubts,
    get_displayed_place,
    has_named_place,
)
from roomtone.export.place_colours import get_place_colour
from roomtone.storage.records import LOW_CONFIDENCE, Episode, is_guessed_name, mark_guess
from roomtone.web.messages import format_command, split_message
from roomtone.web.period import OngoingGap
from roomtone.web.rendering import create_dated_axis, to_local_date
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY


def register_filters(environment: Environment) -> None:
    environment.filters.update(
        describe_date_doubts=describe_date_doubts,
        escape_file_name=_escape_file_name,
        # Without pass_context, Jinja evaluates a filter of a constant once, when it compiles.
        format_command=pass_context(lambda _, command: format_command(command)),
        format_date_time=_format_date_time,
        format_duration=format_duration,
        format_total_duration=_format_total_duration,
        get_file_name=lambda path: Path(path).name,
        get_place_colour=get_place_colour,
        get_displayed_place=get_displayed_place,
        mark_guess=mark_guess,
        split_message=split_message,
        to_local_date=to_local_date,
    )
    environment.tests.update(
        guessed=lambda episode: is_guessed_name(episode.place, episode.confidence),
        missing_file=lambda path: not Path(path).exists(),
        named=has_named_place,
        ongoing=lambda gap: isinstance(gap, OngoingGap),
        uncertain=_is_place_uncertain,
    )


def _is_place_uncertain(episode: Episode) -> bool:
    confidence = episode.confidence
    return has_named_place(episode) and confidence is not None and confidence < LOW_CONFIDENCE


def _format_date_time(timestamp: float) -> str:
    day = to_local_date(round(timestamp))
    return f"{day:%a %-d %b %Y}, {create_dated_axis().format_short(timestamp)}"


def _format_total_duration(seconds: float) -> str:
    """Format a sum of episode durations, with hours as the largest unit."""
    return format_duration(seconds) if seconds < SECONDS_PER_DAY else f"{seconds / 3600:.0f} hours"


def _escape_file_name(text: str) -> str:
    """Percent-encode what browsers replace in a file name, so that distinct names stay distinct."""
    return re.sub(r'[%/\\:*?"<>|]', lambda match: quote(match[0], safe=""), text)
