"""The place model's fitted constants. `bench/accuracy/fit_places.py` prints them.

Stored profiles and odds depend on them, so a change needs a migration that defers `sampling`.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class PlaceParameters:
    """Each bias is a log odds, in nats, and each weight multiplies one kind of evidence."""

    # Whether two spans have the same sound.
    fingerprint_weight: float = 30
    """Per unit of the cosine of their fine structures."""
    fingerprint_threshold: float = 0.165
    """The cosine below which two noiseless fingerprints are evidence against."""
    band_weight: float = 3.0
    """Per unit of the logarithm of their squared distance in band features."""
    coarse_weight: float = 2.7
    """The scale of level, tilt and curvature in that distance, relative to finer detail."""
    match_bias: float = 5.8
    filtered_bias: float = -4.9
    """As `match_bias`, for the same sound through a bag, a codec or another microphone."""
    other_recorder_bias: float = 0
    """Added for a sound of another timeline, which is heard through another microphone."""
    variability_weight: float = 0.95
    """Per unit of the logarithm of the variance between minutes: visits then differ more too."""

    # Whether a span is at a stated place.
    same_sound_weight: float = 0.3
    """The odds for each minute of the span's own sound that was stated to be the place."""
    place_bias: float = 2.5
    distance_weight: float = 3.3
    """Per unit of the logarithm of the squared distance to the place's stated spans."""
    time_of_day_weight: float = 0.6
