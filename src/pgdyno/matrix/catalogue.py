"""An engine's settings with their units and ranges, and what they say against a value."""

import functools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypedDict

import msgspec

from pgdyno.inputs.validation import nearest
from pgdyno.model.settings import PATCHED_DEFAULTS
from pgdyno.model.spellings import in_largest_unit
from pgdyno_agent.formats import conf
from pgdyno_agent.formats.bundle import SettingRow

# The server takes these, and lists none of them.
UNLISTED = ("role", "seed", "session_authorization", "sort_mem", "vacuum_mem", "ssl_ecdh_curve", "default_with_oids")
UNLISTED_OPTIONS = {"wal_level": ("archive", "hot_standby")}
LOG_LEVELS = ("debug", "info", "log", "fatal", "panic")
NO_BOUND = 2**30 - 1  # From here on, a bound is only that of the number's type.


class Entry(TypedDict):
    """As pg_settings has it. `default`, `min` and `max` count in `unit`."""

    type: str
    unit: str | None
    default: str | None
    min: str | None
    max: str | None
    options: list[str] | None
    context: str


Catalogue = dict[str, Entry]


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


@functools.cache
def shipped(engine: str) -> Catalogue:
    """That of the engine that pgdyno builds on x86-64, for use before a trial has read a host's own."""
    whole = msgspec.json.decode(Path(__file__).with_name("catalogue.json").read_bytes(), type=Catalogue)
    return {name: entry for name, entry in whole.items() if engine == "patched" or name not in PATCHED_DEFAULTS}


def shown(entry: Entry, value: str | None) -> str | None:
    return value and in_largest_unit(value, entry["unit"] or "")


def takes(entry: Entry) -> str:
    if entry["type"] in ("integer", "real"):
        kind = "a whole number" if entry["type"] == "integer" else "a number"
        if unit := (entry["unit"] or "").lstrip("0123456789"):
            kind = "a size" if unit in conf.MEMORY_UNITS else "a time"
        least, most = (shown(entry, entry[side]) for side in ("min", "max"))
        return f"{kind} from {least}" + f" to {most}" * (float(entry["max"] or NO_BOUND) < NO_BOUND)
    return {"bool": "on or off", "enum": f"one of {', '.join(entry['options'] or [])}"}.get(entry["type"], "text")


def objections(catalogue: Catalogue, title: str, wanted: Mapping[str, list[str]]) -> Iterator[str]:
    """Only what the engine would certainly refuse. It has the last word on the rest, before the first trial."""
    for name, values in wanted.items():
        if not (entry := catalogue.get(name)):
            if "." not in name and name not in UNLISTED:
                yield f"settings.{name}: {title} has no such setting. The nearest is {nearest(name, catalogue)}."
        elif entry["context"] == "internal":
            yield f"settings.{name}: {title} only shows this, and it cannot be changed."
        else:
            for value in (value for value in values if not fits(name, entry, value.strip().lower())):
                hint = f" The nearest is {nearest(value, entry['options'])}." if entry["options"] else ""
                yield f"settings.{name}: {title} rejects {value!r}: it takes {takes(entry)}.{hint}"


def fits(name: str, entry: Entry, word: str) -> bool:
    if entry["type"] == "enum":
        options = [*map(str.lower, entry["options"] or []), *UNLISTED_OPTIONS.get(name, ())]
        is_switch = bool({"on", "off"} & set(options)) and conf.boolean(word) is not None
        return word in options or is_switch or ("debug1" in options and word in LOG_LEVELS)
    if entry["type"] not in ("integer", "real"):
        return entry["type"] != "bool" or conf.boolean(word) is not None
    if not (quantity := conf.QUANTITY.fullmatch(word)) or re.match(r"[-+]?0[\dx]", word):
        return bool(re.match(r"[-+]?0[\dx]", word))  # Octal and hexadecimal are left to the server.
    own = (entry["unit"] or "").lstrip("0123456789")
    units = {"": ""} | {u.lower(): u for kind in (conf.MEMORY_UNITS, conf.TIME_UNITS) if own in kind for u in kind}
    number = conf.in_unit(quantity[1] + units[quantity[2]], entry["unit"]) if quantity[2] in units else None
    slack = 0.5 * (entry["type"] == "integer")  # The server rounds.
    return (
        number is not None and float(entry["min"] or "-inf") - slack <= number <= float(entry["max"] or "inf") + slack
    )
