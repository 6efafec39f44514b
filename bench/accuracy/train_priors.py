"""Print the trained values of roomtone/detection/priors.py, from labelled days.

python bench/accuracy/train_priors.py DAYS...
"""

import argparse
from pathlib import Path

import numpy as np
from labelled_days import read_days

from roomtone.detection.priors import DCT_BASIS

MARGIN_SECONDS = 10  # Excluded at each end of a visit, where two places overlap.

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directories", type=Path, nargs="+")
    residuals = []
    for frames, visits in read_days(parser.parse_args().directories):
        for visit in visits:
            rows = [
                (frame["quiet_db"] @ DCT_BASIS, frame["quiet_entropy"])
                for frame in frames
                if visit.start + MARGIN_SECONDS
                < frame.start
                < visit.end - MARGIN_SECONDS - frame.seconds
            ]
            if len(rows) > 3:
                residuals.append(rows - np.mean(rows, axis=0))
    dct_variance, entropy_variance = np.square(np.concatenate(residuals)).mean(0)
    print("_TRAINED_DEVIATION_DB =", ", ".join(f"{value:.2f}" for value in np.sqrt(dct_variance)))
    print(f"ENTROPY_DEVIATION = {np.sqrt(entropy_variance.mean()):.3f}")
