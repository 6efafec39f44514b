"""Files with the features of particular programs' exports."""

import json
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pytest

from roomtone.importing.files import parse_evidence
from roomtone_device.errors import RoomtoneError
from tests.daemon.importing.test_files import (
    FIXES,
    MESSAGES,
    TIMES,
    get_minutes,
    make_points,
    parse_text,
)
from tests.support.diaries import MONDAY
from tests.support.evidence import CAFE, HOME, OFFICE, make_calendar, make_event

GPX_NAMESPACE = 'xmlns="http://www.topografix.com/GPX/1/1"'


def make_track(header, point_template, format_time, footer=""):
    points = "".join(
        f'<trkpt lat="{lat}" lon="{lon}">'
        f"{point_template.format(format_time(MONDAY + 60 * minute))}</trkpt>"
        for minute, lat, lon in FIXES
    )
    return f"{header}<trk><trkseg/></trk><trk><trkseg>{points}</trkseg></trk>{footer}</gpx>"


def format_utc(timestamp):
    return f"{datetime.fromtimestamp(timestamp, UTC):%Y-%m-%dT%H:%M:%S}Z"


def format_newfoundland(timestamp):
    zone = timezone(-timedelta(hours=3.5))
    return datetime.fromtimestamp(timestamp, zone).isoformat(timespec="milliseconds")


TRACKS = {
    "osmand.gpx": make_track(
        "<?xml version='1.0' encoding='UTF-8' standalone='yes' ?>\n"
        '<gpx version="1.1" xmlns="https://www.topografix.com/GPX/1/1" xmlns:osmand="https://o.example">',
        "<time>{}</time><hdop>4</hdop><extensions><osmand:speed>0</osmand:speed></extensions>",
        format_utc,
        '<extensions><osmand:points_groups><group name=""/></osmand:points_groups></extensions>',
    ),
    "garmin.gpx": make_track(
        f'<gpx version="1.1" {GPX_NAMESPACE}\n xmlns:ns3="http://g.example/v1"><metadata>'
        '<link href="g.example"><text>Connect</text></link></metadata>',
        "<time>{}</time><extensions><ns3:TrackPointExtension><ns3:hr>71</ns3:hr>"
        "</ns3:TrackPointExtension></extensions>",
        lambda timestamp: format_utc(timestamp).replace("Z", ".000Z"),
    ),
    "gpslogger.gpx": make_track(
        '<?xml version="1.0" encoding="UTF-8" ?>'
        f'<gpx version="1.0" {GPX_NAMESPACE.replace("1/1", "1/0")}><time>{TIMES[0]}</time>',
        "<time>{}</time><speed>0.0</speed><src>network</src><sat>0</sat>",
        format_newfoundland,
    ),
    "strava.gpx": make_track(
        f'          <?xml version="1.0" encoding="UTF-8"?>\n<gpx version="1.1" {GPX_NAMESPACE}>',
        "\n <ele>171.5</ele>\n <time>{}</time>\n",
        format_utc,
    ),
    "gpslogger.geojson": json.dumps(
        [
            {
                "type": "Feature",
                "geometry": {"type": "Point", "coordinates": [m["lon"], m["lat"]]},
                "properties": {"time": format_newfoundland(m["tst"]), "accuracy": 4.5},
            }
            for m in MESSAGES
        ]
    ),
    "untyped.geojson": make_points(lambda m: {"tst": m["tst"]}).replace('"type": "Feature",', ""),
    "spaces.rec": "".join(f"{TIMES[0]}  *        {json.dumps(m)}\n" for m in MESSAGES),
    "text-payload.rec": f"{TIMES[0]}\tstatus   \toffline\n"
    + "".join(f"{TIMES[0]}\t*   \t{json.dumps(m)}\r" for m in MESSAGES),
}


@pytest.mark.parametrize("name", TRACKS)
def test_each_programs_track_gives_the_same_stays(name):
    evidence = parse_text(name, TRACKS[name])
    assert get_minutes(evidence) == [(0, 30), (45, 90)]
    assert [stay.position for stay in evidence.stays] == [HOME, OFFICE]


def make_owntracks_export(second_topic):
    first = [m | {"topic": "owntracks/ana/phone"} for m in MESSAGES]
    second = [m | {"topic": second_topic, "lat": CAFE[0], "lon": CAFE[1]} for m in MESSAGES]
    return json.dumps({"ana": {"phone": first}, "other": {"device": second}})


@pytest.mark.parametrize("topic", ["owntracks/ben/phone", "owntracks/ana/tablet"])
def test_owntracks_export_of_devices_at_the_same_time_is_rejected(topic):
    with pytest.raises(RoomtoneError, match=f"owntracks/ana/phone.*{topic}.*one device"):
        parse_text("a.json", make_owntracks_export(topic))


def test_owntracks_export_may_change_to_a_new_device():
    messages = [m | {"topic": f"owntracks/ana/{m['tst'] > MONDAY + 600}"} for m in MESSAGES]
    assert get_minutes(parse_text("a.json", json.dumps(messages))) == [(0, 30), (45, 90)]


CALENDAR = make_calendar(
    make_event("a", 0, 60, "LOCATION:Café am \r\n Ring", "RRULE:FREQ=WEEKLY;COUNT=2;BYDAY=MO,TU")
).encode()
CALENDARS = {
    "plain": CALENDAR,
    "carriage returns": CALENDAR.replace(b"\r\n", b"\r"),
    "trailing spaces": CALENDAR.replace(b"\r\n", b" \r\n").replace(b"am  ", b"am "),
    "fold inside a character": CALENDAR.replace(b"\xc3\xa9", b"\xc3\r\n \xa9"),
    "spaces in a rule": CALENDAR.replace(b"MO,TU", b"MO, TU"),
    "empty properties": CALENDAR.replace(b"UID", b"RRULE:\r\nEXDATE;VALUE=DATE:\r\nGEO:\r\nUID"),
    "vendor's timezone id": CALENDAR.replace(
        b"DTSTART:20260302T090000Z", b"DTSTART;TZID=/v.example/Europe/Vienna:20260302T100000"
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", CALENDARS)
def test_each_spelling_of_a_calendar_gives_the_same_stays(name):
    evidence = parse_evidence(Path("a.ics"), CALENDARS[name], UTC, MONDAY)
    assert get_minutes(evidence) == [(0, 60), (1440, 1500)]
    assert {stay.suggested_name for stay in evidence.stays} == {"Café am Ring"}


@pytest.mark.parametrize("location", ["Réunion Microsoft Teams", "Microsoft Teams-Besprechung"])
def test_outlooks_translated_online_meeting_is_no_place(location):
    calendar = make_calendar(make_event("a", 0, 60, f"LOCATION:{location}"))
    assert parse_text("a.ics", calendar).stays == []
