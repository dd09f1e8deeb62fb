"""What comes up from a host: the files of a bundle, each as a type."""

from __future__ import annotations

from typing import Literal, TypedDict

from .spec import SourceSpec

BUNDLE_FORMAT = 1
KERNEL_WORDS = {"on": "write back", "off": "write through"}

# The failures that the controller treats differently from the rest.
Failure = Literal["dropped", "server_killed"]
CrashKind = Literal["filesystem_shutdown", "power_cut", "failover"]


class _Ending(TypedDict):
    format: int
    id: str
    host: str
    state: Literal["done", "failed"]
    error: str | None
    started: float
    finished: float


class Manifest(_Ending, total=False):
    """`transient` says that the host was at fault, and not the configuration."""

    transient: bool | None
    failure: Failure | None


class WriteCache(TypedDict, total=False):
    """What the `device` says of its cache, and what the `kernel` believes."""

    bus: str | None
    device: str
    kernel: str | None


class _Mounted(TypedDict):
    filesystem: str
    mount_options: list[str]


class Emulation(TypedDict, total=False):
    profile: str
    write_latency_ms: float
    bandwidth: int | None
    backing: str
    rpm: int | None


class VolumeFacts(_Mounted, Emulation, total=False):
    """A volume as it was read back. One that is on no block device has few of these."""

    kind: str
    name: str
    device: str | None
    model: str | None
    serial: str | None
    size_bytes: int
    sector_bytes: int
    room_bytes: int
    virtual: bool
    scheduler: str | None
    physical_disks: list[str]
    write_cache: WriteCache
    zfs_sync: str
    trimmed: bool
    battery: bool
    # A user's labels for an imported probe.
    spins: bool
    described: bool


def disk_of(volume: VolumeFacts) -> Literal["ssd", "hdd"] | None:
    """By what the disk says of itself. A virtual one does not say what is under it."""
    if (rpm := volume.get("rpm")) is None or (volume.get("virtual") and not rpm):
        return None
    return "hdd" if rpm else "ssd"


class _Hardware(TypedDict):
    cpu_model: str
    cpus: int
    memory_bytes: int
    disk: VolumeFacts
    virtual: bool
    kernel: str
    sysctls: dict[str, int]


class HostFacts(_Hardware, total=False):
    hostname: str
    os: str
    machine: str
    libc: str
    cpu_governor: str | None
    root: bool
    scratch_models: list[str | None]
    kind: str | None
    # Its part in the inventory.
    is_driver: bool
    driver: str | None
    standby: str | None


class AppliedPatch(TypedDict):
    name: str
    sha256: str


class EngineFacts(TypedDict, total=False):
    """An engine that the lab did not build lacks `patches` and the keys after it."""

    name: str
    source: SourceSpec
    id: str
    bindir: str
    version: str
    major: int
    configure: str | None
    cflags: str | None
    compiler: str
    patches: list[AppliedPatch]
    libc: str
    kernel_headers: str | None


class Progress(TypedDict):
    """Reported during long work on a host, such as a build. It has a `share` once that can be told."""

    activity: str
    share: float | None
    seconds_left: float | None


class _LeftOut(TypedDict, total=False):
    left_out_extensions: list[str]


class DatabaseFacts(_LeftOut):
    """The user's own data, as it was read back. `own_settings` are those that the database or the role overrides."""

    fingerprint: str
    name: str
    user: str
    owner: str
    encoding: str
    locale: str
    locale_provider: str
    extensions: list[str]
    size_bytes: int
    own_settings: list[str]


class StandbyFacts(TypedDict):
    """`round_trip_ms` is the quickest write of WAL there, with its answer. `delay_ms` is what the lab added."""

    synchronous: bool
    delay_ms: float
    round_trip_ms: float
    is_remote: bool
    settings: dict[str, str]


class PoolerFacts(TypedDict):
    """`wait_ms` is how long a transaction waited for a server's connection on average, warm-up included."""

    mode: str
    size: int
    version: str
    wait_ms: float
    settings: dict[str, str]


class SchemaObject(TypedDict):
    """An index, extended statistics, or a column's statistics target. `name` and `table` are qualified and quoted."""

    kind: Literal["index", "statistics", "target"]
    name: str
    table: str
    definition: str
    is_partitioned: bool
    size_bytes: int


class SchemaFacts(TypedDict):
    """What a schema change did. `size_bytes` is how much the database grew, and `analyzed` has tables."""

    sql: str
    seconds: float
    size_bytes: int
    search_path: str
    added: list[SchemaObject]
    removed: list[SchemaObject]
    analyzed: list[str]


class HeldLock(TypedDict):
    relation: str
    mode: str
    seconds: float


class LiveChange(TypedDict):
    """A schema change that was made under load. `waited_s` is summed over the load's sessions."""

    sql: str
    seconds: float
    locks: list[HeldLock]
    waited_s: float
    longest_wait_s: float


