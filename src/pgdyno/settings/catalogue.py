"""Each version's settings, as its pg_settings has them, for use where there is no server to ask.

catalogue.json has the patch series' own, then the newest version's, and for each older one what differs from the next,
with null for what it lacks. They are `from_trial` of builds with lz4 and zstd on x86-64.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

from pgdyno.settings import notes
from pgdyno_agent.formats.bundle import SettingRow

OLDEST_VERSION, NEWEST_VERSION = 13, 18


class Entry(TypedDict):
    """`default`, `min` and `max` count in `unit`."""

    type: str
    unit: str | None
    default: str | None
    min: str | None
    max: str | None
    options: list[str] | None
    context: str


Catalogue = dict[str, Entry]

_STORED = json.loads(Path(__file__).with_name("catalogue.json").read_bytes())
OF_VERSION: dict[int, Catalogue] = {}  # The newest first.
for _major in range(NEWEST_VERSION, OLDEST_VERSION - 1, -1):
    OF_VERSION[_major] = {n: e for n, e in (OF_VERSION.get(_major + 1, {}) | _STORED[str(_major)]).items() if e}
OF_ENGINE = {"stock": OF_VERSION[NEWEST_VERSION], "patched": OF_VERSION[NEWEST_VERSION] | _STORED["patched"]}
_ANY: Catalogue = {name: entry for own in reversed(_STORED.values()) for name, entry in own.items() if entry}
KNOWN_NAMES = frozenset([*(n for n, e in _ANY.items() if e["context"] != "internal"), *notes.UNCATALOGUED.split()])


def from_trial(settings: Mapping[str, SettingRow]) -> Catalogue:
    """Without extensions' settings, which depend on what was loaded. Of text, the default may tell of the host."""
    return {
        name: Entry(
            type=row["type"],
            unit=row["unit"],
            default=None if row["type"] == "string" else row["default"],
            min=row["min"],
            max=row["max"],
            options=row["options"],
            context=row["context"],
        )
        for name, row in sorted(settings.items())
        if "." not in name
    }


def unit_of(name: str) -> str | None:
    """What a bare number counts."""
    return _ANY[name]["unit"] if name in _ANY else None


def context_of(name: str) -> str | None:
    return _ANY[name]["context"] if name in _ANY else None


def default_of(name: str, major: int = NEWEST_VERSION) -> str:
    return (OF_VERSION[major].get(name) or _ANY[name])["default"] or ""


def is_text(name: str) -> bool:
    """A value such as 5x then has no unit. Of an extension's setting that is not known."""
    return "." in name or (name in _ANY and _ANY[name]["type"] == "string")


def needs_restart(name: str) -> bool:
    return any(name in each and each[name]["context"] == "postmaster" for each in OF_VERSION.values())


def is_only_shown(name: str) -> bool:
    return bool(notes.ONLY_SHOWN.fullmatch(name)) or (name in _ANY and _ANY[name]["context"] == "internal")
