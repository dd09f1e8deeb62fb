"""Says whether a server is up, and with which settings, from what it answers now."""

from __future__ import annotations

import contextlib
import difflib
import shlex

from ..formats.applied import RunsWith, ServerReport, blank_report, summed_up
from ..formats.errors import LabError
from ..system.edits import Edit
from .live_server import LiveServer
from .step import Step
from .way_back import WayBack

CUT_SHORT = "An earlier run was cut short. The next `pgdyno apply` or `pgdyno undo` without --check puts that right."


def unified(edits: list[Edit]) -> str:
    sides = [(each.diff()["before"].splitlines(), each.diff()["after"].splitlines(), str(each.path)) for each in edits]
    lines = [line for old, new, path in sides for line in difflib.unified_diff(old, new, path, path, n=0, lineterm="")]
    return "\n".join(lines)


def outlook(needs_restart: list[str], may_restart: bool) -> str:
    """What a check adds."""
    if not needs_restart:
        return "Nothing was changed, and the change needs no restart."
    then = "the real run will make it" if may_restart else "only --restart makes it"
    return f"Nothing was changed. A restart is needed for {', '.join(needs_restart)}, and {then}."


def report(server: LiveServer, names: list[str] | None, runs_with: RunsWith | None) -> ServerReport:
    """Without `names`, it gives all the settings that pgdyno's file holds."""
    note = None
    with contextlib.suppress(OSError):
        note = WayBack(server).note
    try:
        rows = server.rows()
    except LabError as error:
        why = " ".join(str(error).removeprefix("psql failed: ").removeprefix("psql: error: ").split())
        if not note:
            return blank_report(False, f"The server is down, or does not answer: {why}")
        start = shlex.join(note["launch"]["start"])
        return blank_report(
            False, f"The server is DOWN. Run pgdyno again to bring back its old settings, or use: {start}"
        )
    found = blank_report(True, "") | {"runs_with": runs_with, "warnings": [CUT_SHORT] * bool(note)}
    found["role"] = "standby" if server.places["standby"] else "primary"
    with contextlib.suppress(LabError, OSError):
        now = Step(server)
        now.hold_as_the_file_does()
        found |= {"changes": now.old.changes, "waiting": now.waiting()}
        found["warnings"] += now.out_of_force()
        names = list(now.old.settings) if names is None else names
    found["settings"] = {
        name: rows[name]["value"] if name in rows else None for name in [*(names or []), *found["waiting"]]
    }
    return summed_up(found)
