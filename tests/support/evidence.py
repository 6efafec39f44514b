"""Tracks and calendars, in the forms that their programs write. Times are minutes after MONDAY."""

from datetime import UTC, datetime

from tests.support.diaries import MONDAY

HOME, OFFICE, CAFE = (48.2, 16.37), (48.23, 16.41), (48.18, 16.3)


def format_minute(minute, pattern="%Y-%m-%dT%H:%M:%SZ"):
    return datetime.fromtimestamp(MONDAY + 60 * minute, UTC).strftime(pattern)


def make_fixes(*stays):
    """Return (minute, latitude, longitude) for each minute of `stays`, with 20 m of jitter."""
    return [
        (minute, latitude + 0.0002 * (minute % 3 - 1), longitude)
        for (latitude, longitude), start, end in stays
        for minute in range(start, end + 1)
    ]


def make_gpx(fixes, waypoints=None):
    named = "".join(
        f'<wpt lat="{latitude}" lon="{longitude}"><name>{name}</name></wpt>'
        for name, (latitude, longitude) in (waypoints or {}).items()
    )
    points = "\n".join(
        f'<trkpt lat="{latitude}" lon="{longitude}"><time>{format_minute(minute)}</time></trkpt>'
        for minute, latitude, longitude in fixes
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<gpx version="1.1" creator="test" xmlns="http://www.topografix.com/GPX/1/1">'
        f"{named}<trk><trkseg>{points}</trkseg></trk></gpx>"
    )


def make_event(uid, start, end, *lines):
    first, last = (format_minute(minute, "%Y%m%dT%H%M%SZ") for minute in (start, end))
    return [f"UID:{uid}", f"DTSTART:{first}", f"DTEND:{last}", *lines]


def make_calendar(*events):
    lines = [line for event in events for line in ("BEGIN:VEVENT", *event, "END:VEVENT")]
    return "\r\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", *lines, "END:VCALENDAR", ""])
