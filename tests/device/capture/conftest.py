import pytest

from tests.support.sound_card import SoundCard, compile_plugin


@pytest.fixture(scope="session")
def plugin_path(tmp_path_factory):
    return compile_plugin(tmp_path_factory.mktemp("sound_card"))


@pytest.fixture
def sound_card(plugin_path, tmp_path, monkeypatch):
    """Give every process that the test starts a sound card, which the test must configure."""
    sound_card = SoundCard(tmp_path, plugin_path)
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(sound_card.config_path))
    return sound_card
