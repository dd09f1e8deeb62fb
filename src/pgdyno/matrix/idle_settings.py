"""Refuses a matrix that varies a setting which can have no effect, since all its sides would be the same server."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from pgdyno.errors import BadInput
from pgdyno.model.settings import is_minimal, is_off
from pgdyno.model.spellings import meaning
from pgdyno_agent.formats.spec import EngineSpec, TrialSpec


class Rule(NamedTuple):
    """Settings with these `names` do nothing while `setting`, which is otherwise at its `default`, `is_idle`."""

    names: str
    setting: str
    default: str
    is_idle: Callable[[str], bool] = is_off


RULES = (
    Rule("jit_.*", "jit", "on"),
    Rule("geqo_.*", "geqo", "on"),
    Rule("commit_siblings", "commit_delay", "0"),
    Rule("commit_delay|commit_siblings|wal_sync_method", "fsync", "on"),
    Rule("io_workers", "io_method", "worker", lambda value: value.lower() != "worker"),
    Rule("wal_skip_threshold", "wal_level", "replica", lambda value: not is_minimal(value)),
    Rule("autovacuum_(naptime|(vacuum|analyze)_.*(threshold|scale_factor))", "autovacuum", "on"),
    Rule("bgwriter_lru_multiplier", "bgwriter_lru_maxpages", "100"),
    Rule("parallel_(setup|tuple)_cost", "max_parallel_workers_per_gather", "2"),
    Rule("huge_page_size", "huge_pages", "try"),
)
OF_STANDBYS = re.compile(r"hot_standby.*|max_standby_.*|wal_(receiver|sender)_.*")


def varied_in(compared: list[TrialSpec]) -> list[str]:
    names = dict.fromkeys(name for each in compared for name in each["settings"])
    return [name for name in names if len({each["settings"].get(name) for each in compared}) > 1]


def refuse(compared: list[TrialSpec], engines: Mapping[str, EngineSpec]) -> None:
    """Only a host knows how its installed engines were built, and whether it has huge pages."""
    for name in varied_in(compared):
        reasons = [_why_idle(name, each, engines[each["engine"]]) for each in compared]
        if all(reasons):
            raise BadInput(f"settings.{name}: varying this can have no effect, since {reasons[0]}")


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
    for rule in RULES:
        if re.fullmatch(rule.names, name) and rule.is_idle(value := settings.get(rule.setting, rule.default)):
            return f"{rule.setting} is {value}"
    return None
