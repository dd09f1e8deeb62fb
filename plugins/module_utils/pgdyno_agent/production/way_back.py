"""A note of how a server was, written before it is changed. If the run is killed, the next one finds it."""

from __future__ import annotations

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from ..formats.errors import LabError
from ..formats.files import fingerprint, flush, read_json, write_json
from ..system import processes, sysctl
from ..system.edits import Edit
from . import launch as launches
from .launch import Launch
from .live_server import LiveServer
from .record import held_lines

ANY_BYTES = "latin-1"


class EditedFile(TypedDict):
    path: str
    before: str | None
    after: str | None


class Note(TypedDict):
    """`ran` has the values of the settings that only a restart changes. `waited` are those that the files had left."""

    files: list[EditedFile]
    sysctls: dict[str, int]
    launch: Launch
    started: float
    config_file: str
    own_file: str
    ran: dict[str, str]
    waited: list[str]


def noted(edit: Edit) -> EditedFile:
    before, after = (None if side is None else side.decode(ANY_BYTES) for side in (edit.before, edit.after))
    return {"path": str(edit.path), "before": before, "after": after}


def _edit(file: EditedFile, note: Note) -> Edit:
    before, after = (None if side is None else side.encode(ANY_BYTES) for side in (file["before"], file["after"]))
    path, config = Path(file["path"]), Path(note["config_file"])
    like = path if path.exists() else config if path.parent == config.parent.resolve() else None
    return Edit(path, before, after, like.stat() if like else None)


def _is_written(edit: Edit) -> bool:
    return Edit.of(edit.path, None).before == edit.after


class WayBack:
    """It holds commands and the server's environment, so it lies where only the user who applies can reach it."""

    def __init__(self, server: LiveServer) -> None:
        default = "/var/lib/pgdyno-apply" if os.geteuid() == 0 else "~/.local/state/pgdyno-apply"
        self._server, self._folder = server, Path(server.params.get("state_dir") or default).expanduser()
        self._file = self._folder / f"{fingerprint([server.params['user'], server.params['connection']])}.json"

    @contextlib.contextmanager
    def alone(self, check_only: bool) -> Iterator[None]:
        """Waits for any other run on this host."""
        if check_only and not self._folder.exists():
            yield
            return
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(self._folder, os.O_RDONLY)

        def is_ours() -> bool:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return True
            return False

        try:
            if not processes.wait_until(is_ours, 2 * self._server.params["timeout"], 0.1):
                raise LabError("another run of pgdyno is still changing a server on this host")
            yield
        finally:
            os.close(descriptor)

    @property
    def note(self) -> Note | None:
        found: Note | None = read_json(self._file) if self._file.exists() else None
        return found

    def keep(self, note: Note) -> None:
        mask = os.umask(0o077)
        write_json(self._file, note)
        os.umask(mask)

    def forget(self) -> None:
        self._file.unlink()
        flush(self._folder)

    def recover(self, note: Note) -> str:
        """After a run that was killed. A change that got as far as a running, restarted server stays."""
        started = launches.settle(self._server, note["launch"])
        if started not in (None, note["started"]) and all(_is_written(_edit(file, note)) for file in note["files"]):
            self.forget()
            return "An earlier run was cut short after its restart, and its change stands."
        self.take(note)
        return "An earlier run was cut short, and its change has been rolled back."

    def take(self, note: Note) -> None:
        """A file that somebody has changed since is left alone. The note stays until the server is up."""
        for edit in (_edit(file, note) for file in reversed(note["files"])):
            if _is_written(edit):
                edit.write(edit.before)
        for name, value in note["sysctls"].items():
            sysctl.write(name, value)
        rows = self._server.rows() if launches.settle(self._server, note["launch"]) else None
        if rows and all(rows[name]["setting"] == value for name, value in note["ran"].items() if name in rows):
            self._server.reload()
        else:
            self._hold_what_waited(note)
            launches.restart(self._server, note["launch"])
        self.forget()

    def _hold_what_waited(self, note: Note) -> None:
        """An earlier change that has never been started with may be what keeps the server down."""
        if note["waited"]:
            file = Edit.of(Path(note["own_file"]), None, Path(note["config_file"]).stat())
            lines = held_lines({name: note["ran"][name] for name in note["waited"]}, "since a restart failed")
            file.write((file.before or b"").removesuffix(lines.encode()) + lines.encode())
