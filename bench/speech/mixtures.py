"""Random labelled minutes of speech over recordings of places, for training the speech detector."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.signal import lfilter, oaconvolve, resample_poly

from roomtone_device.audio.reader import read_samples
from roomtone_device.features.frame import FRAME_SAMPLES, SAMPLE_RATE
from roomtone_device.features.spectrum import Float32Array

# Resampling by these ratios, over 10, shifts pitch and formants, which imitates other sources.
_SPEED_NUMERATORS = (8, 9, 10, 11, 12)


@dataclass(frozen=True)
class Corpus:
    places: list[Float32Array]
    music: list[Float32Array]
    events: list[Float32Array]
    wideband_voices: list[Float32Array]
    telephone_voices: list[Float32Array]


def read_all_samples(path: Path) -> Float32Array:
    return np.concatenate(list(read_samples(path)))


def list_clips(clip_directory: Path, *kinds: str) -> list[Path]:
    with (clip_directory / "manifest.tsv").open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return [clip_directory / f"{row['id']}.opus" for row in rows if row["kind"] in kinds]


def list_voices(voice_directory: Path, *, is_held_out: bool) -> list[Path]:
    """Return every third speaker if `is_held_out`, and otherwise the rest."""
    paths = sorted(voice_directory.glob("*.opus"))
    return [path for index, path in enumerate(paths) if (index % 3 == 1) == is_held_out]


def load_corpus(clip_directory: Path, voice_directory: Path) -> Corpus:
    def load_variants(paths: list[Path]) -> list[Float32Array]:
        clips = [samples / samples.std() for samples in map(read_all_samples, paths)]
        return [resample_poly(clip, up, 10) for clip in clips for up in _SPEED_NUMERATORS]

    kinds = "place", "music", "event", "speech"
    return Corpus(
        *(load_variants(list_clips(clip_directory, kind)) for kind in kinds),
        load_variants(list_voices(voice_directory, is_held_out=False)),
    )


def mix_minute(corpus: Corpus, rng: np.random.Generator) -> tuple[Float32Array, np.ndarray]:
    """Return a minute of samples, and for each sample whether it lies in a spoken turn."""

    def draw_excerpt(clips: list[Float32Array], count: int, level_db: float) -> Float32Array:
        clip = clips[rng.integers(len(clips))]
        excerpt = np.resize(np.roll(clip, -rng.integers(len(clip))), count)
        return _tilt_spectrum(excerpt, rng) * np.float32(10 ** (level_db / 20))

    def draw_span(min_seconds: float, max_seconds: float, start: int | None = None) -> slice:
        start = int(rng.integers(FRAME_SAMPLES - SAMPLE_RATE)) if start is None else start
        count = int(rng.uniform(min_seconds, max_seconds) * SAMPLE_RATE)
        return slice(start, min(start + count, FRAME_SAMPLES))

    place_db = rng.uniform(-56, -28)
    mix = draw_excerpt(corpus.places, FRAME_SAMPLES, place_db)
    for clips, mean_count, durations, gains_db in (
        (corpus.places, 0.5, (5, 60), (-10, 10)),
        (corpus.music, 0.3, (10, 60), (-6, 15)),
        (corpus.events, 3, (0.3, 4), (0, 22)),
    ):
        for _ in range(rng.poisson(mean_count)):
            span = draw_span(*durations)
            mix[span] += draw_excerpt(clips, len(mix[span]), place_db + rng.uniform(*gains_db))
    if rng.random() < 0.3:
        span = draw_span(3, 60)
        mix[span] += _synthesize_rustle(len(mix[span]), rng)

    is_spoken = np.zeros(FRAME_SAMPLES, bool)
    pause_seconds = rng.choice([1, 3, 12, 1000], p=[0.15, 0.25, 0.3, 0.3])
    start = max(0, int((rng.exponential(pause_seconds) - 2) * SAMPLE_RATE))
    while start < FRAME_SAMPLES - SAMPLE_RATE // 2:
        span = draw_span(0.7, 10, start)
        voices = corpus.wideband_voices if rng.random() < 0.65 else corpus.telephone_voices
        level_db = max(rng.uniform(-42, -22), place_db - rng.uniform(0, 9))
        turn = draw_excerpt(voices, len(mix[span]), level_db)
        mix[span] += (
            add_reverberation(turn, rng.uniform(-18, -3), rng) if rng.random() < 0.3 else turn
        )
        is_spoken[span] = True
        start = span.stop + int(rng.exponential(pause_seconds) * SAMPLE_RATE)

    if rng.random() < 0.08:  # A recorder that samples at 8 kHz.
        mix = resample_poly(resample_poly(mix, 1, 2), 2, 1)
    hiss_gain = np.float32(10 ** (rng.uniform(-90, -62) / 20))
    return mix + hiss_gain * rng.standard_normal(FRAME_SAMPLES, np.float32), is_spoken


def add_reverberation(
    samples: Float32Array, level_db: float, rng: np.random.Generator
) -> Float32Array:
    """Add an exponentially decaying tail with `level_db` relative to the direct signal."""
    count = int(rng.uniform(0.2, 0.7) * SAMPLE_RATE)
    response = rng.standard_normal(count) * np.logspace(0, -3, count)
    response *= 10 ** (level_db / 20) / np.linalg.norm(response)
    response[0] = 1
    return oaconvolve(samples, response.astype(np.float32))[: len(samples)]


def _apply_low_pass(samples: Float32Array, hertz: float) -> Float32Array:
    pole = np.exp(-2 * np.pi * hertz / SAMPLE_RATE)
    return lfilter(np.float32([1 - pole]), np.float32([1, -pole]), samples)


def _tilt_spectrum(samples: Float32Array, rng: np.random.Generator) -> Float32Array:
    low = _apply_low_pass(samples, rng.uniform(150, 1500))
    low_gain, high_gain = np.float32(10 ** (rng.normal(0, 3, 2) / 20))
    return low_gain * low + high_gain * (samples - low)


def _synthesize_rustle(count: int, rng: np.random.Generator) -> Float32Array:
    """Return noise that pulses at a walking pace, as clothing does against a microphone."""
    noise = _apply_low_pass(rng.standard_normal(count, np.float32), rng.uniform(200, 3000))
    phase = np.arange(count, dtype=np.float32) * np.float32(rng.uniform(4, 8) / SAMPLE_RATE)
    envelope = np.abs(np.sin(phase)) ** np.float32(rng.uniform(3, 14))
    return noise / noise.std() * envelope * np.float32(10 ** (rng.uniform(-48, -28) / 20))
