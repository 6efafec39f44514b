from roomtone.analysis.label import Label
from roomtone.analysis.place_scoring import PlaceScore, score_places

TRUE = [Label(0, 100, "home"), Label(100, 130, "bus"), Label(130, 200, "home")]


def test_split_place_lowers_coverage_and_merged_places_lower_purity():
    split = [Label(0, 100, "1"), Label(100, 130, "2"), Label(130, 500, "3")]
    assert score_places(TRUE, split) == PlaceScore(2, 3, 200, 130, 200, 130)
    assert score_places(TRUE, [Label(0, 200, "1")]) == PlaceScore(2, 1, 200, 170, 170, 200)


def test_points_and_unnamed_regions_give_no_score():
    assert score_places([Label(5, 5, "home"), Label(10, 20, "")], TRUE) is None
