"""Makes a standby of a running server, on whichever host this is."""

from __future__ import annotations

import inspect
import json
import signal
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

from ...cluster import settings
from ...cluster.database import SUPERUSER, Database, Session
from ...cluster.server import Server
from ...formats.spec import TrialSpec, VolumeSpec
from ...storage.volumes import create_volumes
from ...system import delay_line
from ...system.tether import Address, Tether

NAME = "standby"  # Of its connection, and of its slot.
DELAY_LINE = inspect.getsource(delay_line)


class Follower:
    """A base backup, unlike a copy of the data set, has the primary's wal_level and limits in its control file."""

    def __init__(self, primary: Database, spec: TrialSpec, home: Path, size: int, bundle: Path) -> None:
        self._line: subprocess.Popen[Any] | None = None
        self._primary, self._job, log = primary, primary.job, bundle / "agent.log"
        wanted, own = spec["standby"], spec["storage"]["volumes"]["data"]
        # It gets a disk like the primary's, unless that is a real one.
        like: VolumeSpec = own if own["device"] in ("loop", "emulated") else {"device": "directory"}
        storage = spec["storage"] | {"volumes": {"data": like}}
        (volume,) = create_volumes(self._job, storage, home, {"data": size}, log)
        data = volume.folder / "data"
        backing_up = ["--checkpoint=fast", "--wal-method=none", "--no-manifest", "--no-password", f"--pgdata={data}"]
        primary.run([primary.engine.program("pg_basebackup"), *backing_up], log)
        volume.throttle()
        is_cut_off = bool(spec.get("is_private") and not spec.get("allow_outbound"))
        self.server = Server(self._job, primary.engine, data, bundle / "standby.log", is_cut_off)
        way = self._way_to_the_primary(wanted["delay_ms"], log)
        if is_cut_off:
            self.server.confines = [Tether(way).enter]
        self._asked = wanted["settings"]
        following = {"primary_conninfo": self._conninfo(way), "primary_slot_name": NAME}
        self.server.configure({**spec["settings"], **self._asked, **following, "hot_standby": "on"})
        (data / "standby.signal").touch()
        self._job.lab.hand_over(data / "standby.signal")

    def _way_to_the_primary(self, delay_ms: float, log: Path) -> Address:
        host, port = self._primary.host, self._primary.port
        peer: Address = f"{host}/.s.PGSQL.{port}" if host.startswith("/") else (host, port)
        if not delay_ms:
            return peer
        if isinstance(peer, str):
            (listener := socket.socket(socket.AF_UNIX)).bind(path := f"{self._job.temporary_folder()}/.s.PGSQL.{port}")
            self._job.lab.hand_over(Path(path))
            listener.listen()
        else:
            listener = socket.create_server(("127.0.0.1", 0))
        with listener:
            command = [sys.executable, "-I", "-S", "-c", DELAY_LINE, json.dumps([peer, delay_ms / 1000])]
            self._line = self._job.spawn(command, log, signal.SIGKILL, privileged=True, stdin=listener)
            way: Address = listener.getsockname()
        return way

    def _conninfo(self, way: Address) -> str:
        """With every file named, libpq asks no service for the user's home."""
        host, port = (str(Path(way).parent), self._primary.port) if isinstance(way, str) else way
        own = self._primary.environment()
        secure = "sslmode=require channel_binding=require" if self._primary.is_encrypted else "sslmode=disable"
        files = f"passfile={own.get('PGPASSFILE', '/nonexistent')} sslrootcert=/nonexistent sslcert=/nonexistent"
        return f"host={host} port={port} user={SUPERUSER} application_name={NAME} gssencmode=disable {secure} {files}"

    def start(self) -> dict[str, str]:
        """Returns its own settings, as they were read back."""
        self.server.start()
        with Session(self.server) as session:
            actual = settings.read_back(session)
        settings.verify(self._asked, actual, "standby.settings")
        return {name: actual[name]["value"] for name in self._asked}

    def cut_off(self) -> None:
        """What is on its way is lost."""
        if self._line:
            self._line.kill()
