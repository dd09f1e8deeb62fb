"""What is stored of an observation. Times are seconds since the epoch."""

from typing import NotRequired, TypedDict

from pgdyno.model.hosts import Hardware

OBSERVATION_FORMAT = 1


class ObservedServer(TypedDict):
    """`address` has the host, port and database, and no user or password."""

    address: str
    version: int
    version_text: str
    standby: bool


class ObservedSetting(TypedDict):
    """`setting` is in the setting's own unit. Both values read `(withheld)` if they could hold a secret."""

    value: str
    setting: str
    unit: str | None
    source: str
    is_default: bool
    pending_restart: bool


class OwnSetting(TypedDict):
    """One that a role or a database has for itself."""

    owner: str
    name: str
    value: str


class Sized(TypedDict):
    name: str
    bytes: int


class Table(Sized):
    live_rows: int
    dead_rows: int


class Sizes(TypedDict, total=False):
    """`tables` are the largest of the database that was connected to. `idle_slots` have the WAL that each holds."""

    databases: list[Sized]
    tables: list[Table]
    wal_bytes: int
    oldest_xid_age: int
    idle_slots: list[Sized]


class Stretch(TypedDict):
    """The time between two readings, which ends `at`. A counter that was reset in it, or cannot be read, is absent."""

    at: float
    seconds: float
    counted: dict[str, float]
    connections: int
    active: float


class Activity(TypedDict):
    """From a look at every session each second. `waits` counts the sessions at work, by what they waited for."""

    looks: int
    waits: dict[str, int]
    most_connections: int
    most_active: int
    longest_transaction_s: float
    longest_idle_in_transaction_s: float


class Statement(TypedDict):
    id: str
    text: str
    calls: float
    total_ms: float
    rows: float
    read_blocks: float
    temp_bytes: float
    share_pct: float


class Interruption(TypedDict):
    at: float
    what: str


class Observation(TypedDict):
    """`missing` says why a part could not be read. `hardware` is what the user stated, since SQL does not tell it."""

    format: int
    server: ObservedServer
    hardware: Hardware
    began: float
    ended: float
    asked_s: float
    settings: dict[str, ObservedSetting]
    own_settings: list[OwnSetting]
    sizes: Sizes
    stretches: list[Stretch]
    activity: Activity
    statements: list[Statement]
    interruptions: list[Interruption]
    missing: dict[str, str]


class Finding(TypedDict):
    """`weight` runs to 100, which only a risk to the data has. `settings` are the values that it advises."""

    code: str
    weight: int
    summary: str
    settings: dict[str, str]
    arithmetic: NotRequired[list[str]]
