import numpy as np
import pytest
import scipy.linalg
import scipy.signal

from roomtone.papers.auditory import FEATURE_SETS, compute_auditory_tables
from roomtone.papers.gammatone import compute_center_frequencies

SAMPLE_RATE = 16_000

TIME = np.arange(SAMPLE_RATE) / SAMPLE_RATE

NOISE = np.random.default_rng(0).normal(0, 0.1, 2 * SAMPLE_RATE)


def compute_features(samples, *names):
    tables = compute_auditory_tables([samples.astype(np.float32)], names or FEATURE_SETS)
    return {name: table.values for name, table in tables.items()}


@pytest.mark.parametrize("channel", [6, 12, 16])
def test_tone_gives_its_frequency_period_phase_and_envelope(channel):
    frequency_hz = compute_center_frequencies(24)[channel]
    actual = compute_features(0.3 * np.sin(2 * np.pi * frequency_hz * TIME))
    steady_state = {name: values[10:, channel] for name, values in actual.items()}
    assert steady_state["gtfmn"] == pytest.approx(frequency_hz, rel=1e-3)
    assert steady_state["gtfsd"].max() < 1
    assert steady_state["gtaci"] == pytest.approx(1000 / frequency_hz, rel=0.01)
    assert steady_state["gtemx"] == pytest.approx(0.3, rel=1e-3)
    assert set(actual["gtemx"][10:].argmax(1)) == {channel}
    # The phase is uniformly distributed over ±π.
    assert steady_state["gtpmn"] == pytest.approx(0, abs=0.1)
    assert steady_state["gtpsd"] == pytest.approx(np.pi / np.sqrt(3), abs=0.05)
    assert steady_state["gtpmx"] == pytest.approx(np.pi, abs=0.1)


def test_vibrato_gives_its_frequency_deviation():
    frequency_hz, vibrato_hz, deviation_hz = (
        compute_center_frequencies(24)[20],
        100 / 3,
        20,
    )  # One cycle per frame.
    phase = 2 * np.pi * frequency_hz * TIME + deviation_hz / vibrato_hz * np.sin(
        2 * np.pi * vibrato_hz * TIME
    )
    actual = compute_features(np.sin(phase), "gtfsd")["gtfsd"][10:, 20]
    assert actual == pytest.approx(deviation_hz / np.sqrt(2), rel=0.03)


def test_tone_peaks_in_its_bark_band_at_its_level():
    bands = compute_features(np.sin(2 * np.pi * 1000 * TIME), "bfb")["bfb"].mean(0)
    assert bands.argmax() == round(23 * np.arcsinh(1000 / 600) / np.arcsinh(8000 / 600))
    assert bands.max() == pytest.approx(-3.01, abs=0.1)


def test_mfcc_and_lfcc_match_librosa(librosa):
    spectrum = librosa.stft(NOISE, n_fft=480, hop_length=240, window="hamming", center=False)
    power = 2 * np.abs(spectrum) ** 2 / (480 * np.sum(scipy.signal.get_window("hamming", 480) ** 2))
    peaks = np.linspace(0, 240, 42)[1:-1, None]
    banks = {
        "mfcc": librosa.filters.mel(sr=SAMPLE_RATE, n_fft=480, n_mels=40, htk=True, norm=None),
        "lfcc": np.maximum(0, 1 - np.abs(np.arange(241) - peaks) * 41 / 240),
    }
    for name, bank in banks.items():
        expected = librosa.feature.mfcc(S=10 * np.log10(bank @ power), n_mfcc=24).T / np.sqrt(40)
        assert compute_features(NOISE, name)[name] == pytest.approx(expected, abs=1e-3)


def test_lpc_recovers_known_filter_and_matches_scipy(librosa):
    samples = scipy.signal.lfilter([1], [1, -1.2, 0.5], NOISE)
    actual = compute_features(samples, "lpc")["lpc"]
    assert actual.mean(0) == pytest.approx([1.2, -0.5, *[0] * 22], abs=0.05)
    frame = samples[:480] * scipy.signal.get_window("hamming", 480)
    lags = librosa.autocorrelate(frame, max_size=25)
    assert actual[0] == pytest.approx(scipy.linalg.solve_toeplitz(lags[:-1], lags[1:]), abs=1e-4)


def test_gfcc_is_dct_of_cube_root_envelopes(librosa):
    loudness = scipy.fft.idct(compute_features(NOISE, "gfcc")["gfcc"] * np.sqrt(24), norm="ortho")
    taps, _ = scipy.signal.gammatone(
        compute_center_frequencies(24)[12], "fir", numtaps=1000, fs=SAMPLE_RATE
    )
    envelope = np.abs(scipy.signal.hilbert(scipy.signal.lfilter(taps, 1, NOISE)))
    expected = np.cbrt(librosa.util.frame(envelope, frame_length=480, hop_length=240).mean(0))
    assert loudness[5:-5, 12] == pytest.approx(expected[5:-5], rel=2e-3)


def test_silence_is_finite_and_partial_frame_gives_no_table():
    assert all(
        np.isfinite(values).all() for values in compute_features(np.zeros(SAMPLE_RATE)).values()
    )
    assert compute_features(np.zeros(479)) == {}


def test_features_are_continuous_across_chunks():
    samples = np.tile(NOISE[: 100 * 240], 21).astype(np.float32)
    (table,) = compute_auditory_tables(np.array_split(samples, 97), ["gtemx"]).values()
    assert len(table.times) == 2099
    assert table.values[1950:2050] == pytest.approx(table.values[50:150], rel=1e-4)


def test_cochleagram_gives_power_of_sine_in_its_channel():
    center_hz = compute_center_frequencies(24)[12]
    sine = 0.1 * np.sin(2 * np.pi * center_hz * np.arange(16_000) / 16_000)
    levels = compute_auditory_tables([sine], ["cochleagram"])["cochleagram"].values[30]
    assert levels.argmax() == 12
    assert levels[12] == pytest.approx(10 * np.log10(0.1**2 / 2), abs=0.2)


@pytest.mark.parametrize("gain", [1, 0.01])
def test_correlogram_peaks_at_period_of_missing_fundamental(gain):
    phases = 2 * np.pi * 125 * np.outer(np.arange(3, 30), np.arange(16_000)) / 16_000
    samples = gain * np.cos(phases).mean(0)
    row = compute_auditory_tables([samples], ["correlogram"])["correlogram"].values[30]
    edges_ms = np.geomspace(1, 12.5, 25)
    assert edges_ms[row.argmax()] <= 8 < edges_ms[row.argmax() + 1]
