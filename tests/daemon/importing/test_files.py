import json
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from roomtone.importing.files import parse_evidence, read_limited_bytes
from roomtone_device.errors import RoomtoneError
from tests.support.diaries import MONDAY
from tests.support.evidence import (
    CAFE,
    HOME,
    OFFICE,
    format_minute,
    make_calendar,
    make_event,
    make_fixes,
    make_gpx,
)

FIXES = make_fixes((HOME, 0, 30), (CAFE, 35, 37), (OFFICE, 45, 90))
MESSAGES = [
    {"_type": "location", "tst": MONDAY + 60 * minute, "lat": lat, "lon": lon, "acc": 12}
    for minute, lat, lon in FIXES
]
COORDINATES = [[lon, lat, 171.5] for _, lat, lon in FIXES]
TIMES = [format_minute(minute) for minute, *_ in FIXES]


def parse_text(name, text):
    return parse_evidence(Path(name), text.encode(), ZoneInfo("Europe/Vienna"), MONDAY)


def get_minutes(evidence):
    return [(round((s.start - MONDAY) / 60), round((s.end - MONDAY) / 60)) for s in evidence.stays]


def make_feature(kind, coordinates, **properties):
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def make_points(make_properties):
    features = [make_feature("Point", [m["lon"], m["lat"]], **make_properties(m)) for m in MESSAGES]
    return json.dumps({"type": "FeatureCollection", "features": features})


TRACKS = {
    "plain.gpx": make_gpx(FIXES),
    "windows.GPX": "\ufeff" + make_gpx(FIXES).replace("\n", "\r\n"),
    "no-offset.gpx": make_gpx(FIXES).replace("Z<", ".000<"),
    "version-1.0.gpx": make_gpx(FIXES).replace("1.1", "1.0").replace("1/1", "1/0"),
    "recorder.rec": "".join(f"{TIMES[0]}\t*          \t{json.dumps(m)}\n" for m in MESSAGES)
    + f'{TIMES[0]}\tlwt        \t{{"_type":"lwt","tst":1}}\n',
    "api.json": json.dumps({"count": len(MESSAGES), "data": MESSAGES[::-1]}),
    "lines.jsonl": "\n".join(map(json.dumps, MESSAGES)),
    "recorder.geojson": make_points(lambda m: {"tst": m["tst"], "name": "ph"}),
    "milliseconds.geojson": make_points(lambda m: {"timestamp": 1000 * m["tst"]}),
    "line.geojson": json.dumps(make_feature("LineString", COORDINATES, coordTimes=TIMES)),
    "lines.geojson": json.dumps(
        make_feature(
            "MultiLineString",
            [COORDINATES[:9], COORDINATES[9:]],
            coordinateProperties={"times": [TIMES[:9], TIMES[9:]]},
        )
    ),
}


@pytest.mark.parametrize("name", TRACKS)
def test_each_track_format_gives_the_same_stays(name):
    evidence = parse_text(name, TRACKS[name])
    assert get_minutes(evidence) == [(0, 30), (45, 90)]
    assert [stay.position for stay in evidence.stays] == [HOME, OFFICE]
    assert evidence.waypoints == []


def test_outliers_and_inaccurate_fixes_do_not_split_a_stay():
    messages = [dict(message) for message in MESSAGES[:31]]
    messages[10]["lat"] += 0.1
    for message in messages[15:25]:
        message.update(lat=49, acc=3000)
    messages[5]["lat"] = None
    evidence = parse_text("a.json", json.dumps(messages))
    assert (get_minutes(evidence), evidence.skipped_count) == ([(0, 30)], 11)


def test_phone_that_reports_only_movement_gives_a_stay():
    fixes = [(0, *HOME), (240, HOME[0] + 0.0054, HOME[1]), (250, *OFFICE)]  # 600 m is 10 min.
    assert get_minutes(parse_text("a.gpx", make_gpx(fixes))) == [(0, 230)]


def test_walk_has_no_stay():
    fixes = [(second / 60, 48 + second * 1.2 / 111_195, 16) for second in range(0, 3600, 5)]
    assert parse_text("a.gpx", make_gpx(fixes)).stays == []


def test_owntracks_regions_are_waypoints():
    region = {"_type": "waypoint", "desc": "Büro", "lat": 48.23, "lon": 16.41, "tst": 1}
    evidence = parse_text("a.otrw", json.dumps({"_type": "waypoints", "waypoints": [region]}))
    assert (evidence.waypoints, evidence.stays) == ([("Büro", OFFICE)], [])


