"""The ids that tables show, and that `clip` accepts."""

from roomtone.cli.columns import format_episode_row, format_place_row
from tests.support.edits import get_episodes
from tests.support.in_process import invoke_json, invoke_roomtone
from tests.support.sample_diary import name_places


def test_tables_prefix_ids_and_json_does_not(sample_data):
    for command, prefix in (("episodes", "e"), ("recent", "b")):
        last_id = invoke_json(command)[-1]["id"]
        assert f"{prefix}{last_id:d}" in invoke_roomtone(command).splitlines()[-1].split()


def test_tables_show_low_confidence_and_likeliest_name(sample_data):
    episode = invoke_json("episodes")[0] | {"candidates": ["Home", "Bus"]}
    assert format_episode_row(episode)["note"] == "sounds like Home"
    episode |= {"place": "Park", "confidence": 0.55}
    assert format_episode_row(episode)["note"] == "55% sure; or Home"
    assert format_episode_row(episode | {"confidence": 1})["note"] is None
    assert format_episode_row(episode | {"confidence": 0.99})["place"] == "Park?"
    place = invoke_json("places")[0] | {"candidates": ["Home", "Bus"]}
    assert format_place_row(place)["sounds like"] == "Home"


def test_clip_distinguishes_episodes_from_places(sample_data, tmp_path):
    name_places(sample_data, ["Home", "Bus", "Office"])
    bus_id, output = get_episodes(sample_data)[1].id, ("--force", "-o", tmp_path / "clip.wav")
    expected = f"This is episode e{bus_id}: Bus, Mon 2026-03-02 09:20 to 09:35."
    assert expected in invoke_roomtone("clip", bus_id, *output)
    assert expected in invoke_roomtone("clip", "--place", "bus", *output)
    assert "15 min" in invoke_roomtone("clip", f"e{bus_id}", *output)
    assert "clip --place 2" in invoke_roomtone("clip", "place", "2", *output, exit_code=2)
    assert "such as e12" in invoke_roomtone("clip", "b2", *output, exit_code=2)
