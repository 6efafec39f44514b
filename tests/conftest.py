import os
import tarfile
import time
from contextlib import closing
from ctypes.util import find_library

import pytest
from hypothesis import settings

from roomtone_device.system import clock
from tests.support.microphone import VirtualMicrophone
from tests.support.paths import FIXTURE_DIRECTORY, REPOSITORY_ROOT
from tests.support.recorders import FakeClock
from tests.support.tools import skip_or_fail

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=100
)
settings.load_profile("seeded")

REAL_DATA_DIRECTORY = REPOSITORY_ROOT.parent / "shared"


def pytest_addoption(parser):
    parser.addoption(
        "--kills", type=int, default=25, help="The number of SIGKILLs in test_faults.py."
    )


@pytest.fixture(autouse=True)
def data(tmp_path, config, monkeypatch):
    """Isolate the test with its own data directory, an empty config file and TZ=UTC."""
    config.touch()
    monkeypatch.setenv("ROOMTONE_CONFIG", str(config))
    monkeypatch.setenv("ROOMTONE_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("TZ", "UTC")
    time.tzset()
    os.umask(0o022)  # DataDirectory.create() in an earlier test changes the process-wide umask.
    return tmp_path / "data"


@pytest.fixture
def config(tmp_path):
    """Return the path of the test's config file."""
    return tmp_path / "roomtone.toml"


def extract_fixture(name, data_path):
    """Fill `data_path` with an archive that tests/fixtures/README.md describes."""
    with tarfile.open(FIXTURE_DIRECTORY / name / "data.tar.xz") as archive:
        archive.extractall(data_path)
    return data_path


@pytest.fixture
def format_1_data(data):
    return extract_fixture("format_1", data)


@pytest.fixture
def format_2_data(data):
    return extract_fixture("format_2", data)


@pytest.fixture(scope="session")
def shared():
    if not REAL_DATA_DIRECTORY.is_dir():
        pytest.skip("the real recordings, which are not in the repository, are absent")
    return REAL_DATA_DIRECTORY


@pytest.fixture
def fake_clock(monkeypatch):
    fake_clock = FakeClock()
    monkeypatch.setattr(clock, "get_boot_id", lambda: fake_clock.boot_id)
    monkeypatch.setattr(clock, "get_boot_time", lambda: fake_clock.boot_time)
    monkeypatch.setattr(clock, "get_uptime", lambda: fake_clock.uptime)
    monkeypatch.setattr(clock, "is_synchronised", lambda: fake_clock.is_synchronised)
    monkeypatch.setattr(clock, "matches_hardware_clock", lambda: fake_clock.has_hardware_clock)
    return fake_clock


@pytest.fixture
def microphone(tmp_path, monkeypatch):
    """Make a virtual microphone the default input of every process that the test starts."""
    if not find_library("portaudio"):
        skip_or_fail("PortAudio is not installed: apt install libportaudio2")
    with closing(VirtualMicrophone(tmp_path)) as virtual_microphone:
        for name, value in virtual_microphone.environment.items():
            monkeypatch.setenv(name, value)
        yield virtual_microphone
