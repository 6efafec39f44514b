"""Creating and saving figures. matplotlib is the optional `plot` extra."""

import logging
import warnings
from pathlib import Path

lazy from matplotlib import rcParams
lazy from matplotlib.figure import Figure

from roomtone_device.errors import RoomtoneError

log = logging.getLogger(__name__)


class PlotExtraMissingError(RoomtoneError):
    """matplotlib is not installed."""


def create_figure(width: float, height: float) -> Figure:
    """Return an empty figure of `width` by `height` inches, which needs no display."""
    try:
        rcParams["text.parse_math"] = False  # Do not parse `$` in place names as mathtext.
    except ImportError:
        raise PlotExtraMissingError(
            'Plotting requires matplotlib. In the roomtone clone, run: pip install ".[plot]"'
        ) from None
    rcParams["svg.fonttype"] = "none"  # Keep text as text, so the viewer's fonts apply.
    return Figure(figsize=(width, height), dpi=110, layout="constrained")


def validate_image_path(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg"):
        raise RoomtoneError(f"Cannot save an image as {path.name}. Use the suffix .png or .svg.")


def save_figure(figure: Figure, path: Path) -> None:
    """Write `figure` as PNG or SVG, according to the suffix of `path`."""
    validate_image_path(path)
    with warnings.catch_warnings(record=True) as caught_warnings:
        figure.savefig(path)
    has_missing_glyphs = any("Glyph" in str(warning.message) for warning in caught_warnings)
    if has_missing_glyphs and path.suffix.lower() == ".png":
        log.warning("The font lacks glyphs for some characters. Save as .svg to display them.")
