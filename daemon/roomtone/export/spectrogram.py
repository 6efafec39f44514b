"""The false-colour spectrogram of frame statistics, used by `plot` and the web UI."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from roomtone_device.features.frame import BAND_COUNT, FRAME_SECONDS, STATISTICS, Frame

# Two days of frames, which exceeds a screen's width. A longer span is subsampled.
_MAX_COLUMNS = 2880
# Lower limits on the normalization ranges, so that a stationary signal has a uniform colour.
_MIN_LEVEL_RANGE_DB = 30
_MIN_ENTROPY_RANGE = 0.08
_MIN_DEVIATION_RANGE = 0.06


def resample_statistics(frames: Iterable[Frame], start: float, end: float) -> NDArray[np.float32]:
    """Sample the statistics of `frames` at regular times from `start` to `end` (seconds).

    The result has shape (statistics, bands, columns), with NaN in columns that have no frame.
    """
    column_count = min(math.ceil((end - start) / FRAME_SECONDS), _MAX_COLUMNS)
    column_seconds = (end - start) / column_count
    columns = np.full((column_count, len(STATISTICS), BAND_COUNT), np.nan, np.float32)
    for frame in frames:
        # A frame fills the columns whose centres it contains. The margin of 1 s covers short gaps
        # between consecutive files.
        start_index = math.ceil((frame.start - 1 - start) / column_seconds - 0.5)
        end_index = math.ceil((frame.start + frame.seconds + 1 - start) / column_seconds - 0.5)
        columns[max(start_index, 0) : max(end_index, 0)] = frame.statistics
    return columns.transpose(1, 2, 0)


def render_spectrogram(statistics: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Map `statistics` (statistics, bands, columns) to RGBA (bands, columns, 4), top band first.

    After Figure 3 of Ellis & Lee (2004). Value is mean log energy. Saturation increases as mean
    entropy decreases. Hue goes from blue through red to orange as entropy deviation increases.
    Each channel is normalized per image, which removes gain and microphone response.
    """
    has_frame = ~np.isnan(statistics[0, 0])
    pixels = np.zeros((BAND_COUNT, len(has_frame), 4), np.uint8)
    if has_frame.any():
        level, entropy, deviation = (
            statistics[STATISTICS.index(name)][:, has_frame]
            for name in ("mean_db", "mean_entropy", "relative_deviation_entropy")
        )
        # Remove half of the spectral tilt; otherwise the high bands would be black.
        relative_level = level - np.median(level, axis=1, keepdims=True) / 2
        relative_entropy = entropy - np.median(entropy, axis=1, keepdims=True)
        excess_deviation = deviation - np.percentile(deviation, 5, axis=1, keepdims=True)
        value = 0.16 + 0.84 * _normalize_range(relative_level, _MIN_LEVEL_RANGE_DB)
        saturation = 0.9 - 0.75 * _normalize_range(relative_entropy, _MIN_ENTROPY_RANGE)
        hue_sextants = 3.3 + 3.4 * _normalize_range(
            excess_deviation, _MIN_DEVIATION_RANGE, is_centred=False
        )
        for channel, hue_offset in enumerate((5, 3, 1)):  # HSV to RGB.
            sextant = (hue_offset + hue_sextants) % 6
            attenuation = saturation * np.clip(np.minimum(sextant, 4 - sextant), 0, 1)
            pixels[:, has_frame, channel] = np.rint(255 * value * (1 - attenuation))
        pixels[:, has_frame, 3] = 255
    return pixels[::-1]


def _normalize_range(
    values: NDArray[np.floating], min_range: float, *, is_centred: bool = True
) -> NDArray[np.floating]:
    """Map percentiles 1 to 99 of `values` to [0, 1], and clip.

    A range below `min_range` is widened: symmetrically if `is_centred`, otherwise upwards.
    """
    low, high = np.percentile(values, (1, 99))
    value_range = max(high - low, min_range)
    origin = (low + high - value_range) / 2 if is_centred else low
    normalized: NDArray[np.floating] = np.clip((values - origin) / value_range, 0, 1)
    return normalized
