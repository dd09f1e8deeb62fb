"""PgBouncer between the load and the server."""

from __future__ import annotations

import re
import resource
import signal
from pathlib import Path

from ...cluster.database import SUPERUSER, Database, Login
from ...formats import session_state
from ...formats.bundle import PoolerFacts
from ...formats.errors import LabError, Refused
from ...formats.files import last_lines
from ...formats.spec import TrialSpec
from ...system import commands, processes
from ...tools.registry import TOOLS
from ..trial import Part

PREPARES_SINCE = (1, 21)
OWN_SESSIONS = 3  # The lab's.
SPARE_CLIENTS, CLIENTS_OF_A_LOG = 100, 10_000
READ_BACK = ("pool_mode", "default_pool_size", "max_client_conn", "max_prepared_statements")


class Pooler(Part):
    key = "pooler"
    _console: Database | None = None

    @staticmethod
    def is_in(spec: TrialSpec) -> bool:
        return "pooler" in spec

    @staticmethod
    def against(spec: TrialSpec) -> str | None:
        (mode, size), workload = (spec["pooler"]["mode"], spec["pooler"]["size"]), spec["workload"]
        if "driver" in spec:
            return "the pooler takes its clients on the server's own host, and this one has a pgdyno_driver"
        if mode == "session" and workload.get("clients", 0) > size:
            return f"in session mode a pool of {size} would serve only that many of the {workload['clients']} clients"
        texts = [each["sql"] for each in workload.get("scripts", []) if "sql" in each]
        return _broken_by_pooling(texts) if mode == "transaction" else None

    def start(self) -> None:
        trial, wanted, job = self.trial, self.spec["pooler"], self.job
        version = re.findall(r"\d+\.\d+\S*", commands.run(["pgbouncer", "--version"]))[0]
        can_prepare = tuple(map(int, version.split(".")[:2])) >= PREPARES_SINCE
        texts, prepares = TOOLS[self.spec["workload"]["tool"]].sends(job.lab, self.spec)
        if wanted["mode"] == "transaction" and (why := _broken_by_pooling(texts)):
            raise Refused(f"pooler: {why}")
        if wanted["mode"] == "transaction" and prepares and not can_prepare:
            raise Refused(
                f"pooler: transaction pooling would break this workload, since it prepares statements by name, which "
                f"PgBouncer follows from 1.21, and this is {version}"
            )
        room = int(trial.settings["max_connections"]["value"]) - OWN_SESSIONS
        if min(wanted["size"], clients := self.spec["workload"].get("clients", CLIENTS_OF_A_LOG)) > room:
            raise LabError(
                f"pooler.size: a pool of {wanted['size']} needs a max_connections of {wanted['size'] + OWN_SESSIONS}"
            )
        home, log = job.temporary_folder(), self.folder.bundle / "pgbouncer.log"
        own: dict[str, object] = {"pool_mode": wanted["mode"], "default_pool_size": wanted["size"]}
        own |= {"max_client_conn": clients + SPARE_CLIENTS} | ({"max_prepared_statements": 200} if can_prepare else {})
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 1 << 16), most_files))
        self._process = job.spawn(["pgbouncer", self._configured(home, own)], log, signal.SIGKILL)
        trial.entrance = Database(job, trial.client, str(home), trial.server.port)
        socket = home / f".s.PGSQL.{trial.server.port}"
        processes.wait_until(lambda: socket.exists() or self._process.poll() is not None, 30)
        self._console = trial.entrance.logged_in(Login("pgbouncer"))
        if died := self.blame(LabError()):
            raise died
        trial.resting.append(self._process.pid)
        shown = {row[0]: row[1] for row in self._show("CONFIG") if row[0] in READ_BACK}
        self._facts = PoolerFacts(
            mode=shown["pool_mode"], size=int(shown["default_pool_size"]), version=version, wait_ms=0, settings=shown
        )
        self.folder.keep("pooler", self._facts)

    def _configured(self, home: Path, own: dict[str, object]) -> Path:
        """Only the lab's user can reach its socket, as the server's."""
        server, roles = self.trial.server, {SUPERUSER, self.trial.dataset.login.user, *self.trial.roles}
        (home / "users").write_text(
            "".join('"' + name.replace('"', '""') + '" ""\n' for name in roles), encoding="utf-8"
        )
        labs = {"unix_socket_dir": home, "listen_port": server.port, "auth_type": "trust", "auth_file": home / "users"}
        labs |= {"admin_users": SUPERUSER, "log_connections": 0, "log_disconnections": 0, "listen_backlog": 4096}
        lines = ["[databases]", f"* = host={server.host} port={server.port}", "[pgbouncer]"]
        (home / "pgbouncer.ini").write_text(
            "\n".join([*lines, *(f"{k} = {v}" for k, v in {**labs, **own}.items()), ""])
        )
        return home / "pgbouncer.ini"

    def _show(self, what: str) -> list[list[str]]:
        assert self._console
        command = [
            self.trial.client.program("psql"),
            "--no-psqlrc",
            "--no-align",
            "--pset=footer=off",
            f"--command=SHOW {what}",
        ]
        shown = commands.run(command, env=self._console.environment(), **self.job.lab.credentials())
        return [line.split("|") for line in shown.splitlines()]

    def finish(self) -> None:
        names, *rows = self._show("STATS")
        waited_us, count = (
            sum(int(row[names.index(name)]) for row in rows) for name in ("total_wait_time", "total_xact_count")
        )
        self.folder.keep("pooler", self._facts | {"wait_ms": waited_us / 1000 / max(1, count)})

    def blame(self, error: LabError | OSError) -> LabError | None:
        if not self._console or self._process.poll() is None:
            return None
        return LabError(
            f"PgBouncer died: {last_lines((self.folder.bundle / 'pgbouncer.log').read_text(errors='replace'), 1)}"
        )

    def stop(self) -> None:
        if self._console:
            self._console = None
            self.job.end(self._process)


def _broken_by_pooling(texts: list[str]) -> str | None:
    found = next(filter(None, map(session_state.kept_by, texts)), None)
    return found and f"transaction pooling would break this workload, since it keeps state in its session: {found}"
