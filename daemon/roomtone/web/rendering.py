"""Renders a page with the variables of base.html, including the revision that it polls."""

from datetime import date
from typing import Any

from flask import render_template

from roomtone.common.times import to_local_datetime
from roomtone.export.time_axis import TimeAxis
from roomtone.storage.queries import has_undated_episodes
from roomtone.storage.settings import get_change_token
from roomtone.web.context import get_app_context, get_database, get_now
from roomtone.web.period import get_mute_reason


def render_page(template_name: str, **variables: Any) -> str:
    configured_zone = get_app_context().config.zone
    variables.setdefault("axis", create_dated_axis())
    return render_template(
        template_name,
        revision=compute_revision(),
        today=get_today(),
        has_undated=has_undated_episodes(get_database()),
        timezone_name=configured_zone or to_local_datetime(get_now(), None).tzname(),
        **variables,
    )


def create_dated_axis() -> TimeAxis:
    return TimeAxis(is_dated=True, timezone=get_app_context().timezone)


def compute_revision() -> str:
    """Return a value that changes whenever a page may."""
    mute_reason = get_mute_reason(get_app_context())
    # The gap of a pause in progress grows by the minute.
    mute_state = mute_reason and f"{mute_reason} {get_now() // 60}"
    return f"{get_change_token(get_database())} {get_today()} {mute_state}"


def to_local_date(timestamp: float) -> date:
    return to_local_datetime(timestamp, get_app_context().timezone).date()


def get_today() -> date:
    return to_local_date(get_now())
