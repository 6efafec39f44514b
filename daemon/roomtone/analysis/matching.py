"""One-to-one matching of detected boundaries to true ones."""

from collections.abc import Sequence

TOLERANCE_SECONDS = 180


def match_boundaries(
    true_times: Sequence[float], detected_times: Sequence[float], tolerance: float
) -> dict[int, int]:
    """Return a maximum matching within `tolerance` seconds, as {true index: detected index}.

    Both sequences must be ascending. Each true boundary gets the nearest detected boundary that
    does not reduce the number of pairs.
    """
    # In one dimension, greedily taking the earliest candidate gives a maximum matching.
    matching, index = {}, 0
    for true_index, time in enumerate(true_times):
        while index < len(detected_times) and detected_times[index] < time - tolerance:
            index += 1
        if index < len(detected_times) and detected_times[index] <= time + tolerance:
            matching[true_index] = index
            index += 1
    # Move each match to a later unmatched candidate if that is nearer.
    end_index = len(detected_times)
    for true_index in reversed(matching):
        time, candidates = true_times[true_index], range(matching[true_index], end_index)
        _, end_index = min((abs(detected_times[i] - time), i) for i in candidates)
        matching[true_index] = end_index
    return matching


def count_matches(
    true_times: Sequence[float], detected_times: Sequence[float], tolerance: float
) -> int:
    """Return the size of a maximum matching. The times may be in any order."""
    return len(match_boundaries(sorted(true_times), sorted(detected_times), tolerance))
