"""Speech detection: a small convolutional network over the framer's band levels and entropies.

`bench/speech/train.py` makes the weights, and docs/conversations.md gives the accuracy.
"""

import math
from functools import cache
from typing import NamedTuple
lazy from pkgutil import get_data

import numpy as np

from roomtone_device.features.frame import BAND_COUNT
from roomtone_device.features.spectrum import Float32Array

WEIGHTS_FILE_NAME = "speech_weights.bin"  # Little-endian float32, in the order of `Weights`.
BLOCKS_PER_SECOND = 10
PATCH_WINDOWS = 5  # The first layer reads 50 ms patches, two for each block.
PATCH_VALUES = PATCH_WINDOWS * BAND_COUNT
PATCH_CHANNELS = 16
CHANNELS = 2 * PATCH_CHANNELS
DILATIONS = (1, 2, 5, 12)  # In blocks. A score depends on 2 s of audio on each side.
_MIN_SPEECH_SCORE = 1.5  # Log-odds. Above 0, because speech is rarer in a day than in training.
# A distant voice seldom scores this high, so speech needs such a second within `_PEAK_SECONDS`.
_MIN_PEAK_SCORE, _PEAK_SECONDS = 4.5, 5


class Weights(NamedTuple):
    level: Float32Array
    entropy: Float32Array
    floor: Float32Array
    patch_bias: Float32Array
    kernels: Float32Array
    biases: Float32Array
    output: Float32Array
    output_bias: Float32Array


WEIGHT_SHAPES = (
    (PATCH_VALUES, PATCH_CHANNELS),
    (PATCH_VALUES, PATCH_CHANNELS),
    (BAND_COUNT, PATCH_CHANNELS),
    (PATCH_CHANNELS,),
    (len(DILATIONS), 3, CHANNELS, CHANNELS),
    (len(DILATIONS), CHANNELS),
    (CHANNELS,),
    (1,),
)


def split_weights(vector: Float32Array) -> Weights:
    """Return views of the flat `vector` with the shapes in `WEIGHT_SHAPES`."""
    parts = np.split(vector, np.cumsum([math.prod(shape) for shape in WEIGHT_SHAPES])[:-1])
    return Weights(*(part.reshape(shape) for part, shape in zip(parts, WEIGHT_SHAPES, strict=True)))


@cache
def load_weights() -> Weights:
    data = get_data("roomtone_device.features", WEIGHTS_FILE_NAME)
    assert data
    return split_weights(np.frombuffer(data, "<f4"))


def compute_speech_scores(
    level: Float32Array, entropy: Float32Array, floor: Float32Array
) -> Float32Array:
    """Return the log-odds of nearby speech in each whole 0.1 s block.

    `level` (dB) and `entropy` have shape (10 ms windows, bands). `floor`, shape (bands,), is the
    level of the quietest blocks.
    """
    weights = load_weights()
    window_count = len(level) - len(level) % (2 * PATCH_WINDOWS)
    patches = level[:window_count].reshape(-1, PATCH_VALUES) @ weights.level
    patches += entropy[:window_count].reshape(-1, PATCH_VALUES) @ weights.entropy
    patches += floor @ weights.floor + weights.patch_bias
    hidden = np.maximum(patches, 0).reshape(-1, CHANNELS)
    for dilation, kernel, bias in zip(DILATIONS, weights.kernels, weights.biases, strict=True):
        hidden += np.maximum(convolve_blocks(hidden, kernel, dilation) + bias, 0)
    scores: Float32Array = hidden @ weights.output + weights.output_bias
    return scores


def convolve_blocks(hidden: Float32Array, kernel: Float32Array, dilation: int) -> Float32Array:
    """Convolve `hidden`, (blocks, channels), with the three taps of `kernel` and zero padding."""
    result: Float32Array = hidden @ kernel[1]
    result[dilation:] += hidden[:-dilation] @ kernel[0]
    result[:-dilation] += hidden[dilation:] @ kernel[2]
    return result


def compute_speech_mask(scores: Float32Array) -> int:
    """Return an integer whose bit i is set if `scores` show speech in whole second i."""
    whole_seconds = scores[: len(scores) - len(scores) % BLOCKS_PER_SECOND]
    means = whole_seconds.reshape(-1, BLOCKS_PER_SECOND).mean(1)
    distances = np.arange(len(means))[:, None] - np.flatnonzero(means > _MIN_PEAK_SCORE)
    flags = (means > _MIN_SPEECH_SCORE) & (np.abs(distances) <= _PEAK_SECONDS).any(1)
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
