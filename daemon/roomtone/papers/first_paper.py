"""Tables 2 and 3 and Figure 2 of Ellis & Lee (2004), on any labelled recordings."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from roomtone.analysis.evaluation import LabelledRecording
from roomtone.analysis.matching import TOLERANCE_SECONDS
from roomtone.analysis.progress import ProgressCallback, track_progress
from roomtone.analysis.scoring import FALSE_ALARM_RATE, Score, compute_sensitivity, sweep_penalties
from roomtone.analysis.tables import FeatureTable
from roomtone.papers.growing_window import GrowingWindow
from roomtone.papers.minute_features import PUBLISHED_REPRESENTATIONS, REPRESENTATIONS
from roomtone.papers.recipes import PUBLISHED_PCA_RECIPE, Recipe
from roomtone.papers.results import Result
from roomtone_device.errors import RoomtoneError
from roomtone_device.features.frame import PAPER_STATISTICS
from roomtone_device.system.parallel import map_in_threads

TABLE_TITLES = {
    "table-2": "Table 2. Sensitivity at 98% specificity (published in brackets)",
    "table-3": "Table 3. Combinations on the 21 Bark bands (published in brackets)",
}
_SYMBOLS = dict(
    zip(PAPER_STATISTICS, ("µlin", "σlin", "σlin/µlin", "µdB", "σdB", "µH", "σH/µH"), strict=True)
)
_PUBLISHED_TABLE_2 = (
    *(0.723, 0.676, 0.386, 0.355, 0.522, 0.734, 0.744),
    *(0.711, 0.654, 0.342, 0.368, 0.505, 0.775, 0.752),
    *(0.766, 0.738, 0.487, 0.808, 0.591, 0.811, 0.816),
    *(0.761, 0.731, 0.423, 0.792, 0.583, 0.800, 0.816),
    *(0.734, 0.736, 0.549, 0.145, 0.731),
    *(0.714, 0.640, 0.498, 0.166, 0.699),
)
_PUBLISHED_SENSITIVITIES = dict(zip(PUBLISHED_REPRESENTATIONS, _PUBLISHED_TABLE_2, strict=True)) | {
    PUBLISHED_PCA_RECIPE: 0.874
}
_BEST_STATISTICS = ("mean_db", "mean_entropy", "relative_deviation_entropy")
_COMBINATIONS = {
    " + ".join(_SYMBOLS[name] for name in names): "+".join(f"bark21.{name}" for name in names)
    for size in (1, 2, 3)
    for names in combinations(_BEST_STATISTICS, size)
} | {"3 PCs of µdB + 4 of µH": PUBLISHED_PCA_RECIPE}


def run_experiment(
    recordings: Sequence[LabelledRecording],
    features: Sequence[Mapping[str, FeatureTable]],
    progress: ProgressCallback,
) -> tuple[list[Result], dict[str, list[Score]]]:
    """Return the table cells and Figure 2's curves.

    `features` holds the `REPRESENTATIONS` of each of `recordings`.
    """

    def sweep_recipe(recipe_text: str) -> list[Score]:
        tables = Recipe.parse(recipe_text).build_tables(features)
        pairs = zip(recordings, tables, strict=True)
        trials = [recording.create_table_trial(table, GrowingWindow) for recording, table in pairs]
        if not any(trial.true_times for trial in trials):
            raise RoomtoneError(
                "The labels mark no boundary inside the recordings. Label at least one."
            )
        # High penalties give long windows, which are slow, and only the figure needs them.
        stop_rate = 0 if recipe_text in _COMBINATIONS.values() else FALSE_ALARM_RATE / 2
        return sweep_penalties(trials, TOLERANCE_SECONDS, stop_rate=stop_rate)

    cells = []
    for name in REPRESENTATIONS:
        base, _, statistic = name.partition(".")
        # The modulation spectrum has 126 or 252 columns, so it is reduced to one per band.
        recipe_text = f"{name}:{base[-2:]}" if statistic == "modulation" else name
        cells.append(("table-2", base, _SYMBOLS.get(statistic, statistic), recipe_text))
    cells += [
        ("table-3", row, "sensitivity", recipe_text) for row, recipe_text in _COMBINATIONS.items()
    ]

    recipe_texts = list(dict.fromkeys(recipe_text for *_, recipe_text in cells))
    curves = dict(
        zip(
            recipe_texts,
            track_progress(map_in_threads(sweep_recipe, recipe_texts), len(recipe_texts), progress),
            strict=True,
        )
    )
    results = [
        Result(
            table,
            row,
            column,
            compute_sensitivity(curves[recipe_text]),
            _PUBLISHED_SENSITIVITIES.get(recipe_text),
        )
        for table, row, column, recipe_text in cells
    ]
    return results, {row: curves[recipe_text] for row, recipe_text in _COMBINATIONS.items()}
