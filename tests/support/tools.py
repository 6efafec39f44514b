"""Handling of missing system tools: a skip on a developer's machine, a failure in CI."""

import os
import shutil

import pytest


def skip_or_fail(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require_tool(name):
    """Return the path of the executable `name`, searching the sbin directories too."""
    search_path = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])
    return shutil.which(name, path=search_path) or skip_or_fail(f"{name} is not installed")
