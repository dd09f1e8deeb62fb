"""Refuses a matrix that varies a setting which can have no effect, since all its sides would be the same server."""

import re
from collections.abc import Mapping

from pgdyno.errors import BadInput
from pgdyno.settings.catalogue import default_of
from pgdyno.settings.notes import IDLE_WHILE, OF_STANDBYS
from pgdyno.settings.spellings import is_off, meaning
from pgdyno_agent.formats.spec import EngineSpec, TrialSpec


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
    settings, is_built = trial["settings"], engine["source"]["kind"] != "installed"
    if re.fullmatch("jit(_.*)?", name) and is_built and "--with-llvm" not in engine["configure"]:
        return (
            f"engine {engine['name']} is built without LLVM. Use `engine: system`, or define an engine with "
            "`configure: --with-llvm`"
        )
    waits = name == "synchronous_commit" and meaning("settings.synchronous_commit", settings.get(name, "on")) != 0
    if waits or OF_STANDBYS.fullmatch(name):
        return "the lab's servers have no standby"
    for names, other, idle in IDLE_WHILE:
        value = settings.get(other, default_of(other))
        if re.fullmatch(names, name) and re.fullmatch(idle, "off" if is_off(value) else value.lower()):
            return f"{other} is {value}"
    return None
