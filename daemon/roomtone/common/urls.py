"""Parses the URLs in the config file. No error quotes its URL, which may contain a password."""

import re
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

_PORTS_BY_BROKER_SCHEME = {"mqtt": 1883, "mqtts": 8883}
_MAX_PORT = 65_535


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    uses_tls: bool
    username: str
    password: str = field(repr=False)


def parse_broker_url(url: str) -> Broker:
    """Parse mqtt://user:password@host:port. The password may have an unescaped #, /, ? or @."""
    scheme, _, remainder = url.partition("://")
    credentials, _, address = remainder.rpartition("@")
    parts = _split_url(f"{scheme}://{address}", *_PORTS_BY_BROKER_SCHEME)
    if parts.path.strip("/") or parts.query or parts.fragment:
        raise ValueError("must have the form mqtt://user:password@host:port, with no path")
    username, _, password = credentials.partition(":")
    port = parts.port or _PORTS_BY_BROKER_SCHEME[scheme]
    return Broker(
        parts.hostname or "", port, scheme == "mqtts", *map(unquote, (username, password))
    )


def check_webhook_url(url: str) -> None:
    if "@" in _split_url(url, "https", "http").netloc:
        raise ValueError("cannot contain a user or password; use events.webhook_token")
    if not re.fullmatch(r"[^/]*//[^/?# ]*[!-~]*", url):
        raise ValueError("must have its spaces and non-ASCII characters percent-encoded")


def check_tcp_endpoint(endpoint: str, *, allow_wildcard: bool) -> None:
    """Check a ZeroMQ `endpoint`. With `allow_wildcard`, its host may be *."""
    parts = _split_url(endpoint.replace("//*:", "//any:") if allow_wildcard else endpoint, "tcp")
    if not parts.port or "@" in endpoint or not endpoint.endswith(f":{parts.port}"):
        raise ValueError("must have the form tcp://HOST:PORT")


def check_host(host: str) -> None:
    """Check the syntax of a host name or IP address. It is not resolved."""
    try:
        is_valid = re.fullmatch(rb"[\w:][\w.:%-]*", host.encode("idna"))
    except UnicodeError:
        is_valid = None
    if not is_valid:
        raise ValueError("must have a valid host name or IP address")


def _split_url(url: str, *schemes: str) -> SplitResult:
    prefixes = tuple(f"{scheme}://" for scheme in schemes)
    if not url.startswith(prefixes):
        raise ValueError(f"must start with {' or '.join(prefixes)}")
    try:
        parts = urlsplit(url)
        has_valid_port = parts.port != 0
    except ValueError:
        has_valid_port = False
    if not has_valid_port:
        raise ValueError(f"must have a valid host, and a port from 1 to {_MAX_PORT}")
    check_host(parts.hostname or "")
    return parts
