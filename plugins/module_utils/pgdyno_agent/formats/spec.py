"""What goes down to a host: a plan, with the spec of each trial, and the words that they may use.

Python 3.9 cannot mark one key as optional, so a record with both kinds of key is two classes.
"""

from __future__ import annotations

import re
from typing import Literal, TypedDict

STAND_INS = ("loop", "emulated")
MOST_MEMORY_FOR_TURNS = 0.9  # Of what is available.
PROFILE_NAMES = ("hdd", "cloud", "ssd")
FILESYSTEM_NAMES = ("ext3", "ext4", "xfs", "btrfs")
WRITE_BACK_SYSCTLS = (
    "vm.dirty_background_bytes",
    "vm.dirty_background_ratio",
    "vm.dirty_bytes",
    "vm.dirty_ratio",
    "vm.dirty_expire_centisecs",
    "vm.dirty_writeback_centisecs",
    "vm.dirtytime_expire_seconds",
    "vm.swappiness",
    "vm.vfs_cache_pressure",
)
# These would have mount touch something other than the lab's own device.
FOREIGN_OPTIONS = re.compile(
    r"r?bind|move|remount|loop|offset|sizelimit|u?helper|x-.*|verity.*|logdev|rtdev|device|journal_(dev|path)",
    re.IGNORECASE,
)


def is_plain_mount_option(option: str) -> bool:
    return bool(re.fullmatch(r"\w[\w=:.+-]*", option)) and not FOREIGN_OPTIONS.fullmatch(option.partition("=")[0])


class GoalSpec(TypedDict, total=False):
    objective: str
    min_gain_pct: float
    limits: dict[str, dict[str, float]]
    accept_risks: list[str]
    stock_only: bool


class ExperimentSpec(TypedDict):
    uid: str
    name: str
    goal: GoalSpec


class ScriptSpec(TypedDict, total=False):
    """Has `builtin` or `sql`. Only scripts with a `name` get figures of their own."""

    name: str
    builtin: str
    sql: str
    weight: int


class _Input(TypedDict):
    key: str
    kind: Literal["dump", "backup", "server", "globals", "log", "tables"]


class InputSpec(_Input, total=False):
    """A file or folder on the controller that hosts need. A server's has no `path`, and its address is in no plan.

    Of a log, only the statements of `database` are wanted. If that is just `likely`, another may be the one. With
    `as_logged`, each session is played as the role that the log gives it. A shipped suite's tables are `made_by` a
    command on the controller, which is given the file to write.
    """

    path: str
    database: str | None
    likely: str | None
    as_logged: bool
    made_by: list[str]


class _Database(TypedDict):
    inputs: list[InputSpec]
    name: str | None
    user: str | None
    locale: str | None


class DatabaseSpec(_Database, total=False):
    """The user's own data. What is None is as in the source."""

    allow_outbound: bool


class _EveryWorkload(TypedDict):
    tool: str
    warmup_s: int
    duration_s: int | None
    setup: str
    prepare: str
    cache: Literal["warm", "cold", "hot"]
    keep_log: bool


class WorkloadSpec(_EveryWorkload, total=False):
    """These keys mean the same to the lab whichever tool has them. A tool adds its own in a subclass.

    With `rate_limits`, the trial looks for the highest rate at which no metric is above its limit.
    """

    rate_limits: dict[str, float]
    inputs: list[InputSpec]
    expected_s: int
    scale: float
    clients: int
    rate: float | None
    transactions: int | None
    scripts: list[ScriptSpec]


class _Place(TypedDict):
    device: str


class VolumeSpec(_Place, total=False):
    """A directory has only its `device`. The last four keys are an emulated disk's."""

    filesystem: str
    mount_options: list[str]
    write_cache: str
    size: int | None
    sector_size: int
    profile: str
    write_latency_ms: float
    bandwidth: int | None
    backing: str


class _Volumes(TypedDict):
    volumes: dict[str, VolumeSpec]  # By role: data, wal, tablespace1...
    tablespaces: int
    stand_in: str | None


class StorageSpec(_Volumes, total=False):
    data_checksums: bool


class CrashSpec(TypedDict):
    wait_s: float


class ProbeSpec(TypedDict):
    seconds: int


