import re

import pytest
from playwright.sync_api import expect

from tests.support.archives import list_audio_minutes
from tests.support.diaries import MONDAY, make_features, make_frame_messages, store_messages
from tests.support.edits import assign_minutes, get_episodes
from tests.support.in_process import invoke_json
from tests.support.sample_diary import DAY, ITINERARY
from tests.support.speech import add_speech_masks

DAY_QUERY = {"timeline": "source:microphone", "start": MONDAY, "end": MONDAY + 4200}


@pytest.fixture
def conversations(sample_data):
    """Add two conversations, the second with audio, and a third two days later."""
    frames = make_frame_messages(make_features(*ITINERARY))
    later_frames = make_frame_messages(make_features(("Home", 5)), "later", MONDAY + 2 * 86_400)
    store_messages(
        sample_data,
        add_speech_masks(frames, (300, 420), (1150, 1230)),
        add_speech_masks(later_frames, (60, 90)),
    )


def test_next_conversation_plays_and_continues_on_a_later_day(conversations, base_url, page):
    page.goto(f"{base_url}/day/{DAY}")
    expect(page.locator(".speech-lane [data-conversation]")).to_have_count(2)
    page.get_by_role("button", name="Next conversation").click()
    expect(page.locator(".conversations li:target")).to_contain_text("09:05")
    page.evaluate("new Promise((resolve) => setTimeout(resolve, 200))")
    expect(page.locator(".speech-lane")).to_be_in_viewport()
    page.keyboard.press("c")
    expect(page.locator("#player-time")).to_have_text(re.compile("09:19:"))
    page.keyboard.press("c")
    expect(page).to_have_url(re.compile("/day/2026-03-04.*#conversation-3"))


def test_overview_of_several_sources_links_to_their_conversations(
    data, conversations, client_factory
):
    store_messages(data, make_frame_messages(make_features(("Home", 2)), "other", source="belt"))
    html = client_factory().get(f"/day/{DAY}").text
    assert re.findall(r"source=(\w+)#conversation-(\d)", html) == [
        ("microphone", "1"),
        ("microphone", "2"),
    ]


def test_downloads_have_conversations_and_muted_audio(conversations, client_factory):
    client = client_factory()
    assert len(client.get("/conversations.csv", query_string=DAY_QUERY).text.splitlines()) == 3
    query = DAY_QUERY | {"start": MONDAY + 1130, "end": MONDAY + 1270, "mute_speech": "yes"}
    response = client.get("/clip.wav", query_string=query)
    assert len(response.data) == response.content_length == 44 + 140 * 32_000


def test_unmeasured_day_offers_to_measure_its_audio(sample_data, client_factory):
    client = client_factory()
    assert "Measure from the audio" in client.get(f"/day/{DAY}").text
    assert "speech not measured" in client.get("/places").text
    assert (
        "Measured speech and fingerprints in 2"
        in client.post("/speech/measure", data=DAY_QUERY).text
    )


def test_place_audio_is_deleted_only_after_confirmation(sample_data, client_factory):
    assign_minutes(sample_data, 0, 20, "Clinic")
    client, form = (
        client_factory(),
        {"place": get_episodes(sample_data)[0].place_id, "audio": "off"},
    )
    assert client.post("/place/audio", data=form).status_code == 409
    assert list_audio_minutes(sample_data) == [19, 20]
    assert client.post("/place/audio", data=form | {"confirmed": "yes"}).status_code == 200
    assert list_audio_minutes(sample_data) == [20]
    assert "Keep audio again" in client.get(f"/place?id={form['place']}").text
    assert not all(row["keeps_audio"] for row in invoke_json("places"))
