"""Experiments, trials and what a trial brings back."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, cast, get_args

from pgdyno.model.factors import Factors
from pgdyno.model.setups import Details, DriverFacts, Setup, TimedCheckpoint
from pgdyno_agent.formats.bundle import (
    Crash,
    DatabaseFacts,
    EngineFacts,
    Found,
    HostFacts,
    LiveChange,
    Manifest,
    Neighbours,
    PoolerFacts,
    RateStep,
    Sample,
    SchemaFacts,
    SettingRow,
    StandbyFacts,
    Transactions,
    Turns,
    VolumeFacts,
    Window,
)
from pgdyno_agent.formats.collected import Collected
from pgdyno_agent.formats.spec import GoalSpec, MachineSpec, TrialSpec

# `interrupted` is never stored: it is an active experiment whose worker has gone.
ExperimentState = Literal["queued", "running", "done", "failed", "cancelled", "interrupted"]
# Only an imported table has `cancelled` trials.
TrialState = Literal["queued", "running", "done", "failed", "superseded", "cancelled"]
EXPERIMENT_STATES: tuple[ExperimentState, ...] = get_args(ExperimentState)
ACTIVE_STATES = ("queued", "running")

COMPARE = "compare"
# A tuner's search picks its winner from the trials of this stage, so they are no evidence of its gain.
SEARCH = "search"

AdviceVerdict = Literal["change", "keep", "inconclusive"]
PairVerdict = Literal["improvement", "regression", "same", "inconclusive"]
ProbeVerdict = Literal["honoured", "suspect", "unknown"]
Json = dict[str, Any]  # For what has no fixed keys, such as a user's YAML before it is checked.
IMPORT, OBSERVATION = "import", "observation"
OF_ONE_QUESTION = ("baseline", "where", "pooled")


@dataclass(frozen=True)
class Caveat:
    """A reason not to believe a result. Code acts on `code`; people read `message`."""

    code: str
    message: str


@dataclass(frozen=True)
class Checkpoint:
    """Times are seconds since the epoch. One that did not finish has no write or sync phase."""

    start: float
    cause: str
    buffers: int | None = None
    write_s: float | None = None
    sync_s: float | None = None
    total_s: float | None = None
    longest_sync_s: float | None = None

    def timed_from(self, origin: float) -> TimedCheckpoint:
        return cast(TimedCheckpoint, dataclasses.asdict(self) | {"start": round(self.start - origin, 3)})


class Parts(TypedDict, total=False):
    """A bundle's files, by name. The last two are put together from several."""

    host: HostFacts
    engine: EngineFacts
    storage: dict[str, VolumeFacts]
    settings: dict[str, SettingRow]
    samples: list[Sample]
    window: Window
    turns: Turns
    neighbours: Neighbours
    transactions: Transactions
    database: DatabaseFacts
    rates: list[RateStep]
    collected: Collected
    schema: SchemaFacts
    plans: dict[str, list[str]]
    found: Found
    live_change: LiveChange
    crash: Crash
    probe: dict[str, int]
    driver: DriverFacts
    machine: MachineSpec
    standby: StandbyFacts
    pooler: PoolerFacts
    pg_test_fsync: dict[str, dict[str, float]]


@dataclass(frozen=True)
class Bundle:
    """A trial's folder, read. A failed trial has only the parts that it got as far as."""

    manifest: Manifest
    spec: TrialSpec
    parts: Parts
    checkpoints: list[Checkpoint]
    unread_checkpoint_lines: int = 0


@dataclass(frozen=True)
class Result:
    """All that is stored of a bundle. `setup` is small and read for advice; `details` is for one trial's page."""

    bundle_id: str
    state: TrialState
    error: str | None
    started: float
    finished: float
    metrics: dict[str, float]
    warnings: list[Caveat]
    setup: Setup
    details: Details


@dataclass(frozen=True)
class Trial:
    id: int
    repeat: int
    combination: int
    factors: Factors
    state: TrialState
    host: str | None = None
    host_kind: str | None = None
    stand_in: str | None = None
    stage: str = COMPARE
    phase: str | None = None
    phase_since: float | None = None
    started: float | None = None
    finished: float | None = None
    expected_s: float = 0
    error: str | None = None
    bundle: str | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    warnings: list[Caveat] = field(default_factory=list)
    setup: Setup = field(default_factory=lambda: Setup())

    @property
    def block(self) -> tuple[str | None, int]:
        """Within one condition, the trials that ran side by side. Unpaired runs share only their host."""
        return self.host, 0 if self.setup.get("timing") == "apart" else self.repeat

    def warns(self, code: str) -> bool:
        return any(warning.code == code for warning in self.warnings)

    @property
    def failed_by_chance(self) -> bool:
        """The host was at fault: a full disk, or a process that was killed."""
        return self.state == "failed" and self.warns("transient")


@dataclass(frozen=True)
class Goal:
    """What the user wants of a recommendation. A limit has a `min`, a `max` or both.

    The last three belong to one question, and are never stored. `baseline` picks the configuration to judge against,
    `where` has a KEY=VALUE for the conditions that are meant, and `pooled` draws on like experiments too.
    """

    objective: str = "tps"
    min_gain_pct: float = 3.0
    limits: dict[str, dict[str, float]] = field(default_factory=dict)
    accept_risks: list[str] = field(default_factory=list)
    stock_only: bool = False
    baseline: dict[str, str] = field(default_factory=dict)
    where: list[str] = field(default_factory=list)
    pooled: bool = False

    def as_spec(self) -> GoalSpec:
        return cast(
            GoalSpec, {key: value for key, value in dataclasses.asdict(self).items() if key not in OF_ONE_QUESTION}
        )


class Gain(TypedDict):
    """Positive when the metric got better, whichever way that is. The interval is at 95%."""

    gain_pct: float | None
    interval_pct: tuple[float, float] | None


class StatedGain(Gain):
    """The words say which way the metric went. From a baseline of 0 there is a `difference`, and no percentage."""

    difference: float | None
    in_words: str | None
    interval_in_words: str | None


class Named(TypedDict):
    id: int
    name: str


@dataclass(frozen=True)
class Experiment:
    id: int
    uid: str
    name: str
    state: ExperimentState
    created: float
    goal: Goal
    inventory: str | None = None
    phase: str | None = None
    error: str | None = None
    bad_input: bool = False
    cancel_requested: bool = False
    notes: list[str] = field(default_factory=list)
    phase_share: float | None = None
    note: str | None = None  # The user's own. `notes` are the lab's.
    kind: str = IMPORT  # Or OBSERVATION, or a strategy's name.
    owner: str | None = None

    @property
    def is_the_labs(self) -> bool:
        return self.kind not in (IMPORT, OBSERVATION)


def median_trial(trials: list[Trial], metric: str) -> Trial | None:
    ordered = sorted(trials, key=lambda trial: trial.metrics.get(metric, 0))
    return ordered[(len(ordered) - 1) // 2] if ordered else None
