import html
import io
import re
import time
import wave
from datetime import UTC, datetime

import icalendar
import pytest

from roomtone.common.data_directory import DataDirectory
from roomtone.pipeline.writer import open_writer
from tests.support.diaries import (
    MONDAY,
    count_frames,
    make_context,
    make_features,
    make_frame_messages,
    make_upload_messages,
    store_messages,
)
from tests.support.edits import get_episodes
from tests.support.in_process import invoke_roomtone
from tests.support.sample_diary import (
    DATE_DOUBT,
    DAY,
    ITINERARY,
    TONE_START,
    mark_dates_doubtful,
    name_places,
)

MICROPHONE_TIMELINE = "source:microphone"
TONE_QUERY = {"timeline": MICROPHONE_TIMELINE, "start": TONE_START, "end": TONE_START + 100}


def extract_times(response):
    assert response.status_code == 200
    return re.findall(r"<time>(.*?)</time>", response.text)


def test_get_requests_do_not_create_data_directory(client_factory, data):
    assert "roomtone demo --serve" in client_factory().get("/").text
    for path in ("/day/today", "/week/today", "/files", "/health", "/edition"):
        assert client_factory().get(path).status_code == 200
    assert not data.exists()


def test_day_limits_use_configured_timezone(sample_data, client_factory):
    honolulu_client = client_factory(
        zone="Pacific/Honolulu"
    )  # 09:00 UTC is 23:00 on the previous day.
    assert extract_times(honolulu_client.get("/day/2026-03-01"))[0] == "23:00"
    after_midnight = honolulu_client.get(f"/day/{DAY}")
    assert extract_times(after_midnight)[1:] == ["00:10"]
    assert "since 1 Mar" in after_midnight.text
    assert "Pacific/Honolulu" in after_midnight.text


def test_ambiguous_time_resolves_to_fold_nearest_reference(client_factory, data):
    second_one_am = datetime(2026, 10, 25, 1, tzinfo=UTC).timestamp()
    store_messages(
        data, make_frame_messages(make_features(("Home", 120)), origin=second_one_am - 3600)
    )
    lisbon_client = client_factory(zone="Europe/Lisbon")
    assert "25 hours" in lisbon_client.get("/day/2026-10-25").text
    form = {
        "episode": get_episodes(data)[0].id,
        "time": "01:30",
        "time_reference": second_one_am + 1700,
    }
    assert lisbon_client.post("/episode/split", data=form).status_code == 200
    assert get_episodes(data)[-1].start == second_one_am + 1800


def test_empty_day_links_to_adjacent_recorded_days(sample_data, client_factory):
    store_messages(
        sample_data, make_frame_messages(make_features(("Bus", 5)), "later", MONDAY + 40 * 86_400)
    )
    links = re.findall(r'is on <a href="(.*?)"', client_factory().get("/day/2026-03-20").text)
    assert links == [f"/day/{DAY}", "/day/2026-04-11"]
    assert "6 – 12 April" in client_factory().get("/").text


def test_pause_is_displayed_as_gap(sample_data, client_factory):
    end = MONDAY + 60 * sum(minutes for _, minutes in ITINERARY)
    store_messages(
        sample_data,
        make_frame_messages(
            make_features(("Home", 5)), "later", end + 1800, boot_id="b", gap_cause="paused"
        ),
    )
    assert "Paused for 30 min" in client_factory().get(f"/day/{DAY}").text
    assert 'title="Paused"' in client_factory().get(f"/week/{DAY}").text


def test_sources_are_displayed_separately(sample_data, client_factory):
    store_messages(
        sample_data,
        make_upload_messages(make_features(("Bus", 15)), "walk", MONDAY + 600, source="<b>belt"),
    )
    assert len(extract_times(client_factory().get(f"/day/{DAY}?source=microphone"))) == 8
    assert len(extract_times(client_factory().get(f"/day/{DAY}"))) == 10
    belt_page = client_factory().get(f"/day/{DAY}", query_string={"source": "<b>belt"})
    assert extract_times(belt_page) == ["09:10", "09:25"]
    assert "<b>belt" not in belt_page.text


def test_episode_is_assigned_to_new_place(sample_data, client_factory):
    form = {"episode": get_episodes(sample_data)[3].id, "name": "Garden"}
    assert client_factory().post("/episode/assign", data=form).status_code == 200
    assert [episode.place for episode in get_episodes(sample_data)][::3] == ["place 1", "Garden"]


