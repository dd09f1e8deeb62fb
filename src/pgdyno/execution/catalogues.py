"""Checks a plan's settings against what earlier trials read from its engines."""

import base64
import difflib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pgdyno.errors import BadInput
from pgdyno.matrix import catalogue, engines, versions
from pgdyno.matrix.catalogue import Catalogue
from pgdyno.model.plans import Plan
from pgdyno.model.settings import KNOWN_NAMES
from pgdyno.store.home import DATABASE
from pgdyno.store.store import Store
from pgdyno_agent.formats.spec import EngineSpec

MOST_EXPERIMENTS, MOST_FAULTS_SHOWN = 100, 20
NEARLY_THE_SAME = 0.85
BUILT = ("patched", "stock")


class Known(NamedTuple):
    """Without a `version`, it is the shipped one, and no trial on these hosts has confirmed it."""

    settings: Catalogue
    version: str | None


def known(home: Path, inventory: Path, engine: EngineSpec) -> Known | None:
    """A home that is not there yet is not made."""
    if (home / DATABASE).exists():
        with Store(home) as store:
            for number, tried in store.catalogue.engines_tried(str(inventory), MOST_EXPERIMENTS):
                for each in (each for each in tried if _is_the_same(each, engine)):
                    details = store.trials.details(n) if (n := store.catalogue.trial_on(number, each["name"])) else {}
                    if details.get("settings") and "engine" in details:
                        return Known(catalogue.from_trial(details["settings"]), details["engine"].get("version"))
    return Known(catalogue.shipped(engine["name"]), None) if engine["name"] in BUILT else None


def of_built_in(home: Path, inventory: Path, name: str) -> Known | None:
    defined = engines.definitions(None)
    name = engines.known_name(name, defined)
    return known(home, inventory, engines.resolve(name, defined[name], home))


def _is_the_same(one: EngineSpec, other: EngineSpec) -> bool:
    return all(one.get(key) == other.get(key) for key in ("source", "patches", "configure"))


def check(home: Path, inventory: Path, plan: Plan) -> list[str]:
    """Raises what an engine would refuse. Returns what it probably would, if its source could have changed."""
    doubts: list[str] = []
    faults: list[str] = []
    for engine in (engine for engine in plan["engines"] if engine["settings"]):
        if found := known(home, inventory, engine):
            title = f"engine {engine['name']}" + f" ({found.version})" * bool(found.version)
            can_change = engine["source"]["kind"] in ("folder", "tarball")
            own = catalogue.objections(found.settings, title, engine["settings"])
            (doubts if can_change else faults).extend(own)
        else:
            has_own_source = engine["source"]["kind"] not in ("release", "installed")
            (doubts if has_own_source else faults).extend(_slips(engine))
    if faults:
        raise BadInput("\n".join(faults[:MOST_FAULTS_SHOWN]))
    return doubts


def _slips(engine: EngineSpec) -> Iterator[str]:
    """Of an engine that no trial has read. A fork or a newer version may have any name that is not nearly another."""
    patches = b"".join(base64.b64decode(patch["base64"]) for patch in engine["patches"]).lower()
    for name, values in engine["settings"].items():
        if "." in name or f'"{name}"'.encode() in patches or f"'{name}'".encode() in patches:
            continue
        if name in KNOWN_NAMES:
            refusals = (versions.refusal(name, value, None) for value in values if not engine["patches"])
            yield from (f"settings.{name}: {why}." for why in refusals if why)
        elif near := difflib.get_close_matches(name, KNOWN_NAMES, 1, NEARLY_THE_SAME):
            yield f"settings.{name}: PostgreSQL has no such setting. The nearest is {near[0]}."
