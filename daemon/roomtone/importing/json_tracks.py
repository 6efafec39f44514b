"""GeoJSON, and OwnTracks messages: as a JSON document, one on each line, or in a `.rec` file."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime, tzinfo
from itertools import pairwise
from typing import Any

from roomtone.importing.evidence import (
    MAX_NESTING_DEPTH,
    Evidence,
    Fix,
    Waypoint,
    make_fix,
    make_position,
    validate_depth,
)
from roomtone.importing.stay_detection import detect_stays

# The OwnTracks Recorder writes a time and a topic before each payload, which need not be JSON.
_LINE_PREFIX_PATTERN = re.compile(r"(?<![^\r\n])\d{4}-\d\d-\d\dT[^{\r\n]*")
_SPACE_PATTERN = re.compile(r"\s*")
_TIME_KEYS = "tst", "time", "timestamp", "isotst", "datetime"
_LINE_TIME_KEYS = "coordTimes", "times", "timestamps"
_ACCURACY_KEYS = "acc", "accuracy", "horizontal_accuracy"
_MAX_ERROR_METRES = 200
_MIN_MILLISECOND_TIMESTAMP = 1e11

type _JsonObject = Mapping[str, Any]


def parse_json_track(text: str, timezone: tzinfo | None) -> Evidence:
    """Read `text`. `timezone` applies to times without a UTC offset."""
    reader = _TrackReader(timezone)
    for document in _iter_documents(_LINE_PREFIX_PATTERN.sub("", text)):
        reader.read_value(document, 1)
    if not reader.tracks and not reader.evidence.waypoints:
        raise ValueError("it has no GeoJSON or OwnTracks position with a time or a name")
    _validate_single_device(reader.times_by_device)
    reader.evidence.stays = [s for fixes in reader.tracks.values() for s in detect_stays(fixes)]
    return reader.evidence


def _validate_single_device(times_by_device: Mapping[str, list[float]]) -> None:
    """Reject devices that report in the same period: the user's track is then ambiguous."""
    periods = sorted((min(times), max(times), device) for device, times in times_by_device.items())
    for (_, end, device), (start, _, other_device) in pairwise(periods):
        if start < end:
            raise ValueError(
                f"it has simultaneous tracks of {device[:60]!r} and {other_device[:60]!r}, "
                "and must have those of one device"
            )


def _iter_documents(text: str) -> Iterator[object]:
    decoder, offset = json.JSONDecoder(), 0
    while (space := _SPACE_PATTERN.match(text, offset)) and space.end() < len(text):
        try:
            document, offset = decoder.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            raise ValueError(f"it is not valid JSON: {error}") from None
        except RecursionError:
            validate_depth(MAX_NESTING_DEPTH + 1)
        yield document


class _TrackReader:
    def __init__(self, timezone: tzinfo | None) -> None:
        self._timezone = timezone
        self.evidence = Evidence()
        self.tracks: defaultdict[int, list[Fix]] = defaultdict(list)
        """Key 0 has the single points. Each line is a track of its own."""
        self.times_by_device: defaultdict[str, list[float]] = defaultdict(list)

    def read_value(self, value: object, depth: int) -> None:
        """Read the features and messages in `value`. Each program wraps them differently."""
        validate_depth(depth)
        if isinstance(value, dict) and (value.get("type") == "Feature" or "geometry" in value):
            self._read_feature(value.get("geometry") or {}, value.get("properties") or {})
        elif isinstance(value, dict) and "lat" in value and "lon" in value:
            self._read_message(value)
        elif isinstance(value, dict | list):
            for child in value.values() if isinstance(value, dict) else value:
                self.read_value(child, depth + 1)

    def _read_message(self, message: _JsonObject) -> None:
        if message["lat"] is None or message["lon"] is None:  # The phone had no position.
            self.evidence.skipped_count += 1
            return
        position, kind = make_position(message["lat"], message["lon"]), message.get("_type")
        if kind == "waypoint":
            names = [message.get("desc")]
        else:
            is_kept = self._add_point([message["lon"], message["lat"]], message)
            if is_kept and (topic := message.get("topic")):  # owntracks/USER/DEVICE[/event]
                device = "/".join(topic.split("/")[:3])
                self.times_by_device[device].append(self.tracks[0][-1].time)
            names = [message.get("poi"), *(message.get("inregions") or ())] if is_kept else []
        self.evidence.waypoints += [Waypoint(str(name), position) for name in names if name][:1]

    def _read_feature(self, geometry: _JsonObject, properties: _JsonObject) -> None:
        kind, coordinates = geometry.get("type"), geometry.get("coordinates", [])
        name = properties.get("name") or properties.get("title")
        # In the OwnTracks Recorder's GeoJSON, which has `tst`, the name is that of the phone.
        if kind == "Point" and name and "tst" not in properties:
            position = make_position(coordinates[1], coordinates[0])
            self.evidence.waypoints.append(Waypoint(str(name), position))
        elif kind == "Point":
            self._add_point(coordinates, properties)
        elif kind in ("LineString", "MultiPoint", "MultiLineString"):
            times = _get_first(
                properties.get("coordinateProperties") or properties, _LINE_TIME_KEYS
            )
            if kind == "MultiLineString":
                coordinates = [point for line in coordinates for point in line]
                times = times and [time for line in times for time in line]
            if times and len(times) != len(coordinates):
                raise ValueError(f"a line has {len(coordinates)} positions but {len(times)} times")
            track_key = len(self.tracks) + 1
            for point, time in zip(coordinates, times or [None] * len(coordinates), strict=True):
                self._add_point(point, {"time": time}, track_key)

    def _add_point(self, point: list[object], properties: _JsonObject, track_key: int = 0) -> bool:
        """Add `point`, which is [longitude, latitude]. Return whether it was usable."""
        time, accuracy = _get_first(properties, _TIME_KEYS), _get_first(properties, _ACCURACY_KEYS)
        if time is None or None in point[:2] or float(accuracy or 0) > _MAX_ERROR_METRES:
            self.evidence.skipped_count += 1
            return False
        position = make_position(point[1], point[0])
        self.tracks[track_key].append(make_fix(self._parse_timestamp(str(time)), position))
        return True

    def _parse_timestamp(self, text: str) -> float:
        if re.fullmatch(r"[0-9.]+", text):
            return float(text) / (1000 if float(text) > _MIN_MILLISECOND_TIMESTAMP else 1)
        time = datetime.fromisoformat(text)
        return time.replace(tzinfo=time.tzinfo or self._timezone).timestamp()


def _get_first(properties: _JsonObject, keys: tuple[str, ...]) -> Any:
    return next((properties[key] for key in keys if properties.get(key) not in (None, "")), None)