def test_audio_supports_range_requests(sample_data, client_factory):
    wav_bytes = client_factory().get("/audio.wav", query_string=TONE_QUERY).data
    with wave.open(io.BytesIO(wav_bytes)) as wav_file:
        assert len(wav_file.readframes(wav_file.getnframes())) == 2 * 100 * wav_file.getframerate()
    partial_response = client_factory().get(
        "/audio.wav", query_string=TONE_QUERY, headers={"Range": "bytes=40-99"}
    )
    assert (partial_response.status_code, partial_response.data) == (206, wav_bytes[40:100])
    clip_response = client_factory().get("/clip.wav", query_string=TONE_QUERY)
    assert (clip_response.data, clip_response.content_length) == (wav_bytes, len(wav_bytes))


def test_day_downloads_as_calendar_and_labels(sample_data, client_factory):
    day_query = {"timeline": MICROPHONE_TIMELINE, "start": MONDAY, "end": MONDAY + 7200}
    calendar = icalendar.Calendar.from_ical(
        client_factory().get("/episodes.ics", query_string=day_query).data
    )
    assert len(calendar.events) == 4
    labels = client_factory().get("/episodes.txt", query_string=day_query).text
    assert labels == invoke_roomtone("export", "-f", "audacity")


def test_forgotten_span_is_removed_from_web_ui(sample_data, client_factory):
    initial_revision = client_factory().get("/edition").text
    assert client_factory().get("/audio.wav", query_string=TONE_QUERY).cache_control.no_store
    invoke_roomtone("forget", f"{DAY} 09:15", f"{DAY} 09:25", "--yes")
    assert client_factory().get("/edition").text != initial_revision
    assert client_factory().get("/audio.wav", query_string=TONE_QUERY).status_code == 404
    assert "Forgotten for 10 min" in client_factory().get(f"/day/{DAY}").text


@pytest.mark.parametrize(
    ("path", "values", "expected_status", "expected_message"),
    [
        ("/day/2026-02-30", None, 404, "not a supported date"),
        ("/week/9999-12-31", None, 404, "not a supported date"),
        ("/files/absent", None, 404, "no longer"),
        (f"/audio.wav?timeline={MICROPHONE_TIMELINE}&start=0&end=nan", None, 400, "number for end"),
        (f"/audio.wav?timeline={MICROPHONE_TIMELINE}&start=0&end=9999", None, 400, "120 seconds"),
        (f"/spectrogram.png?timeline={MICROPHONE_TIMELINE}&start=5&end=5", None, 400, "later than"),
        (f"/clip.wav?timeline={MICROPHONE_TIMELINE}&start=0&end=2e9", None, 400, "36 hours"),
        ("/place/name", {"place": 2, "name": " "}, 400, "1 to 100"),
        ("/place/name", {"place": 99, "name": "Mars"}, 400, "no place"),
        ("/place/name", {"place": 1, "name": "x" * 9000}, 413, "limit"),
        (
            "/episode/split",
            {"episode": 1, "time": "12:00", "time_reference": MONDAY},
            400,
            "outside",
        ),
        ("/boundary/remove", {"boundary": 99}, 400, "no boundary"),
        ("/pause", {"seconds": -1}, 400, "must be positive"),
    ],
)
def test_invalid_request_returns_status_and_reason(
    sample_data, client_factory, path, values, expected_status, expected_message
):
    response = client_factory().open(path, method="POST" if values else "GET", data=values)
    assert response.status_code == expected_status
    assert expected_message in response.text


def test_corrupt_database_returns_503(sample_data, client_factory):
    DataDirectory(sample_data).database_path.write_bytes(b"not a database" * 100)
    response = client_factory().get("/", headers={"Accept": "text/html"})
    assert response.status_code == 503
    assert "The diary is unavailable" in response.text


@pytest.mark.parametrize(
    ("path", "form"),
    [
        ("/boundary/remove", {"boundary": 99}),
        ("/place/name", {"place": 99, "name": "Mars"}),
        ("/episode/assign", {"episode": 99, "name": "Mars"}),
        ("/boundary/move", {"boundary": 1, "time": "15:00", "time_reference": MONDAY}),
    ],
)
def test_errors_name_no_shell_command(sample_data, client_factory, path, form):
    response = client_factory().post(path, data=form)
    assert response.status_code == 400
    assert "roomtone" not in response.text


def test_empty_page_commands_select_data_directory(client_factory, data):
    assert f"roomtone ingest FILE --data {data}" in client_factory().get("/").text


