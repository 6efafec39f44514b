"""Imports the scripts of the external benchmark, which rebuild frames from public data sets."""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType


def load_benchmark(directory: Path, name: str = "lives") -> ModuleType:
    sys.path.append(str(directory))
    spec = importlib.util.spec_from_file_location(f"external_{name}", directory / f"{name}.py")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
