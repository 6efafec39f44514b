"""GPX 1.0 and 1.1: timed track points, and named waypoints."""

from datetime import UTC
from xml.parsers import expat

import gpxpy
from gpxpy.gpx import GPXException

from roomtone.importing.evidence import Evidence, Waypoint, make_fix, make_position, validate_depth
from roomtone.importing.stay_detection import detect_stays


def parse_gpx(text: str) -> Evidence:
    try:
        _validate_structure(text)
        document = gpxpy.parse(text)
    except (expat.ExpatError, GPXException) as error:
        raise ValueError(f"it is not valid GPX: {error}") from None
    evidence = Evidence()
    # A pause between segments may be a stay. Between tracks, the logger was switched off.
    for track in document.tracks:
        points = [point for segment in track.segments for point in segment.points]
        fixes = [
            make_fix(
                point.time.replace(tzinfo=point.time.tzinfo or UTC).timestamp(),  # GPX is in UTC.
                make_position(point.latitude, point.longitude),
            )
            for point in points
            if point.time
        ]
        evidence.stays += detect_stays(fixes)
        evidence.skipped_count += len(points) - len(fixes)
    evidence.waypoints = [
        Waypoint(point.name, make_position(point.latitude, point.longitude))
        for point in document.waypoints
        if point.name
    ]
    if not evidence.waypoints and not document.get_time_bounds().start_time:
        raise ValueError("it has no track point with a time, and no named waypoint")
    return evidence


def _validate_structure(text: str) -> None:
    """Reject deep nesting and entity declarations, which gpxpy would expand in memory."""
    depth = 0

    def change_depth(step: int) -> None:
        nonlocal depth
        validate_depth(depth := depth + step)

    def reject_entity(name: str, *_: object) -> None:
        raise ValueError(f"it declares the XML entity {name[:40]!r}, which GPX does not use")

    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda *_: change_depth(1)
    parser.EndElementHandler = lambda _: change_depth(-1)
    parser.EntityDeclHandler = reject_entity
    parser.Parse(text, True)
