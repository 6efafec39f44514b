"""Train the speech detector, and write its weights into the device package.

python bench/speech/train.py TUNING_CLIPS VOICES

TUNING_CLIPS comes from bench/accuracy/split.py. Every third speaker of VOICES is held out.
"""

import argparse
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from mixtures import Corpus, load_corpus, mix_minute
from scipy.special import expit

from roomtone_device.features import speech
from roomtone_device.features.frame import BAND_COUNT
from roomtone_device.features.framer import compute_band_features
from roomtone_device.features.spectrum import Float32Array
from roomtone_device.features.speech import DILATIONS, PATCH_VALUES, PATCH_WINDOWS, Weights

# Inputs are standardised for training. `fold_standardisation` moves that into the weights.
LEVEL_SCALE, FLOOR_SCALE, FLOOR_MEAN, ENTROPY_SCALE, ENTROPY_MEAN = 0.1, 0.04, -60, 5, 0.8
EXCERPT_BLOCKS = 150
EXCERPTS_PER_STEP = 12
LEARNING_RATE, WEIGHT_DECAY = 4e-3, 0.05


class Example(NamedTuple):
    level: Float32Array
    entropy: Float32Array
    floor: Float32Array
    labels: Float32Array


def create_example(corpus: Corpus, rng: np.random.Generator) -> Example:
    samples, is_spoken = mix_minute(corpus, rng)
    bands = compute_band_features(samples)
    return Example(
        (bands.level - bands.quiet_level) * LEVEL_SCALE,
        (bands.entropy - ENTROPY_MEAN) * ENTROPY_SCALE,
        bands.quiet_level,
        is_spoken.reshape(len(bands.block_level), -1).mean(1, dtype=np.float32),
    )


def draw_excerpt(example: Example, rng: np.random.Generator) -> Example:
    """Cut `example` at a random window, and give it a random gain and frequency response."""
    start = rng.integers(len(example.level) - 10 * EXCERPT_BLOCKS - 5)
    windows, first_block = slice(start, start + 10 * EXCERPT_BLOCKS), round(start / 10)
    gain_db = rng.normal(-3, 9) + np.cumsum(rng.normal(0, 1, BAND_COUNT))
    return Example(
        example.level[windows].reshape(-1, PATCH_VALUES),
        example.entropy[windows].reshape(-1, PATCH_VALUES),
        ((example.floor + gain_db - FLOOR_MEAN) * FLOOR_SCALE).astype(np.float32),
        example.labels[first_block : first_block + EXCERPT_BLOCKS],
    )


def accumulate_gradient(weights: Weights, excerpt: Example, gradient: Weights) -> float:
    """Add the gradient of the cross-entropy on `excerpt` to `gradient`. Return the error rate."""
    patches = excerpt.level @ weights.level + excerpt.entropy @ weights.entropy
    patches += excerpt.floor @ weights.floor + weights.patch_bias
    hidden, layers = np.maximum(patches, 0).reshape(-1, speech.CHANNELS), []
    for dilation, kernel, bias in zip(DILATIONS, weights.kernels, weights.biases, strict=True):
        update = np.maximum(speech.convolve_blocks(hidden, kernel, dilation) + bias, 0)
        layers.append((hidden, update > 0))
        hidden = hidden + update
    error = expit(hidden @ weights.output + weights.output_bias) - excerpt.labels

    gradient.output[:] += error @ hidden
    gradient.output_bias[:] += error.sum()
    delta = np.outer(error, weights.output)
    for index, (inputs, is_active) in reversed(list(enumerate(layers))):
        dilation, update_delta = DILATIONS[index], delta * is_active
        gradient.biases[index] += update_delta.sum(0)
        gradient.kernels[index, 0] += inputs[:-dilation].T @ update_delta[dilation:]
        gradient.kernels[index, 1] += inputs.T @ update_delta
        gradient.kernels[index, 2] += inputs[dilation:].T @ update_delta[:-dilation]
        delta += speech.convolve_blocks(update_delta, weights.kernels[index, ::-1].mT, dilation)
    delta = delta.reshape(patches.shape) * (patches > 0)
    gradient.level[:] += excerpt.level.T @ delta
    gradient.entropy[:] += excerpt.entropy.T @ delta
    gradient.floor[:] += np.outer(excerpt.floor, delta.sum(0))
    gradient.patch_bias[:] += delta.sum(0)
    return float(np.mean(np.abs(error) > 0.5))


def train_weights(
    examples: list[Example], step_count: int, rng: np.random.Generator
) -> Float32Array:
    """Return the flat weight vector after `step_count` steps of AdamW with a cosine schedule."""
    vector = 0.05 * rng.standard_normal(sum(map(math.prod, speech.WEIGHT_SHAPES)), np.float32)
    gradient, mean, variance = np.zeros((3, len(vector)), np.float32)
    weights, gradient_views = speech.split_weights(vector), speech.split_weights(gradient)
    error_rates = []
    for step in range(1, step_count + 1):
        gradient[:] = 0
        for index in rng.integers(len(examples), size=EXCERPTS_PER_STEP):
            excerpt = draw_excerpt(examples[index], rng)
            error_rates.append(accumulate_gradient(weights, excerpt, gradient_views))
        mean += 0.1 * (gradient - mean)
        variance += 0.01 * (gradient**2 - variance)
        rate = LEARNING_RATE * min(step / 200, (1 + math.cos(math.pi * step / step_count)) / 2)
        vector -= rate * (mean / (np.sqrt(variance) + 1e-6) + WEIGHT_DECAY * vector)
        if step % 2000 == 0:
            print(f"step {step}: {np.mean(error_rates):.2%} of blocks wrong", flush=True)
            error_rates.clear()
    return vector


def fold_standardisation(weights: Weights) -> None:
    """Change `weights` in place, so that they apply to the framer's unscaled values."""
    weights.level[:] *= LEVEL_SCALE
    weights.entropy[:] *= ENTROPY_SCALE
    weights.floor[:] *= FLOOR_SCALE
    weights.patch_bias[:] -= ENTROPY_MEAN * weights.entropy.sum(0)
    weights.patch_bias[:] -= FLOOR_MEAN * weights.floor.sum(0)
    weights.floor[:] -= weights.level.reshape(PATCH_WINDOWS, BAND_COUNT, -1).sum(0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clips", type=Path)
    parser.add_argument("voices", type=Path)
    parser.add_argument("--minutes", type=int, default=1500)
    parser.add_argument("--steps", type=int, default=16_000)
    args = parser.parse_args()
    rng, corpus = np.random.default_rng(0), load_corpus(args.clips, args.voices)
    examples = [create_example(corpus, rng) for _ in range(args.minutes)]
    vector = train_weights(examples, args.steps, rng)
    fold_standardisation(speech.split_weights(vector))
    vector.astype("<f4").tofile(Path(speech.__file__).with_name(speech.WEIGHTS_FILE_NAME))


if __name__ == "__main__":
    main()
