"""The display colour of each place, used by `plot` and the web UI."""

import math

import numpy as np

_UNASSIGNED_COLOUR = "#c9c7c2"
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
# Oklab to linear sRGB (Ottosson 2020). The first matrix gives cube roots of LMS cone responses.
_OKLAB_TO_LMS = np.array([[1, 0.3963, 0.2158], [1, -0.1056, -0.0639], [1, -0.0895, -1.2915]])
_LMS_TO_RGB = np.array(
    [[4.0767, -3.3077, 0.231], [-1.2684, 2.6098, -0.3413], [-0.0042, -0.7034, 1.7076]]
)


def get_place_colour(place_id: int | None) -> str:
    """Return a stable `#rrggbb` for `place_id`, light enough to be a background for dark text.

    Consecutive IDs get distant hues, and IDs with similar hues differ in lightness.
    """
    if place_id is None:
        return _UNASSIGNED_COLOUR
    lightness, chroma = ((0.71, 0.125), (0.79, 0.115), (0.87, 0.085))[place_id % 3]
    hue = 1.9 + place_id * _GOLDEN_ANGLE
    lms_roots = _OKLAB_TO_LMS @ (lightness, chroma * math.cos(hue), chroma * math.sin(hue))
    rgb = np.clip(_LMS_TO_RGB @ lms_roots**3, 0, 1) ** (1 / 2.2)
    return f"#{np.rint(255 * rgb).astype(np.uint8).tobytes().hex()}"
