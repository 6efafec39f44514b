"""The speed benchmark. Run `python -m bench.speed [PART]...` in the repository root.

Each part is a module whose `run_benchmark(scratch_directory)` yields (label, result) pairs.
"""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

PARTS = ("files", "footprint", "queries", "questions", "fleet", "web", "database")

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"Unknown part: {', '.join(unknown)}. Choose from {', '.join(PARTS)}.")
    with tempfile.TemporaryDirectory(prefix="roomtone-bench-") as directory:
        scratch_directory = Path(directory)
        (scratch_directory / "config.toml").touch()
        os.environ["ROOMTONE_CONFIG"] = str(scratch_directory / "config.toml")
        os.environ["ROOMTONE_DATA"] = str(scratch_directory / "data")
        for part in sys.argv[1:] or PARTS:
            print(f"\n{part}")
            for label, result in import_module(f"bench.speed.{part}").run_benchmark(
                scratch_directory
            ):
                print(f"  {label:52} {result}", flush=True)
