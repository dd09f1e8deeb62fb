"""The server to configure: as described, or like one that was observed or benchmarked."""

from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import BeforeValidator, Field

from pgdyno.configuring import likeness
from pgdyno.configuring.likeness import KINDS
from pgdyno.errors import BadInput, NotFound
from pgdyno.inputs.hardware import DescribedHardware
from pgdyno.model.conditions import conditions_of
from pgdyno.model.machines import NEWEST_VERSION, OLDEST_VERSION, Hardware
from pgdyno.model.records import Experiment
from pgdyno.observing import stand_in
from pgdyno.observing.figures import Observed
from pgdyno.observing.observations import observation_of
from pgdyno.store.store import Store
from pgdyno.views.history import HistoryDocument, history_of
from pgdyno_agent.formats.applied import PATCHED_SIGN

USUAL_CONNECTIONS = 100
MOSTLY_READS = 0.05
Major = Annotated[
    int, BeforeValidator(lambda text: str(text).partition(".")[0]), Field(ge=OLDEST_VERSION, le=NEWEST_VERSION)
]


class Description(DescribedHardware):
    """What is stated here overrides what `like` has."""

    like: str | None = None
    connections: int | None = Field(None, ge=1, le=100_000)
    version: Major | None = None
    workload: str | None = None
    patched: bool | None = None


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
        why = f"{like.name} does not say what machine it ran on, so give" if like else "give `like`, or both"
        raise BadInput(f"{why} `cpus` and `memory`")
    kind, runs = _workload(store, stated.workload) if stated.workload else (base.kind, base.runs)
    patched = base.patched if stated.patched is None else stated.patched
    connections, version = stated.connections or base.connections, stated.version or base.version
    return replace(
        base, hardware=hardware, connections=connections, version=version, kind=kind, patched=patched, runs=runs
    )


def _workload(store: Store, word: str) -> tuple[str | None, Experiment | None]:
    if word.strip().lower() in KINDS:
        return word.strip().lower(), None
    try:
        return None, store.experiments.find(word)
    except NotFound:
        raise BadInput(f"workload: expected {', '.join(KINDS)} or an experiment's name, not {word[:100]!r}") from None


def _as_observed(experiment: Experiment, seen: Observed) -> Machine:
    observation = seen.observation
    kind = "read" if stand_in.writing_share(seen) < MOSTLY_READS and seen.total("commits") else "oltp"
    version = min(NEWEST_VERSION, observation["server"]["version"])
    patched = PATCHED_SIGN in observation["settings"]
    return Machine(
        observation["hardware"], int(seen.number("max_connections")), version, kind, patched, None, (experiment, seen)
    )


def _as_benchmarked(store: Store, experiment: Experiment) -> Machine:
    """With several kinds of host, like the first."""
    baselines = [each.configurations[0] for each in conditions_of(store.trials.of(experiment.id))]
    if not (baseline := next((each for each in baselines if each.measured), None)):
        return Machine({}, USUAL_CONNECTIONS, NEWEST_VERSION, "oltp", logged=history_of(store, experiment))
    details = store.trials.details(baseline.measured[0].id)
    read_back = details.get("settings", {}).get("max_connections")
    connections = read_back["setting"] if read_back else USUAL_CONNECTIONS
    version = baseline.major_version or NEWEST_VERSION
    return Machine(
        likeness.hardware_of(details),
        int(connections),
        min(max(version, OLDEST_VERSION), NEWEST_VERSION),
        None,
        runs=experiment,
    )
