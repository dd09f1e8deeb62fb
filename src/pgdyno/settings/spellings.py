"""One value in its many spellings: 1GB, 1024MB and 131072 pages, or on and true."""

import re
from collections.abc import Mapping

from pgdyno.settings.catalogue import is_text, unit_of
from pgdyno.settings.notes import PATCHED_DEFAULTS
from pgdyno_agent.formats import conf

UNITS_BY_LOWER_CASE = {unit.lower(): unit for unit in conf.UNITS}


def as_the_server_takes(name: str, value: str) -> str:
    """The server takes a unit in only one letter case."""
    match = None if is_text(name) else conf.QUANTITY.fullmatch(value)
    unit = match and UNITS_BY_LOWER_CASE.get(match[2].lower())
    return match[1] + unit if match and unit else value


def as_setting(size_bytes: float) -> str:
    """A size as postgresql.conf takes it, in the largest unit that keeps it whole."""
    kilobytes = int(size_bytes) >> 10
    return next(
        f"{kilobytes >> shift}{unit}"
        for unit, shift in (("GB", 20), ("MB", 10), ("kB", 0))
        if not kilobytes % (1 << shift)
    )


def in_largest_unit(value: str, unit: str) -> str:
    """16384 of 8kB is 128MB. A negative number or 0 is a switch, and has none."""
    counted = re.fullmatch(r"(\d*)([a-zA-Z]+)", unit)
    if not counted or counted[2] not in conf.UNITS or not re.fullmatch(r"\d{1,15}(\.\d+)?", value) or not float(value):
        return value
    units: Mapping[str, float] = conf.MEMORY_UNITS if counted[2] in conf.MEMORY_UNITS else conf.TIME_UNITS
    amount = float(value) * int(counted[1] or 1) * units[counted[2]]
    whole = [name for name in units if round(amount / units[name], 9).is_integer() and amount / units[name] > 0.5]
    return f"{round(amount / units[whole[-1]])}{whole[-1]}" if whole else f"{value}{unit}"


def meaning(key: str, value: object) -> float | str:
    """Equal for two values of a factor if they ask for the same."""
    text, (section, dot, name) = str(value).strip(), key.partition(".")
    if not dot or (section == "settings" and is_text(name)):
        return text.lower()
    text = as_the_server_takes("", text.strip("'\""))
    if (truth := conf.boolean(text)) is not None and not text.isdigit():
        return float(truth)
    match = conf.QUANTITY.fullmatch(text)
    if not match or (match[2] and match[2] not in conf.UNITS):
        return text.lower()
    unit = (unit_of(name) if section == "settings" else None) or ("B" if match[2] in conf.MEMORY_UNITS else "s")
    number = conf.in_unit(text, unit)
    return text if number is None else round(number, 9)


def bytes_of(name: str, value: str) -> float:
    """A bare number is in the setting's own unit."""
    return conf.in_unit(in_largest_unit(value, unit_of(name) or "B"), "B") or 0


def unquoted(value: str) -> str:
    """A value that was copied from a configuration file has that file's quotes."""
    inner = value[1:-1]
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" and value[0] not in inner
    return inner if is_quoted and not inner.startswith("$") else value


def _word(value: object) -> str:
    return str(value).strip().strip("'\"").strip().lower()


def is_off(value: object) -> bool:
    """In any spelling that the server takes, or that a spreadsheet makes of one."""
    return conf.boolean(_word(value).removesuffix(".0")) is False


def is_unset(value: object) -> bool:
    return is_off(value) or _word(value) in ("", "none", "default")


def is_minimal(value: object) -> bool:
    return _word(value) == "minimal"


def needs_patch(name: str, value: object) -> bool:
    if name not in PATCHED_DEFAULTS:
        return False
    default, word = PATCHED_DEFAULTS[name], _word(value)
    if default in ("on", "off"):
        return word != "default" and is_off(value) != (default == "off")
    return word.removesuffix(".0") not in (default, default.removesuffix("ms"), "8kb", "default")


def natural(value: object) -> tuple[int, float, str]:
    """Orders 64kB before 1MB, and both before words."""
    if isinstance(value, int | float):
        return 0, value, ""
    match = conf.QUANTITY.fullmatch(str(value))
    if match and (not match[2] or match[2] in conf.UNITS):
        return 0, float(match[1]) * conf.UNITS.get(match[2], 1), ""
    return 1, 0, str(value).lower()
