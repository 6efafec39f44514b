import io
from contextlib import closing
from http.client import HTTPConnection
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect

from tests.support.diaries import MONDAY
from tests.support.evidence import HOME, make_fixes, make_gpx
from tests.support.in_process import invoke_json, invoke_roomtone
from tests.support.sample_diary import DAY
from tests.support.timeouts import TIMEOUT_SECONDS


def test_track_is_uploaded_and_its_suggestion_accepted(sample_data, base_url, page, tmp_path):
    fixes = make_fixes((HOME, 0, 18)) * 10  # Larger than the limit of other requests.
    (path := tmp_path / "day.gpx").write_text(make_gpx(fixes, {"&lt;b&gt;Flat": HOME}))
    page.goto(f"{base_url}/places")
    page.locator("#import input").set_input_files(path)
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#notification")).to_contain_text("new stays: 1")
    page.locator(".editable", has_text="perhaps <b>Flat").locator(".name").click()
    page.get_by_role("button", name="<b>Flat").click()
    page.get_by_role("link", name="Visits to <b>Flat").click()
    expect(page.locator("#transitions")).to_contain_text("48.20000, 16.37000")
    expect(page.locator("#transitions")).to_contain_text("Last left Mon 2 Mar 2026, 09:20")
    page.get_by_label("Trips from here to").fill("<b>Flat")
    page.keyboard.press("Enter")
    expect(page.locator("#trip-summary")).to_have_text("1 trip: 35 min.")


def test_mark_is_added_found_and_removed(sample_data, client_factory):
    client = client_factory()
    client.post("/mark/add", data={"note": "<i>Café", "time": f"{DAY} 09:05"})
    assert "&lt;i&gt;Café" in client.get("/marks?q=cafe").text
    assert "No note matches" in client.get("/marks?q=tea").text
    assert client.post("/mark/add", data={"note": "", "time": "soon"}).status_code == 400
    client.post("/mark/remove", data={"mark": invoke_json("marks")[0]["id"]})
    assert "no marks yet" in client.get("/marks").text


def test_mark_is_a_pin_on_its_day_that_moves_the_cursor(sample_data, base_url, page):
    invoke_roomtone("mark", "--at", f"{DAY} 09:05", "<i>Café")
    invoke_roomtone("mark", "--at", f"{DAY} 03:00", "Before the recording")
    page.goto(f"{base_url}/day/{DAY}?source=microphone")
    expect(page.locator(".marks li")).to_have_text(["03:00 Before the recording", "09:05 <i>Café"])
    page.locator(".mark-lane i").click()
    expect(page.locator("#spectrogram")).to_have_attribute("aria-valuenow", str(MONDAY + 300))


def test_longest_note_is_accepted_in_any_script(sample_data, client_factory):
    client_factory().post("/mark/add", data={"note": "語" * 2000, "time": f"{DAY} 09:05"})
    assert [mark["note"] for mark in invoke_json("marks")] == ["語" * 2000]


def post_import(address, body, content_length, **headers):
    headers |= {"Origin": f"http://{address}", "Content-Length": content_length}
    headers["Content-Type"] = "multipart/form-data; boundary=b"
    with closing(HTTPConnection(address, timeout=TIMEOUT_SECONDS)) as connection:
        connection.request("POST", "/import", body, headers)
        return connection.getresponse().status


def test_large_body_is_read_only_from_an_authenticated_client(data, config, server_factory):
    data.mkdir(exist_ok=True)
    address = server_factory().removeprefix("http://")
    header = '--b\r\nContent-Disposition: form-data; name="file"; filename="a.gpx"\r\n\r\n'
    body = f"{header}{make_gpx(make_fixes((HOME, 0, 2000)))}\r\n--b--\r\n"
    assert post_import(address, body, len(body)) == 200
    config.write_text(f'[web]\ntoken = "{"t" * 16}"')
    assert post_import(address, "", len(body)) == 413  # It is refused before the body is sent.
    request = Request(f"http://{address}/sign-in", b"token=" + b"t" * 16)
    request.add_header("Origin", f"http://{address}")
    with urlopen(request) as response:
        cookie = response.headers["Set-Cookie"].partition(";")[0]
    assert post_import(address, body, len(body), Cookie=cookie) == 200


def test_week_is_compared_with_the_one_before(sample_data, client_factory):
    assert "<td>-0.6</td>" in client_factory().get("/compare?day=2026-03-10").text


@pytest.mark.parametrize(
    ("name", "message"), [("../a.gpx", "import a.gpx: it is not valid"), ("..", "suffix")]
)
def test_invalid_upload_is_rejected(sample_data, client_factory, name, message):
    response = client_factory().post("/import", data={"file": (io.BytesIO(b"<gpx"), name)})
    assert (response.status_code, message in response.text) == (400, True)
    assert invoke_json("stays") == []
