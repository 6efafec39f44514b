import re
import tomllib
from dataclasses import asdict

import pytest

from roomtone.common.config import Config
from roomtone.common.config_file import load_config
from roomtone.common.urls import Broker, parse_broker_url
from roomtone_device.errors import RoomtoneError
from roomtone_device.settings import DirectorySettings
from tests.support.commands import run_json, run_roomtone
from tests.support.paths import REPOSITORY_ROOT

EXAMPLE_CONFIG_PATH = REPOSITORY_ROOT / "config.toml"


def test_config_toml_documents_every_setting_with_its_default():
    text = EXAMPLE_CONFIG_PATH.read_text()
    folders_block = re.search(r"(?m)^# \[\[folders\]\]\n(?:#.*\n)+", text)[0]
    documented = tomllib.loads(text.replace(folders_block, re.sub(r"(?m)^# ", "", folders_block)))
    documented["microphone"]["quiet_hours"] = tuple(documented["microphone"]["quiet_hours"])
    assert documented == asdict(Config()) | {"folders": [asdict(DirectorySettings())]}
    assert load_config(EXAMPLE_CONFIG_PATH).microphone == Config().microphone


def test_all_errors_are_reported_together_with_suggestions(config):
    config.write_text(
        'zone = "Europe/Lisbonn"\npenalty = 2\n[microphone]\nkeep_adio = false\n'
        'quiet_hours = ["night"]\n[web]\nport = "80"\n[[folders]]\nmtime = "middle"\n'
    )
    message = run_roomtone("recent", exit_code=1).stderr
    for expected_message in (
        "did you mean Europe/Lisbon?",
        "penalty: unknown setting; did you mean detection.penalty?",
        "microphone.keep_adio: unknown setting; did you mean microphone.keep_audio?",
        "microphone.quiet_hours: 'night'",
        "web.port: must be an integer",
        "folders[1].mtime: must be one of",
        "folders[1].path",
    ):
        assert expected_message in message


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"zone = Europe/Lisbon", "line 1"),
        ('zone = ""'.encode("utf-16"), "UTF-8"),
        (b"zone = " + b"[" * 100_000, "not valid TOML"),
        (b"zone = 1" + b"0" * 5000, "too many digits"),
        (b"[web]\nport = 0x" + b"f" * 5000, "too many digits"),
        (b"#" * 200_001, "too large"),
        (b"[detection]\npenalty = nan", "cannot be nan"),
        (b'[link]\nserver = "tcp://diary:1"', "link.key: is required"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_file_error_names_the_cause(content, expected_message, config):
    config.write_bytes(content)
    with pytest.raises(RoomtoneError, match=expected_message):
        load_config(config)


def test_bom_and_crlf_are_accepted_and_relative_paths_resolve_against_the_file(
    config, monkeypatch, tmp_path
):
    config.write_bytes(b'\xef\xbb\xbfdata = "state"\r\n')
    monkeypatch.delenv("ROOMTONE_DATA")
    assert run_json("status", exit_code=1)["data"] == str(tmp_path / "state")
    assert run_json("--data", "/nonexistent", "status", exit_code=1)["data"] == "/nonexistent"


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("data", '"~nobody2/d"'),
        ("data", r'"a\u0000b"'),
        ("microphone.source", '""'),
        ("microphone.source", '" "'),
        ("microphone.source", '"a::b"'),
        ("microphone.source", f'"{"a" * 201}"'),
        ("microphone.sample_rate", "16"),
        ("microphone.channels", "-1"),
        ("microphone.sample_format", '"int12"'),
        ("folders.path", '"~nobody2"'),
        ("folders.clock_error", "9e10"),
        ("folders.pattern", '"%Y-%Q"'),
        ("folders.pattern", '"%d-%d"'),
        ("link.listen", '"tcp://0.0.0.0"'),
        ("link.listen", '"tcp://0.0.0.0:8738/"'),
        ("link.server", '"tcp://*:8738"'),
        ("link.server", '"tcp://me:hunter2@diary:8738"'),
        ("events.mqtt", '"mqtt://"'),
        ("events.mqtt", '"mqtt://me:hunter2"'),
        ("events.mqtt", '"mqtt://me:hunter2@broker:99999"'),
        ("events.mqtt", '"mqtt://me:hunter2@[broker"'),
        ("events.mqtt", '"mqtt://me:hunter2@broker..local"'),
        ("events.mqtt", '["mqtt://me:hunter2@broker"]'),
        ("events.mqtt_topic", '"home/#"'),
        ("events.webhook", '"http://[host/hunter2"'),
        ("events.webhook", '"http://me:hunter2@host/"'),
        ("events.webhook", '"http://me:hunter2#@host/"'),
        ("events.webhook", '"http://host/hunter2 x"'),
        ("events.webhook_token", r'"hunter2\n"'),
        ("events.webhook_token", '"hunter2€"'),
        ("web.host", '"http://localhost"'),
        ("web.token", '"hunter2"'),
        ("web.token", "20000002"),
    ],
    ids=lambda text: text[:30],
)
def test_unusable_value_is_refused_by_key_without_quoting_a_secret(key, value, config):
    config.write_text(f"{key} = {value}".replace("folders.", "[[folders]]\n"))
    with pytest.raises(RoomtoneError) as error_info:
        load_config(config)
    message = str(error_info.value).replace(str(config), "")
    assert f"{key.replace('folders', 'folders[1]')}: " in message
    assert "hunter2" not in message and "20000002" not in message


@pytest.mark.parametrize(
    "content",
    [
        'link.listen = "tcp://*:8738"',
        'link.listen = "tcp://[::]:8738"',
        'events.webhook = "https://bücher.example:8123/api/a%20b?to=me@example.org"',
        'web.host = "[::1]"',
        '[[folders]]\npath = "a"\npattern = "%d-%m-%Y %H-%M%z"\nclock_error = -1.8e9',
    ],
)
def test_unusual_valid_value_is_accepted(content, config):
    config.write_text(content)
    assert load_config(config) != Config()


@pytest.mark.parametrize("password_text", ["a#b/c?d@e:[", "a%23b%2Fc%3Fd%40e%3A%5B"])
def test_broker_password_may_contain_url_delimiters(password_text):
    broker = parse_broker_url(f"mqtts://me:{password_text}@broker/")
    assert broker == Broker("broker", 8883, True, "me", "a#b/c?d@e:[")


def test_unknown_home_directory_in_an_option_is_named():
    assert "'~nobody2'" in run_roomtone("status", "--data", "~nobody2/d", exit_code=1).stderr


def test_path_with_a_newline_is_one_error(config):
    config.write_text('[[folders]]\npath = "/srv/a\\nUser=root"')
    with pytest.raises(RoomtoneError) as raised:
        load_config(config)
    [error] = str(raised.value).splitlines()[1:]
    assert "folders[1].path: cannot contain control characters" in error
