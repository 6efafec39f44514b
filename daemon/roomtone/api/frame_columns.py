"""Arranges frames as columns, which `pandas.DataFrame` accepts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from roomtone_device.features.frame import BAND_COUNT, STATISTICS, Frame

type Columns = dict[str, Any]


def build_frame_columns(frames: Sequence[Frame]) -> Columns:
    """Return `seconds` and an array per statistic and band, named as `features` names them."""
    names = [f"bark21.{statistic}.{band}" for statistic in STATISTICS for band in range(BAND_COUNT)]
    values = np.array([frame.statistics for frame in frames], np.float32).reshape(-1, len(names))
    seconds = np.array([frame.seconds for frame in frames], np.float64)
    return {"seconds": seconds, **dict(zip(names, values.T, strict=True))}
