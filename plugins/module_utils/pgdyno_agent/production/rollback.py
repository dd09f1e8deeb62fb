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
from .record import INCLUDES, held_lines, with_include

ANY_BYTES = "latin-1"


class EditedFile(TypedDict):
    path: str
    before: str | None
    after: str | None


class Note(TypedDict):
    """`ran` has the values of the settings that only a restart changes. `waited` are those that the files had left.

    Only a run that `restarts` may have stopped the server.
    """

    files: list[EditedFile]
    sysctls: dict[str, int]
    launch: Launch
    started: float
    config_file: str
    own_file: str
    ran: dict[str, str]
    waited: list[str]
    restarts: bool
    request: str


def noted(edit: Edit) -> EditedFile:
    before, after = (None if side is None else side.decode(ANY_BYTES) for side in (edit.before, edit.after))
    return {"path": str(edit.path), "before": before, "after": after}


def _edit(file: EditedFile, note: Note) -> Edit:
    before, after = (None if side is None else side.encode(ANY_BYTES) for side in (file["before"], file["after"]))
    path, config = Path(file["path"]), Path(note["config_file"])
    like = path if path.exists() else config if path.parent == config.parent.resolve() else None
    return Edit(path, before, after, like.stat() if like else None)


def _edits(note: Note) -> list[Edit]:
    return [_edit(file, note) for file in note["files"]]


def _holding(note: Note, content: bytes | None) -> Edit:
    """An earlier change that has never been started with may be what keeps the server down."""
    lines = held_lines({name: note["ran"][name] for name in note["waited"]}, "since a restart failed").encode()
    return Edit.of(Path(note["own_file"]), (content or b"").removesuffix(lines) + lines, os.stat(note["config_file"]))


class Rollback:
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
        if not self._file.exists():
            return None
        found: Note = {"restarts": True, "request": ""} | read_json(self._file)  # An earlier release's has neither.
        return found

    def keep(self, note: Note) -> None:
        """First writes every file that the change or its rollback needs, so that a full disk stops it now or never."""
        edits, own = _edits(note), Edit.of(Path(note["own_file"]), None)
        mask = os.umask(0o077)
        try:
            for edit in [*edits, *([_holding(note, own.before)] if note["waited"] else [])]:
                for content in {edit.before, edit.after}:
                    if content is not None:
                        edit.stage(content)
            write_json(self._file, note)
        except OSError as error:
            self._drop_drafts(note)
            raise LabError(f"nothing was changed, since the files cannot be written: {error.strerror}") from error
        finally:
            os.umask(mask)

    def _drop_drafts(self, note: Note) -> None:
        for edit in (*_edits(note), Edit.of(Path(note["own_file"]), None)):
            edit.drop_drafts()

    def forget(self, note: Note) -> None:
        self._drop_drafts(note)
        self._file.unlink()
        flush(self._folder)

    def recover(self, note: Note) -> str:
        """After a run that was killed. A change that got as far as a running, restarted server stays."""
        started = launches.settle(self._server, note["launch"])
        if started not in (None, note["started"]) and all(map(_is_made, _edits(note))):
            self.forget(note)
            return "An earlier run was cut short after its restart, and its change stands."
        self.take(note)
        return "An earlier run was cut short, and its change has been rolled back."

    def take(self, note: Note) -> None:
        """What somebody has written since is kept. If the run stopped the server, the note stays until it is up."""
        server, launch = self._server, note["launch"]
        for edit in reversed(_edits(note)):
            if (now := edit.now()) == edit.after:
                edit.write(edit.before)
            elif now is not None and _includes(now) != _includes(edit.before):
                edit.write(with_include(now, _includes(edit.before)))
        for name, value in note["sysctls"].items():
            sysctl.write(name, value)
        launches.signal_reload(launch)
        rows = server.rows() if launches.settle(server, launch) else None
        is_as_it_ran = rows and all(
            rows[name]["setting"] == value for name, value in note["ran"].items() if name in rows
        )
        is_down = not launches.postmaster(launch["data"])
        if note["restarts"] and not is_as_it_ran and (is_down or server.params["restart"]):
            if note["waited"]:
                held = _holding(note, Edit.of(Path(note["own_file"]), None).before)
                held.write(held.after)
            launches.restart(server, launch)
        elif rows:
            server.reload()
        self.forget(note)


def _includes(content: bytes | None) -> bool:
    return any(line.strip() in INCLUDES for line in (content or b"").splitlines())


def _is_made(edit: Edit) -> bool:
    """Of postgresql.conf, only the include is ours."""
    now, is_main = edit.now(), _includes(edit.before) or _includes(edit.after)
    return _includes(now) == _includes(edit.after) if is_main else now == edit.after
