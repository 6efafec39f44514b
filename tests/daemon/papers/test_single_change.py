import numpy as np
import pytest

from roomtone import Boundary, RoomtoneError
from roomtone.papers.single_change import SplitScorer, fuse_changes, interleave_columns
from tests.support.tables import compute_reference_delta_bic, make_gaussian_table


@pytest.mark.parametrize("d", [1, 2, 5])
def test_trajectories_match_their_formulas(d):
    table = make_gaussian_table((60, 0, 1), (40, 1, 2), d=5, step=0.1)
    features, scorer = table.values[:, :d], SplitScorer(table)
    split_index = int(np.abs(scorer.compute_trajectory("glr", d).offsets - 4.5).argmin())
    before, after = features[:45], features[45:]
    pooled = (44 * np.cov(before.T) + 54 * np.cov(after.T)).reshape(d, d) / 98
    shift = before.mean(0) - after.mean(0)
    expected = {
        "delta-bic": compute_reference_delta_bic(features, 45, 1.5),
        "glr": compute_reference_delta_bic(features, 45, 0),
        "hotelling": 45 * 55 / 100 * shift @ np.linalg.solve(pooled, shift),
    }
    for method, value in expected.items():
        assert scorer.compute_trajectory(method, d, 1.5).scores[split_index] == pytest.approx(
            value, abs=1e-3
        )


def test_single_change_is_located_and_stationary_input_has_none():
    shifted = SplitScorer(make_gaussian_table((400, 0, 1), (600, 2, 1), step=0.015))
    wider = SplitScorer(make_gaussian_table((400, 0, 1), (600, 0, 3), step=0.015))
    steady = SplitScorer(make_gaussian_table((1000, 0, 1), step=0.015))
    for splits, method in ((shifted, "hotelling"), (shifted, "glr"), (wider, "delta-bic")):
        assert splits.compute_trajectory(method, 3).change.offset == pytest.approx(6, abs=0.05)
    assert steady.compute_trajectory("delta-bic", 3).change is None
    assert steady.compute_trajectory("hotelling", 3).change is None
    assert (
        SplitScorer(make_gaussian_table((1000, 5, 0), step=0.015))
        .compute_trajectory("glr", 3)
        .change
        is None
    )
    with pytest.raises(RoomtoneError, match="longer recording"):
        SplitScorer(make_gaussian_table((100, 0, 1), step=0.015))


def test_fusion_selects_largest_cluster():
    changes = [Boundary(offset, 20, score) for offset, score in [(3, 900), (9.9, 5), (10.3, 8)]]
    assert fuse_changes([*changes, None]).offset == pytest.approx(10.1)
    assert fuse_changes(changes[:2]).offset == 3
    assert fuse_changes([None]) is None


def test_joint_features_interleave_columns():
    first, second = make_gaussian_table((4, 0, 1)), make_gaussian_table((4, 0, 1), seed=1)
    expected = np.c_[first.values[:, 0], second.values[:, 0], first.values[:, 1]]
    assert interleave_columns([first, second], 3).values.tolist() == expected.tolist()
