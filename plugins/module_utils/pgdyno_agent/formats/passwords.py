"""Finds passwords in connection strings and settings, to keep them out of command lines and output."""

from __future__ import annotations

import re
from urllib.parse import unquote

from .errors import Refused

WITHHELD = "(withheld)"
PASSWORDS = (
    re.compile(r"(?P<before>postgres(?:ql)?(?:\+\w+)?://[^:@/]*):(?P<encoded>[^/]*)(?=@)"),
    re.compile(r"(?P<before>[?&])password=(?P<encoded>[^&]*)&?"),
    re.compile(r"(?P<before>^|[\s='])password\s*=\s*(?:'(?P<quoted>(?:[^'\\]|\\.)*)'|(?P<bare>(?:[^\s\\]|\\.)*))"),
)
# libpq reads these from no variable of the environment.
OTHER_SECRETS = re.compile(r"\b(sslpassword|oauth_client_secret|scram_(client|server)_key)\s*=")
IN_AN_ADDRESS = re.compile(r"://[^/\s]*:\S*@|https?://[^/@\s]{32,}@|password\s*=", re.IGNORECASE)
SECRET_SETTING = re.compile(r"conninfo|command$|\..*(pass|secret|token|key|dsn|url)")


def split_off(dsn: str) -> tuple[str, dict[str, str]]:
    """The connection string without its password, and the environment that supplies it."""
    if other := OTHER_SECRETS.search(dsn):
        raise Refused(f"anybody could read {other[1]} in a process list: keep it in ~/.pg_service.conf")
    environment = {}
    for pattern in PASSWORDS:
        while found := pattern.search(dsn):
            parts = found.groupdict()
            escaped = parts.get("quoted") or parts.get("bare") or ""
            password = unquote(parts["encoded"]) if "encoded" in parts else re.sub(r"\\(.)", r"\1", escaped)
            environment["PGPASSWORD"] = password
            dsn = (dsn[: found.start()] + found["before"] + dsn[found.end() :]).rstrip("?&")
    return dsn, environment


def is_in(text: str) -> bool:
    return bool(IN_AN_ADDRESS.search(text) or OTHER_SECRETS.search(text))


def shown(name: str, value: str) -> str:
    """A setting's value, unless it may hold a secret."""
    return WITHHELD if value and (SECRET_SETTING.search(name.lower()) or is_in(value)) else value
