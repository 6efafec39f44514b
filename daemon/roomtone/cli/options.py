"""Converters for click's `type=`. An invalid value is a usage error, with exit status 2."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

import click

from roomtone.cli.context import get_context
from roomtone.common.recorder_time import get_current_time
from roomtone.common.time_parsing import (
    Period,
    TimeParseError,
    parse_duration,
    parse_offset,
    parse_period,
)
from roomtone.common.times import to_local_datetime
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY

limit_option = click.option(
    "-n", "limit", type=click.IntRange(0, 10**9), metavar="N", help="List only the latest N."
)


def parse_period_argument(text: str) -> Period:
    """Convert `text` with the configured timezone, and relative to the recorder's clock."""
    with _convert_parse_errors():
        return parse_period(text, get_current_time(get_context()), get_context().timezone)


def parse_time_argument(text: str) -> float:
    return parse_period_argument(text).start


def parse_end_time_argument(text: str) -> float:
    """Convert `text` to the end of a range, which includes a period such as `last week`."""
    return parse_period_argument(text).until


def parse_day_span_argument(text: str) -> tuple[float, float]:
    """Convert a day, or a period such as `tuesday afternoon`, to its start and end."""
    return parse_period_argument(text).get_span(get_context().timezone)


def parse_day_argument(text: str) -> date:
    period = parse_period_argument(text)
    if period.until - period.start > SECONDS_PER_DAY:
        raise click.BadParameter(f"{text!r} is more than one day. Give a day, such as tuesday.")
    return to_local_datetime(period.start, get_context().timezone).date()


def parse_offset_argument(text: str) -> float:
    with _convert_parse_errors():
        return parse_offset(text)


def parse_duration_argument(text: str) -> float:
    """Convert `text` to seconds."""
    with _convert_parse_errors():
        return parse_duration(text)


def parse_penalty_argument(text: str) -> float:
    penalty = float(text)
    if not 0 < penalty < math.inf:
        raise click.BadParameter(f"expected a finite number above 0, got {text}. The default is 1.")
    return penalty


@contextmanager
def _convert_parse_errors() -> Iterator[None]:
    try:
        yield
    except TimeParseError as error:
        raise click.BadParameter(str(error)) from None
