"""Lets the online detector treat the default output of `features` as it treats audio."""

import numpy as np

from roomtone.analysis.tables import FeatureTable
from roomtone.detection.bic import Float64Array
from roomtone.detection.events import Vector
from roomtone.detection.observation_models import BandModel
from roomtone_device.features.frame import BAND_COUNT, Frame

DETECTOR_FEATURES = "bark21.quiet_db"
SILENT_LEVEL_DB = -200.0
"""The `DETECTOR_FEATURES` of a minute of digital silence, far below any computed level."""
_LEVEL_NAMES = [f"{DETECTOR_FEATURES}.{band}" for band in range(BAND_COUNT)]
_OTHER_DEFAULT_PREFIXES = ("bark21.mean_db.", "bark21.mean_entropy.")


class BandTableModel(BandModel):
    """The audio model, for vectors of band levels. Boundaries stay at the starts of rows."""

    def extract_row(self, observation: Frame | Vector) -> Float64Array:
        assert isinstance(observation, Vector)
        return np.array(observation.values, np.float64)


def select_band_levels(table: FeatureTable) -> FeatureTable | None:
    """Return the `DETECTOR_FEATURES` of `table`, without its silent rows.

    Return None if it lacks them, or has a column that `features` does not write by default.
    """
    all_names = [name.lower() for name in table.names]
    names = [name for name in all_names if not name.startswith(_OTHER_DEFAULT_PREFIXES)]
    if sorted(names) != sorted(_LEVEL_NAMES):
        return None
    levels = table.values[:, [all_names.index(name) for name in _LEVEL_NAMES]]
    has_signal = levels.max(1) > SILENT_LEVEL_DB
    return FeatureTable(table.times[has_signal], _LEVEL_NAMES, levels[has_signal], table.start)