class SchemaChange(TypedDict):
    """`origin` is the key of the matrix, with its file if it has one."""

    sql: str
    origin: str


class SearchSpec(TypedDict):
    """What to look for after the load, on the trial's own server.

    `counts` has how often each statement ran, unless the objective is the geometric mean. `levels` has the values to
    try for each setting, and `start` those to begin with.
    """

    kinds: list[str]
    seconds: float
    index_budget: float | None
    counts: dict[str, float] | None
    timeout_s: float
    levels: dict[str, list[str]]
    start: dict[str, str]
    query_levels: list[dict[str, str]]


class DropRule(TypedDict, total=False):
    """A search's trial is given up under this `tps`, or once over this `share` is later than `latency_ms`."""

    tps: float
    latency_ms: float
    share: float


class TurnsSpec(TypedDict):
    """The trials of a block are up at once, in `memory_bytes` together, and take turns of `turn_s`."""

    turn_s: float
    memory_bytes: int


class MachineSpec(TypedDict, total=False):
    memory_bytes: int
    cpus: int


class StandbySpec(TypedDict):
    """It has the primary's settings, but for its own. With `promote`, a crash test fails over to it."""

    synchronous: bool
    delay_ms: float
    promote: bool
    settings: dict[str, str]


class PoolerSpec(TypedDict):
    mode: str
    size: int


class _Demand(TypedDict):
    storage: StorageSpec
    kernel: dict[str, int]
    crash: CrashSpec | None


class Demand(_Demand, total=False):
    """What a trial asks of a host, beyond running a server."""

    turns: TurnsSpec
    machine: MachineSpec
    standby: StandbySpec
    pooler: PoolerSpec


def fails_over(demand: Demand) -> bool:
    return bool(demand["crash"] and "standby" in demand and demand["standby"]["promote"])


class _EveryJob(Demand):
    experiment: ExperimentSpec
    key: str
    repeat: int
    block: int
    combination: int
    factors: dict[str, str | int | float]
    engine: str
    expected_s: float


class TrialSpec(_EveryJob, total=False):
    """A probe has only `probe` of these. Only a tuning run's trials have `stage` and `drop`.

    `lab_settings` names those of the `settings` that are no choice. `could_take_turns` is for one that does not.
    One that `is_private` runs on the user's own data, of which nothing may get into its bundle. Its server
    can open no connection, unless it has `allow_outbound`. `driver` or `standby_host` is added once a host is known to
    have one.
    """

    workload: WorkloadSpec
    settings: dict[str, str]
    lab_settings: list[str]
    collect: list[str]
    is_private: bool
    allow_outbound: bool
    could_take_turns: bool
    dataset: str
    client_engine: str
    seed: int
    deadline_s: float
    stage: str
    drop: DropRule | None
    schema: SchemaChange
    schema_under_load: SchemaChange
    per_query: dict[str, dict[str, str]]
    search: SearchSpec
    probe: ProbeSpec
    driver: dict[str, str]
    standby_host: dict[str, str]


class DatasetSpec(TypedDict, total=False):
    """It also has the keys that the tool's descriptor lists as identifying its data, and no others of the workload."""

    key: str
    tool: str
    scale: float | None
    setup: str
    engine: str
    tablespaces: int
    expected_bytes: int
    data_checksums: bool | None
    baseline_engine: str
    database: DatabaseSpec
    chosen_settings: list[str]
    schema: SchemaChange
    like: str  # The key of the baseline's data set, whose statistics it gets.
    base: str  # The key of the data set that the change is made to.


class SourceSpec(TypedDict, total=False):
    """Which of the other keys it has depends on its `kind`."""

    kind: Literal["release", "installed", "url", "git", "folder", "tarball"]
    bindir: str | None
    url: str
    git: str
    ref: str
    commit: str
    path: str
    sha256: str | None


class PatchSpec(TypedDict):
    name: str
    base64: str


class _Varied(TypedDict, total=False):
    varied: list[str]  # The settings in which its trials differ.


class EngineSpec(_Varied):
    name: str
    source: SourceSpec
    patches: list[PatchSpec]
    configure: list[str]
    settings: dict[str, list[str]]  # Every value that it will be asked to take.
