"""The place model's fitted constants. `bench/accuracy/fit_places.py` prints them.

Stored profiles and odds depend on them, so a change needs a migration that defers `sampling`.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class PlaceParameters:
    """Each bias is a log odds, in nats, and each weight multiplies one kind of evidence."""

    # Whether two spans have the same sound.
    fingerprint_weight: float = 32.207
    """Per unit of the cosine of their fine structures."""
    fingerprint_threshold: float = 0.167
    """The cosine below which two noiseless fingerprints are evidence against."""
    band_weight: float = 2.907
    """Per unit of the logarithm of their squared distance in band features."""
    coarse_weight: float = 2.746
    """The scale of level, tilt and curvature in that distance, relative to finer detail."""
    match_bias: float = 5.831
    filtered_bias: float = -5.216
    """As `match_bias`, for the same sound through a bag, a codec or another microphone."""
    other_recorder_bias: float = 0.008
    """Added for a sound of another timeline, which is heard through another microphone."""
    variability_weight: float = 0.922
    """Per unit of the logarithm of the variance between minutes: visits then differ more too."""

    # Whether a span is at a stated place.
    same_sound_weight: float = 0.166
    """Per unit of the logarithm of the minutes of the span's sound that were stated so."""
    place_bias: float = 2.287
    distance_weight: float = 3.169
    """Per unit of the logarithm of the squared distance to the place's stated spans."""
    time_of_day_weight: float = 0.506
