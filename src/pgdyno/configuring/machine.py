"""The server to configure: as described, or like one that was observed or benchmarked."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from pgdyno.configuring import evidence
from pgdyno.configuring.evidence import KINDS
from pgdyno.errors import BadInput, NotFound, option
from pgdyno.inputs.hardware import DescribedHardware
from pgdyno.model.conditions import conditions_of
from pgdyno.model.hosts import Hardware
from pgdyno.model.records import Experiment
from pgdyno.model.setups import Details
from pgdyno.observing import stand_in
from pgdyno.observing.figures import Observed
from pgdyno.observing.observations import observation_of
from pgdyno.settings import refusals
from pgdyno.settings.catalogue import NEWEST_VERSION, OLDEST_VERSION
from pgdyno.settings.memory import Budget
from pgdyno.settings.spellings import as_the_server_takes
from pgdyno.store.imports import CONF
from pgdyno.store.store import Store
from pgdyno.views.history import HistoryDocument, history_of
from pgdyno_agent.formats.applied import BEARING_ON_MEMORY, PATCHED_SIGN

Basis = Literal["measured", "scaled", "rule"]
USUAL_CONNECTIONS = 100
MOSTLY_READS = 0.05
Major = Annotated[
    int, BeforeValidator(lambda text: str(text).partition(".")[0]), Field(ge=OLDEST_VERSION, le=NEWEST_VERSION)
]


@dataclass(frozen=True)
class Choice:
    """`experiment` is the id of the experiment or observation that it comes from."""

    value: str
    basis: Basis
    reason: str
    experiment: int | None = None


Choices = dict[str, Choice]


def _pairs(text: str) -> dict[str, str]:
    return {
        name.strip().lower(): value.strip().lower()
        for name, _, value in (p.partition("=") for p in text.split(",") if p.strip())
    }


def _checked(text: str) -> str:
    for name, value in _pairs(text).items():
        if name not in BEARING_ON_MEMORY:
            raise ValueError(f"expected NAME=VALUE, for any of {', '.join(BEARING_ON_MEMORY)}, not {name[:60]!r}")
        if why := _refusal(name, value):
            raise ValueError(why)
    return text


def _refusal(name: str, value: str) -> str | None:
    is_plain = name == "huge_pages" or re.fullmatch(r"-1|[1-9][\d.]* ?[a-zA-Z]*|0", value)
    return refusals.of_version(name, value, None) or (None if is_plain else f"{name} must be a plain number")


def _kept(settings: Mapping[str, str]) -> dict[str, str]:
    """What a server has, as far as it bears on the rules."""
    names = [name for name in (*BEARING_ON_MEMORY, "max_connections") if name in settings]
    return {name: as_the_server_takes(name, settings[name]) for name in names if not _refusal(name, settings[name])}


class Description(DescribedHardware):
    """What is stated here overrides what `like` has."""

    like: str | None = None
    connections: int | None = Field(None, ge=1, le=100_000)
    version: Major | None = None
    workload: str | None = None
    patched: bool | None = None
    has: Annotated[str, Field(max_length=1000), AfterValidator(_checked)] | None = None


@dataclass(frozen=True)
class Machine:
    """It runs the workloads of the experiment `runs`, if there is one, and else any of that `kind`."""

    hardware: Hardware
    connections: int
    version: int
    kind: str | None
    patched: bool = False
    runs: Experiment | None = None
    observed: tuple[Experiment, Observed] | None = None
    logged: HistoryDocument | None = None
    has: dict[str, str] = field(default_factory=dict)

    def budget(self, choices: Choices) -> Budget:
        """What is not among the `choices` stays as its server has it. Until work_mem is chosen, it takes nothing."""
        settings = {"work_mem": "0"} | self.has | {name: each.value for name, each in choices.items()}
        return Budget(self.hardware.get("memory_bytes", 0), settings, self.version)

    def is_named(self, experiment: Experiment) -> bool:
        return self.runs is not None and self.runs.id == experiment.id


def described(store: Store, stated: Description) -> Machine:
    like = store.experiments.find(stated.like) if stated.like else None
    observation = like and observation_of(store, like)
    if like and observation:
        base = _as_observed(like, Observed(observation))
    else:
        base = _as_benchmarked(store, like) if like else Machine({}, USUAL_CONNECTIONS, NEWEST_VERSION, "oltp")
    hardware = base.hardware | stated.hardware()
    if not (base.observed or {"cpus", "memory_bytes"} <= hardware.keys()):
        why = f"{like.name} does not say what machine it ran on, so give" if like else f"give {option('like')}, or both"
        raise BadInput(f"{why} {option('cpus')} and {option('memory')}")
    kind, runs = _workload(store, stated.workload) if stated.workload else (base.kind, base.runs)
    patched = base.patched if stated.patched is None else stated.patched
    connections, version = stated.connections or base.connections, stated.version or base.version
    base = replace(base, has=base.has | _kept(_pairs(stated.has or "")))
    return replace(
        base, hardware=hardware, connections=connections, version=version, kind=kind, patched=patched, runs=runs
    )


def _workload(store: Store, word: str) -> tuple[str | None, Experiment | None]:
    if word.strip().lower() in KINDS:
        return word.strip().lower(), None
    try:
        return None, store.experiments.find(word)
    except NotFound:
        raise BadInput(f"expected {', '.join(KINDS)} or an experiment's name, not {word[:100]!r}", "workload") from None


def _as_observed(experiment: Experiment, seen: Observed) -> Machine:
    observation = seen.observation
    kind = "read" if stand_in.writing_share(seen) < MOSTLY_READS and seen.total("commits") else "oltp"
    version = min(NEWEST_VERSION, observation["server"]["version"])
    patched = PATCHED_SIGN in observation["settings"]
    has = _kept({name: row["value"] for name, row in observation["settings"].items()})
    connections = int(seen.number("max_connections"))
    return Machine(observation["hardware"], connections, version, kind, patched, observed=(experiment, seen), has=has)


def _as_benchmarked(store: Store, experiment: Experiment) -> Machine:
    """With several kinds of host, like the first."""
    baselines = [each.configurations[0] for each in conditions_of(store.trials.of(experiment.id))]
    baseline = next((each for each in baselines if each.measured), None)
    details = store.trials.details(baseline.measured[0].id) if baseline else Details()
    settings = {
        name: value
        for conf in store.imports.of(experiment.id, CONF)[-1:]
        for name, value in conf.document["settings"].items()
    }
    settings |= baseline.settings if baseline else {}
    has = _kept(settings | {name: row["value"] for name, row in details.get("settings", {}).items()})
    connections = int(float(has.get("max_connections", USUAL_CONNECTIONS)))
    if not baseline:
        return Machine({}, connections, NEWEST_VERSION, "oltp", logged=history_of(store, experiment), has=has)
    version = min(max(baseline.major_version or NEWEST_VERSION, OLDEST_VERSION), NEWEST_VERSION)
    return Machine(evidence.hardware_of(details), connections, version, None, runs=experiment, has=has)
