"""Experiments, trials and what a trial brings back."""

from dataclasses import dataclass, field
from typing import Any

from pgdyno.model.factors import Factors

Json = dict[str, Any]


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


@dataclass(frozen=True)
class Bundle:
    """A trial's folder, read. A failed trial has only the parts that it got as far as."""

    manifest: Json
    spec: Json
    parts: Json
    checkpoints: list[Checkpoint]


@dataclass(frozen=True)
class Result:
    """All that is stored of a bundle. `setup` is small and read for advice; `details` is for one trial's page."""

    bundle_id: str
    state: str
    error: str | None
    started: float
    finished: float
    metrics: dict[str, float]
    warnings: list[Caveat]
    setup: Json
    details: Json


@dataclass(frozen=True)
class Trial:
    id: int
    repeat: int
    combination: int
    factors: Factors
    state: str
    host: str | None = None
    host_kind: str | None = None
    stand_in: str | None = None
    stage: str = "compare"
    phase: str | None = None
    phase_since: float | None = None
    started: float | None = None
    finished: float | None = None
    expected_s: float = 0
    error: str | None = None
    bundle: str | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    warnings: list[Caveat] = field(default_factory=list)
    setup: Json = field(default_factory=dict)

    @property
    def block(self) -> tuple[str | None, int]:
        """Within one condition, the trials that ran side by side."""
        return self.host, self.repeat

    def warns(self, code: str) -> bool:
        return any(warning.code == code for warning in self.warnings)

    @property
    def failed_by_chance(self) -> bool:
        """The host was at fault: a full disk, or a process that was killed."""
        return self.state == "failed" and self.warns("transient")


@dataclass(frozen=True)
class Goal:
    """What the user wants of a recommendation. A limit has a `min`, a `max` or both."""

    objective: str = "tps"
    min_gain_pct: float = 3
    limits: dict[str, dict[str, float]] = field(default_factory=dict)
    accept_risks: list[str] = field(default_factory=list)
    stock_only: bool = False


@dataclass(frozen=True)
class Experiment:
    id: int
    uid: str
    name: str
    state: str
    created: float
    goal: Goal
    inventory: str | None = None
    phase: str | None = None
    error: str | None = None
    bad_input: bool = False
    cancel_requested: bool = False
    notes: list[str] = field(default_factory=list)
