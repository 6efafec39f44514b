"""The comparison implementation: librosa MFCCs, then ruptures on their per-minute means.

python -m bench.speed.peer RECORDING
"""

import sys

import librosa
import numpy as np
import ruptures

SAMPLE_RATE, WINDOW_SAMPLES, HOP_SAMPLES = 16_000, 400, 160
WINDOWS_PER_MINUTE = 60 * SAMPLE_RATE // HOP_SAMPLES


def detect_boundaries(path: str) -> list[int]:
    """Return the boundaries in minutes from the start."""
    samples = librosa.load(path, sr=SAMPLE_RATE)[0]
    cepstra = librosa.feature.mfcc(
        y=samples,
        sr=SAMPLE_RATE,
        n_fft=WINDOW_SAMPLES,
        hop_length=HOP_SAMPLES,
        n_mels=40,
        n_mfcc=13,
    )
    starts = range(0, cepstra.shape[1] - WINDOWS_PER_MINUTE + 1, WINDOWS_PER_MINUTE)
    means = np.array(
        [cepstra[:, start : start + WINDOWS_PER_MINUTE].mean(1) for start in starts], float
    )
    z_scores = (means - means.mean(0)) / means.std(0)
    *changes, _ = ruptures.KernelCPD("rbf", min_size=3).fit_predict(z_scores, pen=2)
    return [int(change) for change in changes]


if __name__ == "__main__":
    print(detect_boundaries(sys.argv[1]))
