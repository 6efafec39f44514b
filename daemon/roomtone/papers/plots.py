"""The figures of both papers."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from roomtone.analysis.scoring import FALSE_ALARM_RATE, Score, compute_roc_curve
from roomtone.detection.bic import Float64Array
from roomtone.export.figures import create_figure, save_figure
from roomtone.papers.single_change import Trajectory

_DETECTED_COLOR, _REFERENCE_COLOR = "tab:red", "0.2"


def draw_roc(curves: Mapping[str, Sequence[Score]], path: Path) -> None:
    figure = create_figure(8.5, 5)
    axes = figure.subplots()
    max_rate = 2 * FALSE_ALARM_RATE
    for name, scores in curves.items():
        rates, sensitivities = compute_roc_curve(scores)
        max_rate = max(max_rate, rates[-1])
        # Sensitivity is constant beyond the last point, so extend the curve horizontally.
        axes.plot([*rates, 1], [*sensitivities, sensitivities[-1]], ".-", label=name)
    axes.axvline(FALSE_ALARM_RATE, color=_REFERENCE_COLOR, linestyle=":", label="98% specificity")
    axes.set(xlim=(-0.01 * max_rate, 1.05 * max_rate), ylim=(0, 1.02), ylabel="Sensitivity")
    axes.set(xlabel="False alarm rate (1 – specificity)", title="ROC, as the penalty varies")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    save_figure(figure, path)


def draw_trajectories(
    trajectories: Mapping[str, Trajectory], title: str, path: Path, true_offset: float | None = None
) -> None:
    column_count = min(3, math.ceil(len(trajectories) / 4))
    row_count = math.ceil(len(trajectories) / column_count)
    figure = create_figure(5 + 2.5 * column_count, 1 + 1.9 * row_count)
    for subplot_number, (name, trajectory) in enumerate(trajectories.items(), 1):
        axes = figure.add_subplot(row_count, column_count, subplot_number)
        axes.plot(trajectory.offsets, trajectory.scores, linewidth=1)
        axes.axhline(0, color="0.7", linewidth=0.8)
        if true_offset is not None:
            axes.axvline(true_offset, color=_REFERENCE_COLOR, linestyle=":")
        if change := trajectory.change:
            axes.plot(change.offset, change.score, "o", color=_DETECTED_COLOR)
        axes.set_title(f"{name}: {f'{change.offset:.2f} s' if change else 'no change'}", size=10)
    figure.suptitle(title)
    figure.supxlabel("Position of the split (s)", size=10)
    save_figure(figure, path)


def draw_errors(names: Sequence[str], errors: Float64Array, path: Path) -> None:
    """Draw the second paper's Figures 4 to 6.

    `errors` is in seconds, with shape (excerpts, `names`, d), and NaN for a missed change.
    """
    figure = create_figure(13, 5.5)
    error_axes, mse_axes, miss_axes, dimension_axes = figure.subplots(
        1, 4, sharey=True, width_ratios=(3, 2, 2, 4)
    )
    rows = range(len(names))
    valid_errors = np.ma.masked_invalid(errors)
    error_axes.boxplot(
        [valid_errors[:, row].compressed() for row in rows],
        positions=rows,
        orientation="horizontal",
        showmeans=True,
        showfliers=False,
        meanprops={"marker": "x", "markeredgecolor": _DETECTED_COLOR},
    )
    error_axes.axvline(0, color=_REFERENCE_COLOR, linestyle=":")
    error_axes.set(xlabel="Position error (s); × is the mean")
    mse_axes.barh(rows, (valid_errors**2).mean((0, 2)).filled(0))
    mse_axes.set(xlabel="Mean square error (s²)")
    miss_axes.barh(rows, 100 * np.isnan(errors).mean((0, 2)))
    miss_axes.set(xlabel="Missed (%)")
    hit_percent = 100 * (np.abs(errors) <= 1).mean(0)
    extent = (0.5, hit_percent.shape[1] + 0.5, len(names) - 0.5, -0.5)
    image = dimension_axes.imshow(hit_percent, aspect="auto", extent=extent, vmin=0, vmax=100)
    dimension_axes.set(xlabel="Number of features, d")
    figure.colorbar(image, label="Located within 1 s (%)")
    error_axes.set_yticks(rows, names)
    figure.suptitle(f"ΔBIC on {len(errors)} excerpts, over d = 1 to {errors.shape[2]}")
    save_figure(figure, path)
