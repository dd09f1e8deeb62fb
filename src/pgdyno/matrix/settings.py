"""The `settings` section, as far as it can be checked without an engine."""

import re
from collections.abc import Mapping

from pgdyno.errors import BadInput
from pgdyno.inputs.validation import likely_unit
from pgdyno.model.records import Json
from pgdyno.settings.catalogue import default_of, is_text, unit_of
from pgdyno.settings.notes import IDLE_WHILE, OF_STANDBYS, RESERVED
from pgdyno.settings.spellings import UNITS_BY_LOWER_CASE, as_the_server_takes, is_off, meaning
from pgdyno_agent.formats import conf
from pgdyno_agent.formats.conf import LAB_SETTINGS
from pgdyno_agent.formats.spec import EngineSpec, TrialSpec

MAX_VALUE_LENGTH = 4096


def resolve(fields: Json, may_vary: bool = True) -> dict[str, str]:
    resolved = {name: checked_value(name, value, may_vary) for name, value in fields.items()}
    for name in RESERVED & resolved.keys():
        # `log_checkpoints: on`, copied from a real server's file, asks for nothing new.
        if resolved.pop(name).lower() != LAB_SETTINGS.get(name, "-").lower():
            raise BadInput("the lab sets this itself, to keep its clusters private and legible", f"settings.{name}")
    return resolved


def checked_value(name: str, value: object, may_vary: bool = True) -> str:
    if not conf.NAME.fullmatch(name):
        raise BadInput("this is not the name of a setting", f"settings.{name}")
    if name == "data_checksums":
        raise BadInput("initdb decides that, so the key is storage.data_checksums", "settings.data_checksums")
    if value is None:
        raise BadInput("has no value. Write '' for an empty one", f"settings.{name}")
    if isinstance(value, list) and name.endswith(("_libraries", "_path", "_direct")):
        value = ",".join(map(str, value))
    if isinstance(value, list | dict):
        hint = f". To try several, put settings.{name} under vary" if may_vary else ""
        raise BadInput(f"takes one value{hint}", f"settings.{name}")
    text = str(value)
    if len(text) > MAX_VALUE_LENGTH:
        raise BadInput(f"a value may be at most {MAX_VALUE_LENGTH} characters long", f"settings.{name}")
    match = conf.QUANTITY.fullmatch(text)
    if not match or not match[2] or is_text(name) or text.lower().startswith("0x"):
        return text
    if match[2].lower() not in UNITS_BY_LOWER_CASE:
        own = (unit_of(name) or "").lstrip("8")
        units = next((kind for kind in (conf.MEMORY_UNITS, conf.TIME_UNITS) if own in kind), conf.UNITS)
        raise BadInput(
            f"unknown unit {match[2]!r} in {text}; "
            f"the nearest valid one is {likely_unit(match[2], units)} (of {', '.join(units)})",
            f"settings.{name}",
        )
    return as_the_server_takes(name, text)


def varied_in(compared: list[TrialSpec]) -> list[str]:
    names = dict.fromkeys(name for each in compared for name in each["settings"])
    return [name for name in names if len({each["settings"].get(name) for each in compared}) > 1]


def refuse(compared: list[TrialSpec], engines: Mapping[str, EngineSpec]) -> None:
    """Only a host knows how its installed engines were built, and whether it has huge pages."""
    for name in varied_in(compared):
        reasons = [_why_idle(name, each, engines[each["engine"]]) for each in compared]
        if all(reasons):
            raise BadInput(f"varying this can have no effect, since {reasons[0]}", f"settings.{name}")


def _why_idle(name: str, trial: TrialSpec, engine: EngineSpec) -> str | None:
    settings = trial["settings"]
    if re.fullmatch("jit(_.*)?", name) and "--without-llvm" in engine["configure"]:
        return f"engine {engine['name']} is built without LLVM"
    waits = name == "synchronous_commit" and meaning("settings.synchronous_commit", settings.get(name, "on")) != 0
    if (waits or OF_STANDBYS.fullmatch(name)) and "standby" not in trial:
        return "the matrix has no standby"
    if waits and not trial["standby"]["synchronous"]:
        return "the standby is not synchronous"
    for names, other, idle in IDLE_WHILE:
        value = settings.get(other, default_of(other))
        if re.fullmatch(names, name) and re.fullmatch(idle, "off" if is_off(value) else value.lower()):
            return f"{other} is {value}"
    return None
