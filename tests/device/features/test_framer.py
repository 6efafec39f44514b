import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roomtone_device.features.frame import (
    SAMPLE_RATE,
    STATISTICS,
    TRACK_FLOOR_DB,
    Frame,
    validate_features,
)
from roomtone_device.features.framer import Framer, compute_frame, compute_level_frame


def make_modulated_noise(seconds):
    """Return amplitude-modulated coloured noise with a tone and a DC offset."""
    time = np.arange(int(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    noise = np.convolve(np.random.default_rng(0).normal(size=len(time)), [1, 0.7, 0.2], "same")
    envelope = 10 ** (np.sin(2.1 * time) - 2.5)
    return (noise * envelope + 0.003 * np.sin(2 * np.pi * 1000 * time) + 0.05).astype(np.float32)


def compute_reference_features(samples):
    """Evaluate the equations of Ellis & Lee (2004) per window and band, in float64."""
    x = samples.astype(np.float64)
    x = np.concatenate([x, x[-2:-242:-1]]) - x.mean()
    hann = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(400) / 400)
    bark = 6 * np.arcsinh(np.arange(201) * 40 / 600)
    filters = []
    for centre in np.linspace(0, bark[-1], 21):
        weights = 10 ** np.minimum(0, np.minimum(bark - centre + 0.5, 2.5 * (centre + 0.5 - bark)))
        filters.append((weights >= 1e-4, weights[weights >= 1e-4]))

    def compute_entropy(parts):
        return -np.sum(parts / parts.sum() * np.log(parts / parts.sum()))

    energy, entropy = np.empty((2, len(samples) // 160, 21))
    for n in range(len(energy)):
        power = np.abs(np.fft.rfft(x[160 * n :][:400] * hann)) ** 2 * 2 / 400 / np.sum(hann**2)
        for j, (bins, weights) in enumerate(filters):
            energy[n, j] = np.sum(weights * power[bins])
            entropy[n, j] = compute_entropy(weights * power[bins]) / compute_entropy(weights)
    level = 10 * np.log10(energy)
    blocks = sorted(np.arange(600).reshape(-1, 10), key=lambda block: level[block].mean())
    quiet_indices = np.concatenate(blocks[: len(blocks) // 5])
    statistics = {
        "mean_linear": 10 * np.log10(energy.mean(0)),
        "deviation_linear": 10 * np.log10(energy.std(0)),
        "relative_deviation_linear": energy.std(0) / energy.mean(0),
        "mean_db": level.mean(0),
        "deviation_db": level.std(0),
        "mean_entropy": entropy.mean(0),
        "relative_deviation_entropy": entropy.std(0) / entropy.mean(0),
        "quiet_db": level[quiet_indices].mean(0),
        "quiet_entropy": entropy[quiet_indices].mean(0),
    }
    return statistics, level[:600].reshape(-1, 100, 21).mean(1)


@pytest.mark.parametrize("extra_sample_count", [0, 100, 300])
def test_features_match_reference_implementation(extra_sample_count):
    """A batch of spectra is 6 s long, and its last window needs 240 more samples."""
    samples = make_modulated_noise(7)[: 6 * SAMPLE_RATE + extra_sample_count]
    frame = compute_frame(samples)
    statistics, track = compute_reference_features(samples)
    for name in STATISTICS:
        np.testing.assert_allclose(frame[name], statistics[name], atol=1e-3, err_msg=name)
    np.testing.assert_allclose(frame.track / 2 + TRACK_FLOOR_DB, track, atol=0.251)


SAMPLES = make_modulated_noise(75)


@pytest.mark.parametrize("seconds", [0.1, 13.37, 60])
def test_level_frame_equals_the_full_frame_where_the_detector_reads_it(seconds):
    samples = SAMPLES[: int(seconds * SAMPLE_RATE)]
    expected, actual = compute_frame(samples, 5), compute_level_frame(samples, 5)
    assert (actual.start, actual.seconds) == (expected.start, expected.seconds)
    assert np.array_equal(actual["quiet_db"], expected["quiet_db"])
    assert np.array_equal(actual.track, expected.track)


def compute_packed_frames(blocks):
    framer = Framer(start=100)
    frames = [frame for block in blocks for frame in framer.push(block)] + framer.flush()
    return [(frame.start, frame.seconds, frame.pack()) for frame in frames]


@settings(max_examples=15)
@given(st.lists(st.integers(0, len(SAMPLES)), max_size=6))
def test_frames_are_independent_of_block_sizes(split_indices):
    frames = compute_packed_frames(np.split(SAMPLES, sorted(split_indices)))
    assert [frame[:2] for frame in frames] == [(100, 60), (160, 15)]
    assert frames == compute_packed_frames([SAMPLES])


@pytest.mark.parametrize("seconds", [0.1, 1.5, 60])
@pytest.mark.parametrize("value", [0, 1])
def test_constant_signal_gives_valid_features(seconds, value):
    frame = compute_frame(np.full(int(seconds * SAMPLE_RATE), value, np.float32))
    assert np.isfinite(frame.statistics).all()
    validate_features(seconds, frame.pack())


def test_pack_round_trips_within_2016_bytes():
    frame = compute_frame(SAMPLES[: 60 * SAMPLE_RATE])
    unpacked = Frame.unpack(0, 60, frame.pack())
    assert len(frame.pack()) <= 2016
    assert np.array_equal(unpacked.statistics, frame.statistics)
    assert np.array_equal(unpacked.track, frame.track)


@pytest.mark.parametrize("samples", [np.zeros(100, np.int16), np.zeros((100, 2))])
def test_integer_and_stereo_samples_are_rejected(samples):
    with pytest.raises(ValueError, match="one channel of floats"):
        Framer().push(samples)
