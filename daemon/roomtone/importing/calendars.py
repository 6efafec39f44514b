"""iCalendar: each occurrence of a timed event with a physical location is a stay."""

import hashlib
import re
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from itertools import accumulate

import recurring_ical_events
from icalendar import Calendar, Component
from icalendar.error import GloballyUniqueTZIDGuessed

from roomtone.common.positions import Position
from roomtone.importing.evidence import MAX_STAYS, Evidence, make_position, validate_depth
from roomtone.storage.places import make_search_key
from roomtone.storage.stays import MIN_STAY_SECONDS, Stay

_PAST_YEARS = 10
_MAX_EVENT_SECONDS = 16 * 3600  # A longer event, such as a hotel booking, is not one visit.
_MAX_EXPANSION_SECONDS = 60
_MAX_DAILY_OCCURRENCES = 4
_FREQUENCIES = "DAILY", "WEEKLY", "MONTHLY", "YEARLY"
_LINK_PATTERN = re.compile(r"\b[a-z][a-z0-9+]{1,15}://\S+", re.IGNORECASE)
_EMPTY_PROPERTY_PATTERN = re.compile(r"(RRULE|RDATE|EXDATE|GEO)(;[^:]*)?:")
# Online meetings, and the labels that roomtone's own export gives to unnamed places.
_NO_LOCATION_PATTERN = re.compile(
    r"(.*\bmicrosoft teams|google meet|(cisco )?webex|skype)\b.*|zoom( meeting| call)?|teams"
    r"|online|virtual|remote|(tele)?phone( call)?|facetime|tb[acd]|n/a|unknown"
    r"|place [0-9]+|[\W\d]*",
    re.IGNORECASE,
)


def parse_calendar(data: bytes, timezone: tzinfo | None, now: float) -> Evidence:
    """Expand the events from ten years before the year of `now` to the end of the next year.

    `timezone` applies to times that have none.
    """
    data = _normalize_lines(data)
    steps = (1 if word else -1 for word in re.findall(rb"(?im)^(?:(BEGIN)|END):", data))
    validate_depth(max(accumulate(steps), default=0))
    year = datetime.fromtimestamp(now, UTC).year
    window = [datetime(year + offset, 1, 1, tzinfo=UTC) for offset in (-_PAST_YEARS, 2)]
    evidence = Evidence(window_start=window[0].timestamp())
    deadline = time.monotonic() + _MAX_EXPANSION_SECONDS
    for uid, series in _iter_series(data):
        key, count = hashlib.sha256(uid.encode()).hexdigest()[:16], len(evidence.stays)
        evidence.series.add(key)
        if any(map(_get_location, series.events)):
            for event in series.events:
                _validate_event(event)
            occurrences = recurring_ical_events.of(series).between(*window)
            evidence.stays += filter(None, (_make_stay(e, key, timezone) for e in occurrences))
        evidence.skipped_count += len(evidence.stays) == count
        if len(evidence.stays) > MAX_STAYS or time.monotonic() > deadline:
            raise ValueError(
                f"its events exceed the limit of {MAX_STAYS:,} occurrences, "
                f"or take over {_MAX_EXPANSION_SECONDS} s to expand"
            )
    if not evidence.series:
        raise ValueError("it has no complete calendar with an event")
    return evidence


def _normalize_lines(data: bytes) -> bytes:
    """Unfold the lines, and remove what programs write in them but the parser rejects."""
    # A fold may lie inside a character, and the space before one is part of the value.
    unfolded = re.sub(rb"(?:\r\n?|\n)[ \t]", b"", data).decode("utf-8-sig")
    lines = (line.strip() for line in re.split(r"[\r\n]+", unfolded))
    return "\r\n".join(
        line.replace(" ", "") if line.startswith("RRULE:") else line  # Exchange: BYDAY=MO, TU
        for line in lines
        if line and not _EMPTY_PROPERTY_PATTERN.fullmatch(line)
    ).encode()


