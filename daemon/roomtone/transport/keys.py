"""CURVE keys: the server's key pair, and the public key of each authorized recorder."""

import re
from contextlib import suppress
from pathlib import Path

import zmq

from roomtone.common.data_directory import DataDirectory
from roomtone_device.errors import RoomtoneError
from roomtone_device.system.files import write_atomically


def get_or_create_server_keys(data_directory: DataDirectory) -> tuple[bytes, bytes]:
    """Return the server's public and secret key, Z85-encoded."""
    path = data_directory.key_directory / "diary.secret"
    if not path.exists():
        data_directory.key_directory.mkdir(exist_ok=True)
        write_atomically(path, zmq.curve_keypair()[1])
    secret_key = path.read_bytes()
    return zmq.curve_public(secret_key), secret_key


def authorize_client(data_directory: DataDirectory, name: str, key_path: Path) -> None:
    """Write a key pair for the recorder `name` to `key_path`, and store only its public key."""
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,39}", name, re.ASCII):
        raise RoomtoneError(
            f"Invalid recorder name {name[:50]!r}. Use up to 40 ASCII letters, digits, - and _, "
            "starting with a letter or digit."
        )
    if is_client_authorized(data_directory, name):
        raise RoomtoneError(f"{name} already has a key. Revoke it first, or choose another name.")
    server_public_key, _ = get_or_create_server_keys(data_directory)
    public_key, secret_key = zmq.curve_keypair()
    key_path.touch(0o600, exist_ok=False)
    key_path.write_bytes(  # ZeroMQ's certificate format.
        b'metadata\n    diary-key = "%b"\ncurve\n    public-key = "%b"\n    secret-key = "%b"\n'
        % (server_public_key, public_key, secret_key)
    )
    write_atomically(_get_public_key_path(data_directory, name), public_key)


def revoke_client(data_directory: DataDirectory, name: str) -> None:
    if name not in load_authorized_clients(data_directory).values():
        raise RoomtoneError(f"No recorder is named {name!r}. `roomtone keys` lists the names.")
    _get_public_key_path(data_directory, name).unlink()


def is_client_authorized(data_directory: DataDirectory, name: str) -> bool:
    return _get_public_key_path(data_directory, name).exists()


def load_authorized_clients(data_directory: DataDirectory) -> dict[bytes, str]:
    """Return {Z85 public key: recorder name}."""
    names_by_key = {}
    for path in sorted(data_directory.key_directory.glob("*.public")):
        with suppress(FileNotFoundError):  # Revoked since the directory was listed.
            names_by_key[path.read_bytes()] = path.stem
    return names_by_key


def _get_public_key_path(data_directory: DataDirectory, name: str) -> Path:
    return data_directory.key_directory / f"{name}.public"
