"""Hold out a third of the clips and of the participants from tuning.

python bench/accuracy/split.py DATA OUT

Creates OUT/{tuning,held-out}/{clips,lives}, with symbolic links into DATA/{clips,lives}.
"""

import argparse
import csv
from pathlib import Path

# Every third of the eleven participants who have a scorable run.
HELD_OUT_PARTICIPANTS = ("0A986513", "40E170A7", "99B204C0", "CF722AA9")


def split_clips(clip_directory: Path, output_directory: Path) -> None:
    with (clip_directory / "manifest.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    groups = [(row["kind"], row["class"], row["group"]) for row in rows]
    held_out = sorted(set(groups))[1::3]
    for subset in ("tuning", "held-out"):
        directory = output_directory / subset / "clips"
        directory.mkdir(parents=True)
        with (directory / "manifest.tsv").open("w", encoding="utf-8") as file:
            manifest = csv.DictWriter(file, list(rows[0]), delimiter="\t")
            manifest.writeheader()
            for row, group in zip(rows, groups, strict=True):
                if (group in held_out) == (subset == "held-out"):
                    manifest.writerow(row)
                    (directory / f"{row['id']}.opus").symlink_to(
                        clip_directory / f"{row['id']}.opus"
                    )


def split_lives(lives_directory: Path, output_directory: Path) -> None:
    for path in lives_directory.glob("*.csv.gz"):
        directory = (
            output_directory
            / ("held-out" if path.name.startswith(HELD_OUT_PARTICIPANTS) else "tuning")
            / "lives"
        )
        directory.mkdir(exist_ok=True)
        (directory / path.name).symlink_to(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    split_clips(args.data.resolve() / "clips", args.out)
    split_lives(args.data.resolve() / "lives", args.out)
