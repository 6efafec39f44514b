import socket
from http.client import HTTPConnection

import pytest

from roomtone.common.data_directory import DataDirectory
from roomtone.storage.timelines import REMOTE_SOURCE_SEPARATOR
from tests.daemon.web.routes import TOKEN, TONE_QUERY
from tests.support.audio_files import encode_audio, make_stepped_tone, write_test_file
from tests.support.commands import run_roomtone
from tests.support.diaries import MONDAY, make_features, make_upload_messages, store_messages
from tests.support.edits import get_episodes
from tests.support.in_process import invoke_roomtone


@pytest.mark.parametrize(
    ("host", "is_allowed_without_token", "is_allowed_with_token"),
    [
        ("localhost:8737", True, True),
        ("127.0.0.1:8737", True, True),
        ("[::1]:8737", True, True),
        ("192.0.2.7:8737", False, True),
        (f"{socket.gethostname().split('.')[0]}.local", False, True),
        ("other.example", False, False),
        ("localhost.other.example", False, False),
        ("127.0.0.1.other.example", False, False),
        ("other.example@localhost", False, False),
    ],
)
def test_only_allowed_hosts_are_served(
    client_factory, host, is_allowed_without_token, is_allowed_with_token
):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert client_factory().get("/", headers=headers).status_code == (
        200 if is_allowed_without_token else 403
    )
    assert client_factory(token=TOKEN).get("/", headers=headers).status_code == (
        401 if is_allowed_with_token else 403
    )


@pytest.mark.parametrize("origin", [None, "null", "http://other.example", "http://localhost:81"])
def test_cross_origin_post_is_rejected(sample_data, client_factory, origin):
    cross_origin_client = client_factory()
    del cross_origin_client.environ_base["HTTP_ORIGIN"]
    headers = {"Origin": origin} if origin else {}
    for path in ("/place/name", "/pause"):
        response = cross_origin_client.post(
            path, data={"place": 1, "name": "Taken"}, headers=headers
        )
        assert response.status_code == 403
    assert get_episodes(sample_data)[0].place == "place 1"
    assert not DataDirectory(sample_data).pause_path.exists()


def test_cross_site_navigation_is_allowed_but_embedding_is_not(sample_data, client_factory):
    cross_origin_client = client_factory()
    del cross_origin_client.environ_base["HTTP_ORIGIN"]

    def get_status_code(destination):
        headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": destination}
        return cross_origin_client.get(
            "/audio.wav", query_string=TONE_QUERY, headers=headers
        ).status_code

    assert [get_status_code(destination) for destination in ("document", "audio", "iframe")] == [
        200,
        403,
        403,
    ]


def test_server_requires_long_token_for_non_loopback_address(config):
    assert "requires a token" in run_roomtone("serve", "--host", "0.0.0.0", exit_code=1).stderr
    config.write_text('[web]\ntoken = "short"')
    assert "has only 5 characters" in run_roomtone("serve", exit_code=1).stderr


def test_port_in_use_is_reported():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert f"port {port}: Address" in run_roomtone("serve", "--port", port, exit_code=1).stderr


def test_path_traversal_returns_404(sample_data, server_factory):
    base_url = server_factory()
    assert base_url.startswith("http://127.0.0.1:")
    connection = HTTPConnection(base_url.removeprefix("http://"))

    def get_status_code(path):
        connection.request("GET", path)
        with connection.getresponse() as response:
            response.read()
            return response.status

    assert get_status_code("/static/main.js") == 200
    database_path = DataDirectory(sample_data).database_path
    for path in (
        "/diary.db",
        "/static/../security.py",
        "/static/%2e%2e/security.py",
        "/static/..%2ftemplates/base.html",
        f"/static/{'../' * 20}{database_path}",
        f"/files{database_path}",
        f"/audio.wav?timeline={database_path}&start=0&end=5",
    ):
        assert get_status_code(path) == 404, path


def test_only_local_uploads_are_served_and_only_as_decoded_audio(client_factory, data, tmp_path):
    path, remote_path = (
        write_test_file(tmp_path / name, encode_audio(make_stepped_tone(5)))
        for name in ("a.wav", "b.wav")
    )
    frames = make_features(("Bus", 2))
    remote_source = f"shed{REMOTE_SOURCE_SEPARATOR}belt"
    store_messages(
        data, make_upload_messages(frames, "remote", source=remote_source, path=str(remote_path))
    )
    invoke_roomtone("ingest", path, "--source", "local", "--start", "2026-03-02 09:00")

    def request_audio(source):
        span = {"timeline": f"source:{source}", "start": MONDAY, "end": MONDAY + 2}
        return client_factory().get("/audio.wav", query_string=span)

    assert (request_audio("local").status_code, request_audio(remote_source).status_code) == (
        200,
        404,
    )
    path.write_text("secret content")
    assert request_audio("local").status_code == 404
    assert "secret content" not in request_audio("local").text