def test_recurrence_follows_exceptions_and_daylight_saving():
    series = [
        "UID:a",
        "DTSTART;TZID=W. Europe Standard Time:20260302T100000",
        "DURATION:PT1H",
        "RRULE:FREQ=WEEKLY;COUNT=5",
        "EXDATE;TZID=W. Europe Standard Time:20260309T100000",
        "LOCATION:Pool\\, Main Street",
    ]
    week = 7 * 1440
    moved = make_event("a", 2 * week + 60, 2 * week + 90, "RECURRENCE-ID:20260316T090000Z")
    cancelled = make_event("a", 3 * week, 3 * week + 60, "RECURRENCE-ID:20260323T090000Z")
    text = make_calendar(series, [*moved, "LOCATION:Lake"], [*cancelled, "STATUS:CANCELLED"])
    evidence = parse_text("a.ics", text)
    expected = [(0, 60), (2 * week + 60, 2 * week + 90), (4 * week - 60, 4 * week)]
    assert sorted(get_minutes(evidence)) == expected
    assert sorted(stay.suggested_name for stay in evidence.stays) == ["Lake", "Pool", "Pool"]


def test_only_timed_events_at_a_physical_location_are_stays():
    apple = 'X-APPLE-STRUCTURED-LOCATION;VALUE=URI;X-TITLE="Oak Road":geo:48.2,16.37'
    evidence = parse_text(
        "a.ics",
        make_calendar(
            make_event("a", 0, 60, "LOCATION:Microsoft Teams Meeting"),
            make_event("b", 0, 60, "LOCATION:https://meet.example/abc"),
            make_event("c", 0, 60),
            ["UID:d", "DTSTART;VALUE=DATE:20260302", "LOCATION:Paris"],
            make_event("e", 0, 3000, "LOCATION:Hotel"),
            make_event("f", 0, 60, "LOCATION:12 Oak Road", "SUMMARY:Dentist", apple),
            ["UID:g", "DTSTART:20260302T110000", "DTEND:20260302T120000", "LOCATION:Zoom; Lab"],
        ),
    )
    assert [(s.suggested_name, s.position) for s in evidence.stays] == [
        ("Dentist", HOME),
        ("Lab", None),
    ]
    assert (get_minutes(evidence), evidence.skipped_count) == ([(0, 60), (60, 120)], 5)


def make_recurring_calendar(rule, count=1):
    events = (make_event(uid, 0, 60, "LOCATION:Lab", f"RRULE:{rule}") for uid in range(count))
    return make_calendar(*events)


INVALID_FILES = {
    "truncated.gpx": (make_gpx(FIXES)[:500], "not valid GPX"),
    "other.gpx": ("<html></html>", "no track point with a time"),
    "entity.gpx": ('<!DOCTYPE gpx [<!ENTITY a "b">]><gpx>&a;</gpx>', "XML entity"),
    "deep.gpx": ("<a>" * 99 + "</a>" * 99, "32 levels"),
    "latitude.gpx": (make_gpx([(0, 91, 0)]), "latitude 91"),
    "deep.json": ("[" * 200_000 + "]" * 200_000, "32 levels"),
    "truncated.json": (TRACKS["api.json"][:-9], "not valid JSON"),
    "other.json": ('{"a": 1}', "no GeoJSON or OwnTracks"),
    "nan.json": ('{"lat": NaN, "lon": 1, "tst": 1}', "latitude nan"),
    "text.geojson": (json.dumps(make_feature("Point", ["n/a", 1], time=1)), "longitude n/a"),
    "short.geojson": (json.dumps(make_feature("Point", [1], time=1)), "wrong form"),
    "empty.ics": ("", "no complete calendar"),
    "truncated.ics": (make_recurring_calendar("FREQ=DAILY")[:-30], "Cannot import"),
    "deep.ics": ("BEGIN:A\n" * 99, "32 levels"),
    "seconds.ics": (make_recurring_calendar("FREQ=SECONDLY"), "must recur daily"),
    "interval.ics": (make_recurring_calendar("FREQ=DAILY;INTERVAL=0"), "Cannot import"),
    "zone.ics": (make_calendar(["DTSTART;TZID=Mars:20260302T100000", "LOCATION:Lab"]), "Mars"),
    "track.kml": ("", "its suffix"),
}


@pytest.mark.parametrize("name", INVALID_FILES)
def test_invalid_file_is_rejected_with_its_cause(name):
    text, cause = INVALID_FILES[name]
    with pytest.raises(RoomtoneError, match=cause):
        parse_text(name, text)


def test_occurrence_limit(monkeypatch):
    monkeypatch.setattr("roomtone.importing.calendars.MAX_STAYS", 1000)
    with pytest.raises(RoomtoneError, match="1,000 occurrences"):
        parse_text("a.ics", make_recurring_calendar("FREQ=DAILY", 2))


def test_size_limit(tmp_path):
    with (tmp_path / "a.gpx").open("wb") as file:
        file.truncate(30_000_001)
    with pytest.raises(RoomtoneError, match="30 MB"):
        read_limited_bytes(tmp_path / "a.gpx")
