"""What is stored of how a trial ran. An imported trial has only the parts that its file stated."""

from typing import Literal, TypedDict

from pgdyno.model.factors import Factors
from pgdyno_agent.formats.bundle import (
    Crash,
    DatabaseFacts,
    EngineFacts,
    Failure,
    Found,
    HostFacts,
    LiveChange,
    Outcome,
    PoolerFacts,
    RateStep,
    Replayed,
    SchemaFacts,
    SettingRow,
    StandbyFacts,
    StoredHistogram,
    VolumeFacts,
)
from pgdyno_agent.formats.collected import StatementTotals
from pgdyno_agent.formats.spec import MachineSpec

WAIT, BACKGROUND = "wait:", "background:"  # How the columns of processes in each wait begin.
Series = dict[str, list[float | None]]  # Columns of equal length. Second 0 is the first that was measured.


class EngineBrief(TypedDict, total=False):
    name: str | None
    version: str | None
    id: str | None
    patches: list[str]


class SettingInForce(TypedDict):
    """A trial of the lab also has the setting's row of pg_settings here."""

    asked: str


class Setup(TypedDict, total=False):
    """Small enough to be read with every trial. `settings` and `kernel` have only what was asked for.

    A trial usually ran just before or after the others of its repeat. If not, `timing` says that it took `turns` with
    them, or that it was made `apart` and has no repeat of its own. `statements` has the text of each of a replay's
    or a suite's.
    """

    timing: Literal["turns", "apart"]
    could_take_turns: bool
    logged_as: str
    stated_storage: dict[str, str]
    collect: list[str]
    lab_settings: dict[str, str]
    engine: EngineBrief
    settings: dict[str, SettingInForce]
    storage: dict[str, VolumeFacts]
    data_checksums: bool
    kernel: Factors
    workload: Factors
    driver: str | None
    crash: Crash | None
    device_use: dict[str, dict[str, int]]
    database: DatabaseFacts
    statements: dict[str, str]
    outcomes: dict[str, Outcome]
    schema: SchemaFacts
    live_change: LiveChange
    machine: MachineSpec
    standby: StandbyFacts
    pooler: PoolerFacts
    per_query: dict[str, str]
    risks: list[str]
    failure: Failure


class DriverFacts(TypedDict):
    name: str | None
    facts: HostFacts | None


class TimedCheckpoint(TypedDict):
    """`start` is on the trial's own time axis."""

    start: float
    cause: str
    buffers: int | None
    write_s: float | None
    sync_s: float | None
    total_s: float | None
    longest_sync_s: float | None


class AutovacuumRun(TypedDict):
    """On the trial's own time axis, to the second."""

    start: float
    end: float
    task: str


class Work(TypedDict, total=False):
    """What the server did in the measured window, each as an amount in one second.

    `waits` has the clients' seconds, and `functions` those of the CPU. `missing` says why something is not there.
    """

    counters: dict[str, float]
    waits: dict[str, float]
    functions: dict[str, float]
    statements: list[StatementTotals]
    missing: dict[str, str]


class Details(TypedDict, total=False):
    """The rest, which is read for one trial at a time."""

    host: HostFacts
    driver: DriverFacts
    engine: EngineFacts
    settings: dict[str, SettingRow]
    storage: dict[str, VolumeFacts]
    series: Series
    histogram: StoredHistogram
    checkpoints: list[TimedCheckpoint]
    rates: list[RateStep]
    replay: Replayed
    work: Work
    plans: dict[str, list[str]]
    found: Found
    autovacuum: list[AutovacuumRun]
    source: str


def asked_settings(setup: Setup) -> dict[str, str]:
    return {name: row["asked"] for name, row in setup.get("settings", {}).items()}
