"""Why a server would not start with a value. Only what is certain: the server has the last word on the rest."""

import functools
import re
from collections.abc import Iterator, Mapping

from pgdyno.errors import BadInput, likely, nearest
from pgdyno.settings import notes
from pgdyno.settings.catalogue import KNOWN_NAMES, NEWEST_VERSION, OF_ENGINE, OF_VERSION, OLDEST_VERSION, Entry
from pgdyno.settings.spellings import as_the_server_takes, in_largest_unit, unquoted
from pgdyno_agent.formats import conf

LOG_LEVELS = ("debug", "info", "log", "fatal", "panic")
NO_BOUND = 2**30 - 1  # From here on, a bound is only that of the number's type.


def shown(entry: Entry, value: str | None) -> str | None:
    return value and in_largest_unit(value, entry["unit"] or "")


def takes(entry: Entry) -> str:
    if entry["type"] in ("integer", "real"):
        kind = "a whole number" if entry["type"] == "integer" else "a number"
        if unit := (entry["unit"] or "").lstrip("0123456789"):
            kind = "a size" if unit in conf.MEMORY_UNITS else "a time"
        least, most = (shown(entry, entry[side]) for side in ("min", "max"))
        return (
            f"{kind} from {least} to {most}" if float(entry["max"] or NO_BOUND) < NO_BOUND else f"{kind} from {least}"
        )
    return {"bool": "on or off", "enum": f"one of {', '.join(entry['options'] or [])}"}.get(entry["type"], "text")


def fits(name: str, entry: Entry, value: str) -> bool:
    word = value.strip().lower()
    if entry["type"] == "enum":
        options = [*map(str.lower, entry["options"] or []), *notes.UNLISTED_OPTIONS.get(name, ())]
        is_switch = bool({"on", "off"} & set(options)) and conf.boolean(word) is not None
        return word in options or is_switch or ("debug1" in options and word in LOG_LEVELS)
    if entry["type"] not in ("integer", "real"):
        return entry["type"] != "bool" or conf.boolean(word) is not None
    if not (quantity := conf.QUANTITY.fullmatch(word)) or re.match(r"[-+]?0[\dx]", word):
        return bool(re.match(r"[-+]?0[\dx]", word))  # Octal and hexadecimal are left to the server.
    own = (entry["unit"] or "").lstrip("0123456789")
    units = {"": ""} | {u.lower(): u for kind in (conf.MEMORY_UNITS, conf.TIME_UNITS) if own in kind for u in kind}
    number = conf.in_unit(quantity[1] + units[quantity[2]], entry["unit"]) if quantity[2] in units else None
    slack = 0.5 if entry["type"] == "integer" else 0  # The server rounds.
    return (
        number is not None and float(entry["min"] or "-inf") - slack <= number <= float(entry["max"] or "inf") + slack
    )


def _against(name: str, value: str, entries: list[Entry], meant: str | None) -> str | None:
    """`entries` are that setting's in each version that the server may have."""
    if not entries:
        return f"has no setting {name}{f' (the nearest is {meant})' if meant else ''}"
    if entries[0]["context"] == "internal":
        return f"only shows {name}"
    if any(fits(name, each, value) for each in entries):
        return None
    hint = f" (the nearest is {nearest(value, options)})" if (options := entries[0]["options"]) else ""
    return f"rejects {name} = {value[:60]}: it takes {takes(entries[0])}{hint}"


def of_engine(catalogue: Mapping[str, Entry], title: str, wanted: Mapping[str, list[str]]) -> Iterator[BadInput]:
    for name, values in wanted.items():
        if name in catalogue or not ("." in name or name in notes.UNLISTED):
            entries, meant = ([catalogue[name]], None) if name in catalogue else ([], nearest(name, catalogue))
            for why, value in {_against(name, value, entries, meant): value for value in values}.items():
                if why:
                    yield BadInput(f"{title} {why}.", f"settings.{name}", value if entries else None)


@functools.lru_cache(1000)
def _meant_by(name: str) -> str | None:
    return None if name in KNOWN_NAMES else likely(name, KNOWN_NAMES)


def of_version(name: str, value: str, major: int | None) -> str | None:
    """For a value that no server has seen, such as an import's label. Without a version, why none would take it."""
    catalogues = [OF_VERSION[min(NEWEST_VERSION, max(OLDEST_VERSION, major))]] if major else list(OF_VERSION.values())
    catalogues += [OF_ENGINE["patched"]] if name in notes.PATCHED_DEFAULTS else []
    entries, value = [_at_start(name, each[name]) for each in catalogues if name in each], unquoted(value)
    is_retired = name in KNOWN_NAMES and not any(name in each for each in OF_VERSION.values())
    may_be_new = (major or 0) > NEWEST_VERSION and name not in KNOWN_NAMES and not _meant_by(name)
    may_have_it = "." in name or may_be_new or (is_retired and (major or 0) < OLDEST_VERSION)
    if value.lower() == "default" if entries else may_have_it:
        return None
    why = _against(name, as_the_server_takes(name, value), entries, _meant_by(name))
    return why and f"PostgreSQL {f'{major} ' if major else ''}{why}"


def slip(name: str, value: str, major: int | None) -> str | None:
    """A refusal that shows a mistake. A name that is like none of PostgreSQL's may be a fork's."""
    return of_version(name, value, major) if name in KNOWN_NAMES or _meant_by(name) else None


def _at_start(name: str, entry: Entry) -> Entry:
    options = entry["options"] and [*entry["options"], *notes.OTHER_OPTIONS.get(name, [])]
    return entry | {"options": options, "min": notes.LEAST_AT_START.get(name, entry["min"])}