def _iter_series(data: bytes) -> Iterator[tuple[str, Calendar]]:
    """Yield each UID, and a calendar of only that event and its modified occurrences."""
    # Thunderbird and Evolution put their own prefix before the name of a timezone.
    with warnings.catch_warnings(action="ignore", category=GloballyUniqueTZIDGuessed):
        calendars = Calendar.from_ical(data, multiple=True)
    for calendar in calendars:
        for definition in calendar.walk("VTIMEZONE"):
            for observance in definition.subcomponents:
                _validate_recurrence(observance)
        events_by_uid = defaultdict(list)
        for event in calendar.walk("VEVENT"):
            events_by_uid[str(event.get("UID") or event.to_ical())].append(event)
        for uid, events in events_by_uid.items():
            series = Calendar()
            series.update(calendar)  # Google's X-WR-TIMEZONE changes how events recur.
            series.subcomponents = events
            yield uid, series


def _validate_event(event: Component) -> None:
    start = event.get("DTSTART")
    if start is None:
        raise ValueError(f"{_describe_component(event)} has no DTSTART")
    if isinstance(start.dt, datetime) and not start.dt.tzinfo and "TZID" in start.params:
        tzid = start.params["TZID"]
        raise ValueError(f"{_describe_component(event)} has the unknown timezone {tzid!r}")
    _validate_recurrence(event)


def _validate_recurrence(component: Component) -> None:
    rules = component.get("RRULE", [])
    daily_count = 0
    for rule in rules if isinstance(rules, list) else [rules]:
        hours, minutes, seconds = (
            len(rule.get(part, [0])) for part in ("BYHOUR", "BYMINUTE", "BYSECOND")
        )
        daily_count += hours * minutes * seconds
        if rule.get("FREQ", [""])[0] not in _FREQUENCIES or daily_count > _MAX_DAILY_OCCURRENCES:
            raise ValueError(
                f"{_describe_component(component)} must recur daily, weekly, monthly or yearly, "
                f"at most {_MAX_DAILY_OCCURRENCES} times in a day"
            )
        if int(rule.get("INTERVAL", [1])[0]) < 1:
            raise ValueError(f"{_describe_component(component)} has an INTERVAL below 1")


def _describe_component(component: Component) -> str:
    return f"the {component.name} {str(component.get('SUMMARY', ''))[:40]!r}"


def _make_stay(event: Component, series_key: str, timezone: tzinfo | None) -> Stay | None:
    location, times = _get_location(event), (event.decoded("DTSTART"), event.decoded("DTEND"))
    is_cancelled = str(event.get("STATUS")).upper() == "CANCELLED"
    # Outlook writes an all-day event with times, and this property.
    is_all_day = str(event.get("X-MICROSOFT-CDO-ALLDAYEVENT")).upper() == "TRUE"
    if not location or is_cancelled or is_all_day or not isinstance(times[0], datetime):
        return None
    start, end = (time.replace(tzinfo=time.tzinfo or timezone).timestamp() for time in times)
    if not MIN_STAY_SECONDS <= end - start <= _MAX_EVENT_SECONDS:
        return None
    name = re.split(r"[\n,]", location)[0].strip()
    if name[:1].isdigit():  # A street address says less than the event's title.
        name = str(event.get("SUMMARY") or name)
    latitude, longitude = _get_position(event) or (None, None)
    return Stay(
        "event", start, end, latitude, longitude, make_search_key(location), series_key, name
    )


def _get_location(event: Component) -> str:
    """Return the first physical location. Outlook separates several with semicolons."""
    parts = (part.strip(" ,\n") for part in str(event.get("LOCATION", "")).split(";"))
    parts = (_LINK_PATTERN.sub("", part).strip(" ,\n") for part in parts)
    return next((part for part in parts if not _NO_LOCATION_PATTERN.fullmatch(part)), "")


def _get_position(event: Component) -> Position | None:
    if geo := event.get("GEO"):
        position = make_position(geo.latitude, geo.longitude)
        return position if any(position) else None
    uri = str(event.get("X-APPLE-STRUCTURED-LOCATION", ""))
    match = re.search(r"geo:(-?[0-9.]+)\\?,(-?[0-9.]+)", uri)
    return make_position(*match.groups()) if match else None
