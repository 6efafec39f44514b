import pytest


@pytest.fixture
def librosa():
    return pytest.importorskip("librosa", reason="needs the `peers` group")