def test_pause_in_progress_is_displayed_as_gap(data, client_factory):
    zone = f"Etc/GMT{time.gmtime().tm_hour - 12:+}"  # It is about noon there.
    store_messages(data, make_frame_messages(make_features(("Home", 5)), origin=time.time() - 330))
    client = client_factory(zone=zone)
    assert extract_times(client.get("/day/today"))[-1] == "now"
    client.post("/pause")
    response = client.get("/day/today")
    assert f"Paused since {extract_times(response)[-1]}" in response.text
    assert 'title="Paused"' in client.get("/week/today").text


def test_navigation_keeps_selected_source(sample_data, client_factory):
    for key, days in (("earlier", -5), ("later", 5)):
        features, start = make_features(("Bus", 5)), MONDAY + days * 86_400
        store_messages(sample_data, make_upload_messages(features, key, start, source="belt"))
    client = client_factory()
    assert 'href="/day/2026-02-25?source=belt"' in client.get("/day/2026-03-07?source=belt").text
    assert 'href="/day/2026-03-07?source=belt"' in client.get("/day/2026-02-25?source=belt").text
    response = client.get(f"/day/{DAY}?source=belt")
    assert extract_times(response) == []
    assert "Nothing was recorded by <bdi>belt</bdi>" in response.text


def test_all_sources_total_counts_simultaneous_time_once(sample_data, client_factory):
    features = make_features(("Home", 20))
    store_messages(sample_data, make_upload_messages(features, "walk", MONDAY + 3600))
    for view in ("day", "week"):
        assert "places <span>in 1 h 20 min" in client_factory().get(f"/{view}/{DAY}").text
    query = {"start": MONDAY, "end": MONDAY + 86_400}
    assert len(client_factory().get("/episodes.csv", query_string=query).text.splitlines()) == 6


def test_labels_have_matching_audio_and_names_include_source(sample_data, client_factory):
    client = client_factory(zone="Asia/Kathmandu")  # The recording does not start on the hour.
    links = dict(re.findall(r'download="(.*?)" href="(.*?)"', client.get(f"/day/{DAY}").text))
    labels, audio = (
        client.get(html.unescape(links[f"{DAY}-microphone.{suffix}"])) for suffix in ("txt", "wav")
    )
    assert float(labels.text.splitlines()[-1].split()[1]) == (audio.content_length - 44) / 32_000


def test_repeated_hour_is_marked_and_can_be_typed(client_factory, data):
    first_one_am = datetime(2026, 10, 25, tzinfo=UTC).timestamp()
    store_messages(data, make_frame_messages(make_features(("Home", 120)), origin=first_one_am))
    client = client_factory(zone="Europe/Lisbon")
    form = {"episode": 1, "time": "01:30 WET", "time_reference": first_one_am}
    assert client.post("/episode/split", data=form).status_code == 200
    expected_times = ["01:00 WEST", "01:30 WET", "01:30 WET", "02:00"]
    assert extract_times(client.get("/day/2026-10-25")) == expected_times
    assert "25 h" in client.get("/week/2026-10-25").text


@pytest.mark.parametrize("view", ["day", "week"])
def test_doubtful_date_is_marked(sample_data, client_factory, view):
    assert "time uncertain" not in client_factory().get(f"/{view}/{DAY}").text
    mark_dates_doubtful(sample_data)
    page_html = client_factory().get(f"/{view}/{DAY}").text
    assert DATE_DOUBT in page_html
    assert page_html.count("time uncertain") == 4


def test_span_of_undated_file_is_forgotten(data, client_factory):
    store_messages(data, make_upload_messages(make_features(("Bus", 10)), "walk", None))
    form = {**get_episodes(data)[0].span._asdict(), "from": "0:02", "to": "0:05"}
    assert client_factory().post("/span/forget", data=form).status_code == 409
    response = client_factory().post("/span/forget", data={**form, "confirmed": "yes"})
    assert "may still contain it: /uploads/walk.wav" in response.text
    assert count_frames(data) == 7


def test_low_confidence_is_shown_with_its_place_as_an_answer(sample_data, client_factory):
    name_places(sample_data, ["Home", "Bus", "Office"])
    assert "% sure" not in client_factory().get(f"/day/{DAY}").text
    with open_writer(make_context(sample_data)) as writer, writer.begin_transaction() as db:
        db.execute("UPDATE segments SET confidence = 0.55, candidates = '[3]' WHERE place_id = 2")
    html = client_factory().get(f"/day/{DAY}").text
    assert html.count("55% sure") == 1
    assert re.findall(r'<button name="name" value="(\w+)"', html) == ["Bus", "Office"]
