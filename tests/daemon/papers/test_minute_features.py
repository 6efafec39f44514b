import numpy as np
import pytest
import scipy.stats

from roomtone import Framer
from roomtone.papers.minute_features import (
    PUBLISHED_REPRESENTATIONS,
    REPRESENTATIONS,
    compute_linear_weights,
    compute_minute_tables,
)
from roomtone.papers.recipes import Recipe
from roomtone_device.features.frame import PAPER_STATISTICS

SAMPLE_RATE = 16_000
TIME = np.arange(20 * SAMPLE_RATE) / SAMPLE_RATE


def make_noise(seed, seconds=20):
    return np.random.default_rng(seed).normal(0, 0.1, seconds * SAMPLE_RATE)


def compute_features(samples, names=REPRESENTATIONS):
    tables = compute_minute_tables([samples.astype(np.float32)], names)
    return {name: table.values[0] for name, table in tables.items()}


def compute_reference_power(librosa, samples):
    padded = np.pad(samples - samples.mean(), (0, 240), "reflect")
    spectrum = librosa.stft(padded, n_fft=400, hop_length=160, center=False)
    return np.abs(spectrum) ** 2 * 2 / (400 * 150)  # The squared Hann window sums to 150.


def test_all_38_representations_are_finite_in_silence():
    assert len(set(PUBLISHED_REPRESENTATIONS)) == 38
    for name, values in compute_features(np.zeros(SAMPLE_RATE)).items():
        assert np.isfinite(values).all(), name
        assert len(values) == Recipe.parse(name).column_count


def test_bark21_matches_framer():
    samples = make_noise(0, 60) * np.linspace(0.1, 1, 60 * SAMPLE_RATE)
    (frame,), actual = Framer().push(samples), compute_features(samples)
    for statistic in PAPER_STATISTICS:
        assert actual[f"bark21.{statistic}"] == pytest.approx(frame[statistic], rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("bands", [21, 42])
def test_linear_bands_match_librosa_and_scipy(bands, librosa):
    samples = make_noise(1) * (1.2 + np.sin(TIME)) + 0.2 * np.sin(2 * np.pi * 3000 * TIME)
    blocks = [
        compute_reference_power(librosa, samples)[weights > 0]
        for weights in compute_linear_weights(bands)
    ]
    assert {len(block) for block in blocks} == {201 // bands, 201 // bands + 1}
    energy = np.array([block.sum(0) for block in blocks])
    entropy = np.array([scipy.stats.entropy(block, base=len(block)) for block in blocks])
    level = librosa.power_to_db(energy, amin=1e-20, top_db=None)
    expected = (
        10 * np.log10(energy.mean(1)),
        10 * np.log10(energy.std(1)),
        energy.std(1) / energy.mean(1),
        level.mean(1),
        level.std(1),
        entropy.mean(1),
        entropy.std(1) / entropy.mean(1),
    )
    actual = compute_features(samples)
    for statistic, values in zip(PAPER_STATISTICS, expected, strict=True):
        assert actual[f"linear{bands}.{statistic}"] == pytest.approx(values, abs=2e-3), statistic


@pytest.mark.parametrize("count", [21, 40])
def test_mfcc_matches_librosa(count, librosa):
    samples = np.convolve(make_noise(2), [1, 0.8, 0.3], "same") * (1.2 + np.sin(TIME))
    mel = librosa.filters.mel(sr=SAMPLE_RATE, n_fft=400, n_mels=40, htk=True, norm=None)
    level = librosa.power_to_db(
        mel @ compute_reference_power(librosa, samples), amin=1e-20, top_db=None
    )
    mfcc = librosa.feature.mfcc(S=level, n_mfcc=count) / np.sqrt(40)
    actual = compute_features(
        samples, [name for name in PUBLISHED_REPRESENTATIONS if name.startswith(f"mfcc{count}")]
    )
    assert actual[f"mfcc{count}.mean_db"] == pytest.approx(mfcc.mean(1), abs=1e-3)
    assert actual[f"mfcc{count}.deviation_db"] == pytest.approx(mfcc.std(1), abs=1e-3)
    linear = 10 * np.log10(np.mean(10 ** (mfcc / 10), 1))
    assert actual[f"mfcc{count}.mean_linear"] == pytest.approx(linear, abs=1e-3)


@pytest.mark.parametrize(("base", "band"), [("bark21", 8), ("bark42", 16), ("linear21", 2)])
def test_tone_has_max_level_and_low_entropy_in_its_band(base, band):
    actual = compute_features(np.sin(2 * np.pi * 1000 * TIME) + make_noise(3) / 100)
    assert actual[f"{base}.mean_db"].argmax() == band
    assert actual[f"{base}.mean_db"][band] == pytest.approx(-3.01, abs=0.2)
    assert actual[f"{base}.mean_entropy"][band] < 0.5 < actual[f"{base}.mean_entropy"][-3]


@pytest.mark.parametrize(("modulation_hz", "octave"), [(0.7, 0), (3, 2), (5, 3)])
def test_modulation_spectrum_gives_rate_and_depth(modulation_hz, octave):
    samples = (
        (1 + 0.5 * np.sin(2 * np.pi * modulation_hz * TIME)) * np.sin(2 * np.pi * 1000 * TIME) / 10
    )
    octaves = compute_features(samples)["bark21.modulation"].reshape(6, 21)[:, 8]
    assert octaves[octave] == pytest.approx(10 * np.log10(0.5**2 / 2), abs=0.1)
    assert np.delete(octaves, octave).max() < -40


@pytest.mark.parametrize(("seconds", "times"), [(5, [0]), (70, [0]), (90, [0, 60])])
def test_short_final_minute_is_dropped_unless_it_is_the_only_one(seconds, times):
    (table,) = compute_minute_tables([make_noise(4, seconds)], ["bark21.mean_db"]).values()
    assert table.times.tolist() == times


def test_default_features_transform_each_window_once(monkeypatch):
    window_counts, rfft = [], np.fft.rfft

    def count_windows(windows, **options):
        window_counts.append(len(windows))
        return rfft(windows, **options)

    monkeypatch.setattr(np.fft, "rfft", count_windows)
    compute_features(make_noise(5), ["bark21.mean_db", "bark21.mean_entropy", "bark21.quiet_db"])
    assert sum(window_counts) == 2000


@pytest.mark.parametrize("other_name", ["bark21.mean_db", "mfcc21.mean_db"])
@pytest.mark.parametrize("silent_seconds", [0, 10])
def test_quiet_level_matches_framer_and_excludes_digital_silence(other_name, silent_seconds):
    framer, samples = Framer(), make_noise(6) * (1.2 + np.sin(TIME))
    framer.push(samples)
    padded = np.pad(samples, (silent_seconds * SAMPLE_RATE, 0))
    actual = compute_features(padded, ["bark21.quiet_db", other_name])
    assert actual["bark21.quiet_db"] == pytest.approx(framer.flush()[0]["quiet_db"], abs=1e-4)
