"""Other people's edits of a server's files, which would go live with our reload or restart."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator

from ..formats.errors import Refused
from .live_server import ALTER_SYSTEM, OF_THE_SESSION, Line, LiveServer, Row
from .rehearsal import Rehearsal

NOT_APPLIED = "setting could not be applied"


def _is_newer(server: LiveServer, file: str) -> bool:
    return not os.path.exists(file) or os.path.getmtime(file) > server.places["loaded"]


def refuse_errors(lines: list[Line], own_file: str) -> None:
    """A setting in pgdyno's own file may be the very one that is to go, so the rehearsal judges those."""
    faults = [
        f"{line['file']}:{line['line']} ({line['name'] or line['error']})"
        for line in lines
        if line["error"] not in (None, NOT_APPLIED) and not (line["name"] and line["file"] == own_file)
    ]
    if faults:
        raise Refused(
            f"the server's files hold errors, so it would not start. Deal with these first: {', '.join(faults)}"
        )


def not_in_force(
    server: LiveServer,
    rehearsal: Rehearsal,
    rows: dict[str, Row],
    lines: list[Line],
    own_file: str,
    own: Collection[str],
) -> Iterator[tuple[str, bool]]:
    """Each in words, and whether it waits for a restart. pgdyno's file will hold the settings `own`."""
    theirs = {str(line["name"]): line for line in lines if line["name"] and line["file"] != own_file}
    files = {*(line["file"] for line in lines), *(row["file"] for row in rows.values() if row["file"])} - {own_file}
    places = {(line["name"], line["file"]) for line in lines}
    is_edited = any(_is_newer(server, file) for file in files)
    # After any other error, pg_file_settings does not go on to say which lines wait.
    says_which = all(line["error"] in (None, NOT_APPLIED) for line in lines)
    for name, row in rows.items():
        line, needs_restart = theirs.get(name), row["context"] == "postmaster"
        is_ours = (name in own or row["file"] == own_file) and not (line and line["file"].endswith(ALTER_SYSTEM))
        if is_ours or row["source"] in ("command line", *OF_THE_SESSION) or not (needs_restart or is_edited):
            continue
        if not (line or row["source"] == "configuration file"):
            continue
        if line and needs_restart and says_which and not line["error"]:
            continue
        if rehearsal.differs(name, (line["value"] if line else row["default"]) or "", row):
            is_removed = row["file"] not in (None, own_file) and (name, row["file"]) not in places
            if line and not is_removed:
                yield f"{line['file']}:{line['line']} ({name})", needs_restart
            else:
                yield f"the removal of {name} = {row['value']} from {row['file']}", needs_restart


def refuse_pending(found: list[tuple[str, bool]]) -> None:
    if waiting := [words for words, needs_restart in found if needs_restart]:
        raise Refused(
            "somebody else's changes wait for a restart, and would go live with ours. Restart the server yourself, "
            f"or take them back: {', '.join(waiting)}"
        )
    if found:
        raise Refused(
            "somebody else's changes have not been loaded, and would go live with ours. Reload the server yourself, "
            f"or take them back: {', '.join(words for words, _ in found)}"
        )


def unloaded_rules(server: LiveServer, rows: dict[str, Row]) -> Iterator[str]:
    """The server does not show the rules that it has loaded, so a file that was only touched looks the same."""
    for file in (str(rows[name]["setting"]) for name in ("hba_file", "ident_file")):
        if os.path.exists(file) and _is_newer(server, file):
            yield f"{file} was written after the server's last reload. What it holds now takes effect with this change."