class FoundChange(TypedDict):
    """One part of a search's answer, which has its `sql` or its `settings`. Those for one `query` name it.

    `gain_pct` is what the whole loses without it. `statements` has the time of each that it moves, without and with it.
    `write_us` is what it adds to the writing of a row, which takes `usual_write_us` without it.
    """

    kind: Literal["indexes", "statistics", "plans"]
    sql: str | None
    settings: dict[str, str]
    query: str | None
    gain_pct: float
    statements: dict[str, tuple[float, float]]
    size_bytes: int
    build_s: float
    write_us: float | None
    usual_write_us: float | None


class Found(TypedDict):
    """A search's answer. `tried` counts the candidates by kind, and `untried` those for which time or room ran out."""

    changes: list[FoundChange]
    tried: dict[str, int]
    untried: int
    index_budget: float
    unused_indexes: dict[str, int]
    seconds: float


class SettingRow(TypedDict):
    """A row of pg_settings. `value` is as SHOW gives it."""

    value: str
    setting: str
    unit: str | None
    type: str
    source: str
    context: str
    category: str
    default: str | None
    min: str | None
    max: str | None
    options: list[str] | None


class _Work(TypedDict, total=False):
    """`counters` only rise. `autovacuum` has what each of its workers is doing."""

    counters: dict[str, float]
    autovacuum: list[str]
    replay_lag_s: float | None  # With a standby, and null if that is not connected.


class ServerCounters(_Work):
    lsn: int
    reported_wal_bytes: int
    reported_write_bytes: int | None  # From version 18.
    wal_used_bytes: int
    wal_folder_bytes: int


class Sample(ServerCounters):
    time: float
    cpu_ticks: dict[str, int]
    dirty_bytes: int
    writeback_bytes: int
    devices: dict[str, dict[str, int]]  # Each role's counters.


class Span(TypedDict):
    """Rates are over `start` to `end`. Transactions count from `count_from`, which can be a little before `start`."""

    start: float
    end: float
    count_from: float
    threads: int


class ClientUse(TypedDict):
    cpus: int
    cores_used: float
    before: dict[str, int]
    after: dict[str, int]


class Window(Span):
    """A driver's also has the `clock_offset_s` by which its times were moved to the server's clock."""

    launched: float
    exit_status: int
    client: ClientUse


class Turns(TypedDict):
    """When a paired trial had the host, by the host's clock. Its window and samples go by its own clock."""

    spans: list[tuple[float, float]]


class Neighbours(TypedDict):
    """What others took of the host during the load. The shares are of all its CPUs."""

    steal_share: float
    cpu_share: float
    io_bytes_per_s: float


class StoredHistogram(TypedDict):
    """In microseconds. A bucket is its lowest value and its count."""

    buckets: list[tuple[int, int]]
    worst: list[int]
    count: int
    total: int
    total_of_squares: int


class _Log(TypedDict):
    histogram: StoredHistogram
    seconds: list[tuple[int, int, int, int]]  # The second, and its count, total latency and worst latency.
    failed: int
    skipped: int
    unreadable: int


class ScriptLog(TypedDict):
    histogram: StoredHistogram
    failed: int
    skipped: int


MOST_UNLIKE_THE_LOG = 0.05


class _Lost(TypedDict, total=False):
    """Lines that were not read, statements with a cut parameter, and the share of the log that could not be played."""

    unread: int
    cut: int
    lost_share: float


class Replayed(_Lost):
    """How a replay differed from its log. Statements are counted over all of it, and `failed` is by SQLSTATE.

    `texts` has each kind of statement without its values. `behind_cpu_s` is what the player used while it was late.
    """

    fingerprint: str
    texts: dict[str, str]
    played: int
    seconds: float
    skipped: dict[str, int]
    failed: dict[str, int]
    succeeded: int
    cancelled: int
    worst_lag_s: float
    behind_s: float
    behind_cpu_s: float


class Outcome(TypedDict, total=False):
    """How a statement ended. `digests` has some of its executions, the same ones in every trial, and null for a result
    that is not determined. One that `races` reads what another session writes meanwhile.
    """

    error: str
    digests: list[str | None]
    races: bool


class Transactions(_Log, total=False):
    """The last three are DBT-2's."""

    scripts: dict[str, ScriptLog]
    outcomes: dict[str, Outcome]
    logged_as: str
    replay: Replayed
    notpm: float
    types: dict[str, dict[str, float]]
    kit_version: str


class RateStep(TypedDict):
    """One run of a search for the highest rate. The first has no `rate`. `figures` has the metrics with a limit."""

    rate: float | None
    seconds: int
    tps: float
    figures: dict[str, float]
    kept: bool
    confirms: bool


class _Survival(TypedDict):
    kind: CrashKind
    acknowledged: int
    lost_commits: int
    consistent: bool | None
    worst_point: bool


class Crash(_Survival, total=False):
    recovery_s: float
    damage: str
    proves: str  # The controller adds this.
