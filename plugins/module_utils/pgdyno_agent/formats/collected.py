"""What is gathered to explain a result, as a bundle holds it. Times are the trial's own, in seconds since the epoch."""

from __future__ import annotations

from typing import TypedDict

COLLECTORS = ("waits", "statements", "profile", "results")
CLIENT, ON_CPU = "client backend", "CPU"


class Looks(TypedDict):
    """The looks at every process that were taken in one second, up to `time`. Each count is summed over them.

    `counts` is by the kind of process, and then by what it waited for.
    """

    time: float
    looks: int
    counts: dict[str, dict[str, int]]


class StatementTotals(TypedDict):
    """`plan` has a line for each node, without conditions or costs. A `generic` one was made without the values."""

    name: str
    text: str
    calls: float
    total_ms: float
    rows: float
    read_blocks: float
    temp_bytes: float
    wal_bytes: float
    plan: list[str] | None
    generic: bool


class Statements(TypedDict):
    seconds: float
    totals: list[StatementTotals]


class Profile(TypedDict):
    """`stacks` counts the samples of each stack, whose functions are joined by semicolons, outermost first."""

    seconds: float
    hertz: int
    event: str
    stacks: dict[str, int]


class Collected(TypedDict, total=False):
    """`missing` says why something could not be gathered."""

    waits: list[Looks]
    statements: Statements
    profile: Profile
    missing: dict[str, str]
