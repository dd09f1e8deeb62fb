"""Has a server's own program read settings in a scratch folder, before any of the server's files is touched."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from ..cluster.settings import reasons_in
from ..formats import conf
from ..formats.errors import Refused
from ..host import facts
from ..system import commands
from .launch import Launch
from .live_server import LiveServer, Row

# From 15, asking for this takes the program through all of its start but the making of shared memory.
SHARED_MEMORY, SINCE = "shared_memory_size", 15
# They would lead the rehearsal to the real server's files.
PLACES = re.compile(r"data_directory|(config|hba|ident|external_pid)_file|ssl.*|lc_messages|log_min_messages")
AUTOMATIC = ("-1", "0")


class Rehearsal:
    def __init__(self, server: LiveServer, launch: Launch) -> None:
        self._server, self._launch = server, launch
        self._known: dict[tuple[str, str], str | None] = {}

    def _ask(self, name: str, settings: dict[str, str]) -> subprocess.CompletedProcess[str]:
        owner, data = self._server.as_owner, Path(self._launch["data"])
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / "global").mkdir()
            for copied in ("PG_VERSION", "global/pg_control"):
                shutil.copyfile(data / copied, folder / copied)
            kept = {key: value for key, value in settings.items() if not PLACES.fullmatch(key)}
            (folder / "postgresql.conf").write_text(conf.render(kept), encoding="utf-8")
            for path in [*folder.rglob("*"), folder] if owner else ():
                os.chown(path, owner["user"], owner["group"])
            command = [self._launch["program"], "-D", folder, "-C", name]
            environment = {**self._launch["environment"], "LC_ALL": "C", "LANGUAGE": ""}
            return commands.attempt(command, env=environment, start_new_session=True, **owner)

    def check_values(self, settings: dict[str, str]) -> None:
        if (result := self._ask("port", settings)).returncode != 0:
            raise Refused(f"this server rejects the settings: {reasons_in(result.stderr).strip()}")

    def check_start(self, now: dict[str, str], then: dict[str, str]) -> None:
        """Takes all of the server's settings. A start that cannot be rehearsed as things are proves nothing."""
        if self._server.places["version"] < SINCE:
            return
        result = self._ask(SHARED_MEMORY, then)
        if result.returncode != 0 and self._ask(SHARED_MEMORY, now).returncode == 0:
            cause = re.findall(r"(?:FATAL|postgres): +(.*)", result.stderr) or [result.stderr.strip()]
            raise Refused(f"the server would not start with these settings: {cause[-1]}")
        memory_mb = facts.memory()["MemTotal"] >> 20
        if result.stdout.strip().isdecimal() and int(result.stdout) > memory_mb:
            raise Refused(
                f"the server would need {int(result.stdout):,} MB of shared memory, and the host has {memory_mb:,} MB"
            )

    def as_read(self, name: str, value: str) -> str | None:
        """The value as pg_settings would have it, or None if the server does not take it."""
        if (name, value) not in self._known:
            result = self._ask(name, {name: value})
            self._known[name, value] = result.stdout.removesuffix("\n") if result.returncode == 0 else None
        return value if PLACES.fullmatch(name) else self._known[name, value]

    def differs(self, name: str, value: str, row: Row) -> bool:
        if value in (row["setting"], row["value"]):
            return False
        read = self.as_read(name, value)
        if read in AUTOMATIC and row["type"] == "integer" and row["source"] in ("default", "override"):
            return row["default"] != read  # The server has worked one out.
        return read != (row["setting"] or "")
