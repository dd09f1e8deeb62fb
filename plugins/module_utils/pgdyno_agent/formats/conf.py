"""Configuration files: PostgreSQL's quoting, units and booleans, and the settings that the lab keeps to itself."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .errors import Refused

MEMORY_UNITS = {"B": 1, "kB": 1 << 10, "MB": 1 << 20, "GB": 1 << 30, "TB": 1 << 40}
TIME_UNITS = {"us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86400}
UNITS: dict[str, float] = {**MEMORY_UNITS, **TIME_UNITS}
NAME = re.compile(r"[a-z_][a-z0-9_]*(\.[a-z_][a-z0-9_]*)?")
QUANTITY = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([A-Za-z]*)\s*", re.ASCII)
# The last name wins there, and Debian links 99-sysctl.conf to /etc/sysctl.conf.
SYSCTL_FILE = "/etc/sysctl.d/99-zz-pgdyno.conf"

DEFAULT_PORT = 5432  # Without a TCP address, only a part of the socket's name.
LAB_SETTINGS = {
    "listen_addresses": "",
    "port": str(DEFAULT_PORT),
    "unix_socket_permissions": "0700",
    "log_destination": "stderr",
    "logging_collector": "off",
    "log_line_prefix": "%n [%p] ",
    "log_checkpoints": "on",
    "lc_messages": "C",
    # A trial whose server crashed must fail, not carry on after recovery.
    "restart_after_crash": "off",
}


def boolean(text: str) -> bool | None:
    """As the server reads one: any beginning of a word that leaves no doubt, in any letter case."""
    word = text.strip().lower()
    for meaning, words, others in ((True, ("true", "yes"), ("on", "1")), (False, ("false", "no"), ("of", "off", "0"))):
        if word in others or (word and any(whole.startswith(word) for whole in words)):
            return meaning
    return None


def quote(value: str) -> str:
    escaped = value.replace("\\", "\\\\").replace("'", "''").replace("\n", "\\n").replace("\r", "\\r")
    return f"'{escaped}'"


def line(name: str, value: object) -> str:
    if not NAME.fullmatch(name):
        raise Refused(f"{name!r} is not the name of a setting")
    return f"{name} = {quote(str(value))}"


def render(settings: Mapping[str, object]) -> str:
    return "".join(line(name, value) + "\n" for name, value in settings.items())


def in_unit(text: str, unit: str | None) -> float | None:
    """A value as a number of pg_settings' unit, such as 8kB; None if it is not a decimal quantity."""
    match = QUANTITY.fullmatch(text)
    if not match or re.fullmatch(r"[-+]?0\d+", match[1]):  # A leading zero means octal.
        return None
    if not match[2]:
        return float(match[1])
    base = re.fullmatch(r"(\d*)(\w+)", unit or "")
    if not base or match[2] not in UNITS:
        return None
    return float(match[1]) * UNITS[match[2]] / (int(base[1] or 1) * UNITS[base[2]])


def render_sysctls(values: Mapping[str, object]) -> str:
    return "".join(f"{name} = {value}\n" for name, value in values.items())
