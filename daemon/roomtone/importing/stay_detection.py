"""Finds the stays in a track: spans in which the position remains within a small circle."""

import math
from collections.abc import Iterable, Sequence
from statistics import median

from roomtone.common.positions import SAME_PLACE_METRES, Position
from roomtone.importing.evidence import Fix
from roomtone.storage.stays import MIN_STAY_SECONDS, Stay

# A phone at rest reports rarely, and indoors it may have no position at all.
_MAX_GAP_SECONDS = 14 * 3600
# A position that returns this soon was an error, and not a trip.
_MAX_EXCURSION_SECONDS = 120
_MAX_EXCURSION_FIXES = 120
# A phone that reports only movement sends its next fix some way into the next trip.
_MIN_REST_SECONDS = 1800
_MAX_DEPARTURE_METRES = 1000
_WALKING_METRES_PER_SECOND = 1.0


def detect_stays(track: Iterable[Fix]) -> list[Stay]:
    fixes = sorted(fix for fix in track if fix.position != (0, 0))  # (0, 0) means no position.
    stays, index = [], 0
    while index < len(fixes):
        members, stop = _grow_cluster(fixes, index)
        start, end = members[0].time, _estimate_departure(members[-1], fixes[stop : stop + 1])
        if end - start >= MIN_STAY_SECONDS:
            centre = [median(fix.position[axis] for fix in members) for axis in (0, 1)]
            stays.append(Stay("track", start, end, round(centre[0], 5), round(centre[1], 5)))
        index = stop
    return stays


def _grow_cluster(fixes: Sequence[Fix], first_index: int) -> tuple[list[Fix], int]:
    """Return the fixes that stay near their mean, and the index after the last of them."""
    members, centre, stop = [fixes[first_index]], fixes[first_index].position, first_index + 1
    for index in range(stop, len(fixes)):
        fix = fixes[index]
        if fix.time - members[-1].time > _MAX_GAP_SECONDS:
            break
        if centre.measure_distance(fix.position) <= SAME_PLACE_METRES:
            members.append(fix)
            north = fix.position.latitude - centre.latitude
            east = math.remainder(fix.position.longitude - centre.longitude, 360)
            count, stop = len(members), index + 1
            centre = Position(centre.latitude + north / count, centre.longitude + east / count)
        elif (
            fix.time - fixes[stop].time > _MAX_EXCURSION_SECONDS
            or index - stop > _MAX_EXCURSION_FIXES
        ):
            break
    return members, stop


def _estimate_departure(last: Fix, following: Sequence[Fix]) -> float:
    for fix in following:
        distance, gap_seconds = last.position.measure_distance(fix.position), fix.time - last.time
        is_rest = _MIN_REST_SECONDS <= gap_seconds <= _MAX_GAP_SECONDS
        if is_rest and distance <= _MAX_DEPARTURE_METRES:
            return round(fix.time - distance / _WALKING_METRES_PER_SECOND)
    return last.time
