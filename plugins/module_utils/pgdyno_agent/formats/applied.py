"""What pgdyno has changed on a production server, as the server records it and as a run reports it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, Optional, TypedDict

RECORD_FORMAT = 1
# A server's own values of these decide how much memory and how many workers `configure` may give out.
BEARING_ON_MEMORY = (
    *("autovacuum_max_workers", "autovacuum_work_mem", "hash_mem_multiplier", "huge_pages"),
    *("max_parallel_workers", "max_worker_processes"),
)
PATCHED_SIGN = "checkpoint_write_method"  # Only the patched engine has this setting.
Values = dict[str, Optional[str]]  # None stands for a setting that pgdyno's file does not hold.
RunsWith = Literal["new", "undone", "old", "same"]
WORDS = {
    "new": "the new settings",
    "undone": "the settings from before the change",
    "old": "the old settings",
    "same": "the same settings as before",
}


class _Change(TypedDict):
    """Times are seconds since the epoch. `id` is the same on every server that got the change.

    `before` has what the server ran with, and the last two have what the kernel ran with and what its file held.
    """

    id: str
    at: float
    undone: float | None
    evidence: list[str]
    settings: Values
    before: Values
    sysctls: dict[str, int]
    sysctls_before: dict[str, int]
    sysctl_file_before: dict[str, int]


class Change(_Change, total=False):
    """`undone_by` names the request that took it back, so that the same request again takes back no other.

    `author` and `undo_author` are the people who asked.
    """

    undone_by: str
    author: str
    undo_author: str


class MeasuredOn(TypedDict, total=False):
    """The server that advice comes from. `settings` are those that all of its configurations had."""

    version: int
    patched: bool
    memory_bytes: int
    cpus: int
    settings: dict[str, str]


class ServerReport(TypedDict):
    """`settings` are as read back, and `waiting` has the values that a restart would give.

    `runs_with` is `new` after a change, `undone` after an undo, `old` if either failed or was only checked, and `same`
    if there was nothing to do. `up` is None if the host could not be reached. `summary` says all of that.
    With `undo_waits`, an undo that may restart the server would finish the last one, and take back no other change.
    """

    up: bool | None
    runs_with: RunsWith | None
    role: Literal["primary", "standby"] | None
    settings: Values
    waiting: dict[str, str]
    undo_waits: bool
    restarted: bool
    diff: str
    warnings: list[str]
    error: str | None
    changes: list[Change]
    summary: str


def blank_report(up: bool | None, summary: str, error: str | None = None) -> ServerReport:
    return {
        "up": up,
        "runs_with": None,
        "role": None,
        "settings": {},
        "waiting": {},
        "undo_waits": False,
        "restarted": False,
        "diff": "",
        "warnings": [],
        "error": error,
        "changes": [],
        "summary": summary,
    }


def listed(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {value or repr('')}" for name, value in values.items() if value is not None)


def which_settings(report: ServerReport) -> str:
    if report["runs_with"] == "new" and report["waiting"]:
        return (
            WORDS["old"] if report["settings"].keys() == report["waiting"].keys() else "only some of the new settings"
        )
    if report["runs_with"] == "undone" and report["waiting"]:
        return "the change not yet wholly taken back"
    if report["runs_with"]:
        return WORDS[report["runs_with"]]
    return "these settings from pgdyno" if report["settings"] else "no settings from pgdyno"


def summed_up(report: ServerReport) -> ServerReport:
    """For a server that is up."""
    summary = ": ".join(filter(None, [f"The server is up, with {which_settings(report)}", listed(report["settings"])]))
    waiting = f" A restart is needed for {listed(report['waiting'])}." if report["waiting"] else ""
    return {**report, "summary": f"{summary}.{waiting}"}
