import numpy as np
import pytest

from roomtone.detection.places import clustering
from roomtone.detection.places.clustering import ClusterHistory, SoundSpan, cluster_spans
from roomtone.detection.places.parameters import PlaceParameters
from roomtone.detection.places.samples import FEATURE_COUNT, SpanSamples
from roomtone_device.features.fingerprint import BIN_COUNT


def make_spans(seed, sounds, *, has_tones=True, pattern_db=0.0):
    """Return a span for each of `sounds`. `pattern_db` is a ripple that the recorder adds."""
    rng = np.random.default_rng(seed)
    means = rng.normal(0, 4, (1 + max(sounds), FEATURE_COUNT))
    tones = 3.0 * has_tones * (rng.random((1 + max(sounds), BIN_COUNT)) < 0.05)
    pattern = pattern_db * rng.normal(size=BIN_COUNT)
    spans = []
    for index, sound in enumerate(sounds):
        rows = np.float32(rng.normal(means[sound], 1, (16, FEATURE_COUNT)))
        spectrum = np.float32(rng.normal(tones[sound] + pattern - 80, 0.1))
        spans.append(SoundSpan(index, SpanSamples(rows, 16, spectrum), is_adjacent=False))
    return spans


def get_cluster_ids(spans):
    return [m.cluster.id for m in cluster_spans(spans, ClusterHistory(), PlaceParameters())]


@pytest.mark.parametrize("has_tones", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_returns_are_recognised_with_or_without_tones(seed, has_tones):
    sounds = list(range(6)) * 6
    assert get_cluster_ids(make_spans(seed, sounds, has_tones=has_tones)) == sounds


@pytest.mark.parametrize("seed", range(3))
def test_diary_of_one_place_is_not_split(seed):
    assert set(get_cluster_ids(make_spans(seed, [0] * 36))) == {0}


@pytest.mark.parametrize("seed", range(3))
def test_pattern_of_a_codec_does_not_join_places(seed):
    sounds = list(range(10)) * 3
    assert get_cluster_ids(make_spans(seed, sounds, pattern_db=0.4)) == sounds


def test_sound_is_new_again_after_the_memory_has_passed(monkeypatch):
    monkeypatch.setattr(clustering, "MEMORY_SPANS", 4)
    sounds = [0, 1, 2, 1, 0, 1, 2, 1, 2, 0, 0]
    assert get_cluster_ids(make_spans(0, sounds)) == [0, 1, 2, 1, 0, 1, 2, 1, 2, 9, 9]
