"""Checks a plan's settings against what earlier trials read from its engines."""

import base64
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pgdyno.errors import BadInput, raise_any
from pgdyno.model.plans import Plan
from pgdyno.settings import refusals
from pgdyno.settings.catalogue import KNOWN_NAMES, OF_ENGINE, Catalogue, from_trial
from pgdyno.store.home import DATABASE
from pgdyno.store.store import Store
from pgdyno_agent.formats.spec import EngineSpec

MOST_EXPERIMENTS = 100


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
                        return Known(from_trial(details["settings"]), details["engine"].get("version"))
    return Known(OF_ENGINE[engine["name"]], None) if engine["name"] in OF_ENGINE else None


def _is_the_same(one: EngineSpec, other: EngineSpec) -> bool:
    return all(one.get(key) == other.get(key) for key in ("source", "patches", "configure"))


def check(home: Path, inventory: Path, plan: Plan) -> list[BadInput]:
    """Raises what an engine would refuse. Returns what it probably would, if its source could have changed."""
    doubts: list[BadInput] = []
    for engine in (engine for engine in plan["engines"] if engine["settings"]):
        if found := known(home, inventory, engine):
            title = f"engine {engine['name']}{f' ({found.version})' if found.version else ''}"
            faults = refusals.of_engine(found.settings, title, engine["settings"])
        else:
            faults = _slips(engine)
        may_differ = ("folder", "tarball") if found else ("folder", "tarball", "git", "url")
        (doubts.extend if engine["source"]["kind"] in may_differ else raise_any)(faults)
    return doubts


def _slips(engine: EngineSpec) -> Iterator[BadInput]:
    """Of an engine that no trial has read. Its patches may add settings, or values."""
    patches = b"".join(base64.b64decode(patch["base64"]) for patch in engine["patches"]).lower()
    for name, values in engine["settings"].items():
        if not (patches and (name in KNOWN_NAMES or re.search(f"[\"']{re.escape(name)}[\"']".encode(), patches))):
            for why, value in {refusals.slip(name, value, None): value for value in values}.items():
                if why:
                    yield BadInput(f"{why}.", f"settings.{name}", value if name in KNOWN_NAMES else None)
