import os
import pwd
import socket

import pytest

from roomtone.web.peer_account import find_peer_uid, has_directory_access
from tests.daemon.web.routes import TOKEN, TONE_QUERY, iter_protected_routes

OTHER_ACCOUNT = pwd.getpwnam("nobody")
requires_root = pytest.mark.skipif(os.geteuid() != 0, reason="Changing accounts requires root.")


def connect_as_other_account(address):
    os.seteuid(OTHER_ACCOUNT.pw_uid)
    try:
        return socket.create_connection(address)
    finally:
        os.seteuid(0)


def test_peer_uid_is_found_only_while_its_socket_is_open():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server_address = listener.getsockname()
        with socket.create_connection(server_address) as connection:
            peer_address = connection.getsockname()
            assert find_peer_uid(peer_address, server_address) == os.geteuid()
            assert find_peer_uid(peer_address, ("127.0.0.2", server_address[1])) is None
        assert find_peer_uid(peer_address, server_address) is None


@requires_root
def test_other_account_is_refused_on_every_route(sample_data, client_factory, listener):
    client = client_factory()
    with connect_as_other_account(listener.getsockname()) as connection:
        client.environ_base["REMOTE_PORT"] = connection.getsockname()[1]
        for method, path in iter_protected_routes(client.application):
            assert client.open(path, method=method, query_string=TONE_QUERY).status_code == 403
        assert client.post("/sign-in", data={"token": ""}).status_code == 401


def test_closed_connection_is_refused(client_factory, listener):
    client = client_factory()
    with socket.create_connection(listener.getsockname()) as connection:
        client.environ_base["REMOTE_PORT"] = connection.getsockname()[1]
    assert client.post("/pause").status_code == 403


@requires_root
@pytest.mark.parametrize(
    ("uid", "gid", "mode", "expected"),
    [
        (OTHER_ACCOUNT.pw_uid, 0, 0o700, True),
        (0, OTHER_ACCOUNT.pw_gid, 0o2770, True),
        (0, OTHER_ACCOUNT.pw_gid, 0o2700, False),
        (0, OTHER_ACCOUNT.pw_gid, 0o755, False),
        (0, 0, 0o2775, False),
    ],
)
def test_access_follows_data_directory_permissions(tmp_path, uid, gid, mode, expected):
    os.chown(tmp_path, uid, gid)
    tmp_path.chmod(mode)
    assert has_directory_access(OTHER_ACCOUNT.pw_uid, tmp_path) == expected


def test_every_route_requires_token(sample_data, client_factory):
    client = client_factory(token=TOKEN)
    for method, path in iter_protected_routes(client.application):
        assert client.open(path, method=method, query_string=TONE_QUERY).status_code == 401, path
    for invalid_token in ("", TOKEN[:-1], "é"):
        assert client.post("/sign-in", data={"token": invalid_token}).status_code == 401
    assert "HttpOnly" in client.post("/sign-in", data={"token": TOKEN}).headers["Set-Cookie"]
    assert client.get("/audio.wav", query_string=TONE_QUERY).status_code == 200


def test_sign_out_invalidates_only_its_own_session(client_factory, listener):
    client, other_client = client_factory(token=TOKEN), client_factory(token=TOKEN)
    for each_client in (client, other_client):
        each_client.post("/sign-in", data={"token": TOKEN})
    cookie = client.get_cookie(f"roomtone-{listener.getsockname()[1]}")
    client.post("/sign-out")
    client.set_cookie(cookie.key, cookie.value)
    assert (client.get("/").status_code, other_client.get("/").status_code) == (401, 200)


def test_changed_token_takes_effect_without_restart(client_factory, config):
    client = client_factory(token=TOKEN)
    client.post("/sign-in", data={"token": TOKEN})
    config.write_text(f'[web]\ntoken = "{TOKEN.upper()}"')
    assert client.get("/").status_code == 401
    assert client.post("/sign-in", data={"token": TOKEN}).status_code == 401
    client.post("/sign-in", data={"token": TOKEN.upper()})
    assert client.get("/").status_code == 200


@pytest.mark.parametrize("content", ['[web]\ntoken = "secret"', "[web]\ntoken = secret"])
def test_invalid_config_refuses_requests(client_factory, config, content):
    client = client_factory(token=TOKEN)
    client.post("/sign-in", data={"token": TOKEN})
    config.write_text(content)
    response = client.get("/")
    assert response.status_code == 503
    assert "secret" not in response.text
