"""Installs settings on a server that is not the lab's, and takes them back if it will not run with them."""

from __future__ import annotations

import contextlib
from pathlib import Path

from ..formats import conf, spec
from ..formats.conf import render_sysctls
from ..formats.errors import LabError, Refused
from ..formats.files import Json
from ..system import sysctl
from ..system.edits import Edit
from .live_server import LiveServer

FILE = "pgdyno.conf"
INCLUDE = f"include '{FILE}'"


def _server_edits(server: LiveServer, settings: dict[str, str], evidence: list[str]) -> list[Edit]:
    """The include goes last, since the last value of a setting wins."""
    main, like = server.config_file, server.config_file.stat()
    comments = "".join(f"# {' '.join(paragraph.split())}\n" for paragraph in evidence)
    lines = [line for line in main.read_bytes().splitlines(keepends=True) if line.strip() != INCLUDE.encode()]
    kept = b"".join(lines)
    return [
        Edit.of(main.with_name(FILE), (comments + conf.render(settings)).encode(), like),
        Edit.of(main, kept + b"\n" * (kept[-1:] not in b"\n") + f"{INCLUDE}\n".encode(), like),
    ]


def apply(server: LiveServer, params: Json, check_only: bool) -> Json:
    # YAML makes booleans of `on` and `off` in a file that somebody typed, and the server takes true and false.
    settings = {name.lower(): str(value) for name, value in params["settings"].items()}
    sysctls = {name: _whole_number(name, value) for name, value in params["sysctls"].items()}
    server.check(settings, FILE)
    edits = _server_edits(server, settings, params["evidence"])
    if sysctls:
        edits.append(Edit.of(Path(params["sysctl_file"]), render_sysctls(sysctls).encode()))
    edits = [edit for edit in edits if edit.before != edit.after]
    stale = {name: value for name, value in sysctls.items() if sysctl.read_all().get(name) != value}
    restart = server.would_need_restart(settings)
    outcome = {"changed": bool(edits or stale or (restart and params["restart"])), "diff": [e.diff() for e in edits]}
    if check_only or not outcome["changed"]:
        return {**outcome, "needs_restart": restart, "restarted": False}
    with contextlib.ExitStack() as way_back:
        try:
            way_back.callback(server.come_back)
            for edit in edits:
                way_back.callback(edit.write, edit.before)
                edit.write(edit.after)
            for name, value in stale.items():
                way_back.callback(sysctl.write, **sysctl.way_back(name))
                sysctl.write(name, value)
            restart = server.reload()
            restarting = bool(restart and params["restart"])
            if restarting:
                server.restart()
            server.verify(settings, FILE, except_for=[] if restarting else restart)
        except (LabError, OSError) as error:
            way_back.close()
            raise LabError(f"{error}\nThe change was rolled back, and the server runs as before.") from error
        way_back.pop_all()
    return {**outcome, "needs_restart": [] if restarting else restart, "restarted": restarting}


def _whole_number(name: str, value: object) -> int:
    if name not in spec.WRITE_BACK_SYSCTLS or not str(value).isdecimal():
        raise Refused(f"pgdyno_apply_sysctls: {name} = {value} is not a write-back sysctl with a whole number")
    return int(str(value))
