"""Says whether a server is up, and with which settings, from what it answers now."""

from __future__ import annotations

import contextlib
import shlex
from typing import Any

from ..formats import passwords
from ..formats.applied import RunsWith, ServerReport, blank_report, summed_up
from ..formats.errors import LabError
from ..formats.files import Json
from .live_server import LiveServer
from .rollback import Rollback
from .step import Step

SHORTEST_SECRET = 6  # A command such as `true` is none.
CUT_SHORT = "An earlier run was cut short. The next `pgdyno apply` or `pgdyno undo` without --check puts that right."


def without_secrets(result: Json, server: LiveServer) -> Json:
    """Whichever message or field has come to quote a setting that may hold one."""
    changes = result["report"]["server"]["changes"]
    known = [server.params.get("settings") or {}, *(each[key] for each in changes for key in ("settings", "before"))]
    with contextlib.suppress(LabError):
        known.append({name: row["value"] for name, row in server.rows().items()})
    values = {(name, str(value)) for each in known for name, value in each.items() if value}
    secrets = [
        value for name, value in values if passwords.shown(name, value) != value and len(value) >= SHORTEST_SECRET
    ]
    return dict(_withheld(result, sorted(secrets, key=len, reverse=True)))


def _withheld(part: Any, secrets: list[str]) -> Any:
    if isinstance(part, dict):
        return {key: _withheld(value, secrets) for key, value in part.items()}
    if isinstance(part, list):
        return [_withheld(each, secrets) for each in part]
    if isinstance(part, str):
        for secret in secrets:
            part = part.replace(secret, passwords.WITHHELD)
    return part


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
        note = Rollback(server).note
    try:
        rows = server.rows()
    except LabError as error:
        why = " ".join(str(error).removeprefix("psql failed: ").removeprefix("psql: error: ").split())
        if not (note and note["restarts"]):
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
        found |= {"changes": now.old.changes, "waiting": now.waiting(), "undo_waits": now.undo_waits()}
        found["warnings"] += now.out_of_force()
        names = list(now.old.settings) if names is None else names
    found["settings"] = {
        name: rows[name]["value"] if name in rows else None for name in [*(names or []), *found["waiting"]]
    }
    return summed_up(found)
