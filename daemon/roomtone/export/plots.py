"""Draws Figures 1 and 3 of Ellis & Lee (2004) with matplotlib."""

import textwrap
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from rich.cells import cell_len, set_cell_size
lazy from matplotlib.axes import Axes

from roomtone.common.text import sanitize_text
from roomtone.export.episode_formats import (
    describe_date_doubts,
    get_displayed_place,
    has_named_place,
)
from roomtone.export.figures import create_figure, save_figure
from roomtone.export.place_colours import get_place_colour
from roomtone.export.plot_data import PlotData
from roomtone.export.spectrogram import render_spectrogram
from roomtone_device.features.frame import BAND_COUNT, PAPER_STATISTICS, SAMPLE_RATE
from roomtone_device.features.spectrum import hertz_to_bark

_FIGURE_WIDTH_INCHES = 12
# Text lengths in character cells; a CJK character occupies two.
_AXES_WIDTH_CELLS = 160
_MAX_ROTATED_LABEL_CELLS = 24
_MAX_TITLE_LINE_LENGTH = 110
_MAX_TICK_COUNT = 14
_TEXT_COLOUR = "#22252a"
_NO_DATA_COLOUR = "#ecebe7"
_FREQUENCY_LABELS = {250: "250", 1000: "1k", 4000: "4k"}
_STATISTIC_TITLES = {
    "mean_linear": "Average linear energy, µlin (dB)",
    "deviation_linear": "Linear energy deviation, σlin (dB)",
    "relative_deviation_linear": "Normalised energy deviation, σlin/µlin",
    "mean_db": "Average log energy, µdB (dB)",
    "deviation_db": "Log energy deviation, σdB (dB)",
    "mean_entropy": "Average entropy, µH",
    "relative_deviation_entropy": "Entropy deviation, σH/µH",
}
_CAPTION = (
    "Brighter is louder.  Saturated is tonal, pale is noisy.  Blue is steady, orange is variable.  "
    "Lines are boundaries, dashed if provisional."
)


def save_plot(
    data: PlotData,
    output_path: Path,
    reference_times: Sequence[float] = (),
    *,
    include_statistics: bool = False,
) -> None:
    """Draw the spectrogram of `data`, with a marker at each of `reference_times`.

    `include_statistics` adds a panel for each statistic of the paper's Figure 1.
    """
    statistic_names = PAPER_STATISTICS if include_statistics else ()
    heights = [2.3, *(1.15 for _ in statistic_names)]
    figure = create_figure(_FIGURE_WIDTH_INCHES, 1.3 + sum(heights) + 0.25 * len(statistic_names))
    main_axes, *panels = figure.subplots(
        len(heights), squeeze=False, sharex=True, height_ratios=heights
    )[:, 0]
    extent = (data.start, data.end, -0.5, BAND_COUNT - 0.5)
    pixels = render_spectrogram(data.statistics)
    main_axes.imshow(pixels, extent=extent, aspect="auto", interpolation="none")
    for axes, name, values in zip(panels, statistic_names, data.statistics, strict=False):
        valid_values = values[~np.isnan(values)]
        low, high = np.percentile(valid_values, (1, 99)) if valid_values.size else (0, 1)
        image = axes.imshow(values[::-1], extent=extent, aspect="auto", interpolation="none")
        image.set(cmap="magma", clim=(low, high))
        figure.colorbar(image, ax=axes, pad=0.01, aspect=7).ax.tick_params(labelsize=8)
        axes.set_title(_STATISTIC_TITLES[name], loc="left", size=9, pad=3)
    for axes in (main_axes, *panels):
        _configure_axes(axes, data)
        _draw_boundaries(axes, data)
    _draw_place_bar(main_axes, data)
    if reference_times:
        main_axes.plot(
            reference_times,
            np.full(len(reference_times), 1.165 if data.episodes else 1.04),
            "D",
            color=_TEXT_COLOUR,
            ms=4.5,
            transform=main_axes.get_xaxis_transform(),
            clip_on=False,
        )
    title = sanitize_text(data.title)
    if date_doubts := describe_date_doubts(data.episodes):
        title = "\n".join([title, *textwrap.wrap(date_doubts, _MAX_TITLE_LINE_LENGTH)])
    figure.suptitle(title, x=0.008, ha="left", weight="bold", color=_TEXT_COLOUR)
    caption = _CAPTION + ("  Diamonds are reference boundaries." if reference_times else "")
    figure.supxlabel(caption, size=8.5, color="0.35")
    save_figure(figure, output_path)


def _configure_axes(axes: Axes, data: PlotData) -> None:
    ticks = data.axis.compute_ticks(data.start, data.end, _MAX_TICK_COUNT)
    axes.set_xticks([tick.timestamp for tick in ticks], [tick.label for tick in ticks])
    *barks, nyquist_bark = hertz_to_bark(np.array([*_FREQUENCY_LABELS, SAMPLE_RATE / 2], float))
    band_positions = [(BAND_COUNT - 1) * bark / nyquist_bark for bark in barks]
    axes.set_yticks(band_positions, list(_FREQUENCY_LABELS.values()))
    axes.set(xlim=(data.start, data.end), facecolor=_NO_DATA_COLOUR)
    axes.set_ylabel("Hz", size=9)
    axes.tick_params(labelsize=9)
    axes.spines[:].set_visible(False)


def _draw_boundaries(axes: Axes, data: PlotData) -> None:
    for timestamp, state in data.boundaries:
        axes.axvline(timestamp, color="white", lw=1.1, ls="--" if state == "provisional" else "-")


def _draw_place_bar(axes: Axes, data: PlotData) -> None:
    """Draw a labelled bar for each episode above `axes`. A name wider than its bar is rotated."""
    draw_text = partial(axes.text, size=8, ha="center", transform=axes.get_xaxis_transform())
    for episode in data.episodes:
        start, end = max(episode.start, data.start), min(episode.end, data.end)
        colour, centre = get_place_colour(episode.place_id), (start + end) / 2
        axes.axvspan(
            start,
            end,
            1.01,
            1.12,
            facecolor=colour,
            edgecolor="white",
            clip_on=False,
            hatch="//" if episode.date_doubt else None,
        )
        available_cells = _AXES_WIDTH_CELLS * (end - start) / (data.end - data.start)
        label = sanitize_text(get_displayed_place(episode))
        if cell_len(label) > available_cells and not has_named_place(episode):
            label = str(episode.place_id or "")
        if cell_len(label) <= available_cells:
            draw_text(centre, 1.062, label, va="center")
        elif has_named_place(episode) and available_cells >= 1.5:
            if cell_len(label) > _MAX_ROTATED_LABEL_CELLS:
                label = f"{set_cell_size(label, _MAX_ROTATED_LABEL_CELLS - 1)}…"
            box_style = {"boxstyle": "round,pad=0.15", "facecolor": colour, "edgecolor": "none"}
            draw_text(centre, 1.1, label, va="top", rotation=-90, bbox=box_style)
