"""How the lab talks to a server: through psql, since a host has no driver for Python."""

from __future__ import annotations

import copy
import json
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

from ..engines.engine import Engine
from ..formats.errors import ServerGone
from ..formats.files import last_lines
from ..host.job import Job
from ..system import commands

SUPERUSER = "pgdyno"
DATABASE = "bench"
WITNESS_TABLE = "pgdyno_witness"  # For crash tests.
# Over TCP, a peer that has vanished must be noticed within a minute.
KEEPALIVES = "connect_timeout=30 keepalives_idle=10 keepalives_interval=5 keepalives_count=6 tcp_user_timeout=60000"
# The files are named so that libpq takes none from ~/.postgresql.
ENCRYPTED = {
    "PGSSLMODE": "require",
    "PGCHANNELBINDING": "require",
    **dict.fromkeys(("PGSSLROOTCERT", "PGSSLCERT"), "/nonexistent"),
}


class Login(NamedTuple):
    """The lab's own sessions always use the default one, which no setting of the user's database reaches."""

    database: str = DATABASE
    user: str = SUPERUSER


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "E'" + text.replace("\\", "\\\\").replace("'", "''").replace("\n", "\\n") + "'"


class Database:
    """`host` is an address, or the folder of a socket."""

    def __init__(self, job: Job, engine: Engine, host: str, port: int, password_file: Path | None = None) -> None:
        self.job = job
        self.engine = engine
        self.host = host
        self.port = port
        self.login = Login()
        self.options = ""
        self.is_encrypted = False
        self._password_file = password_file

    def logged_in(self, login: Login) -> Database:
        other = copy.copy(self)
        other.login = login
        return other

    def environment(self) -> dict[str, str]:
        """With this, any libpq program finds the lab's server and no other."""
        variables = {
            "PGHOST": self.host,
            "PGPORT": str(self.port),
            "PGUSER": self.login.user,
            "PGDATABASE": self.login.database,
        }
        if self.options:
            variables["PGOPTIONS"] = self.options
        if self._password_file:
            variables["PGPASSFILE"] = str(self._password_file)
        if self.is_encrypted:
            variables |= ENCRYPTED
        return {**commands.environment(), **variables}

    def psql(self, database: str | None = None) -> list[object]:
        """With a name of its own, psql would hide the server's application_name."""
        options = ["--no-psqlrc", "--no-password", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1"]
        named = f"dbname={database} " if database else ""
        return [self.engine.program("psql"), *options, "--dbname", f"{named}application_name='' {KEEPALIVES}"]

    def run(self, command: commands.Command, log: Path) -> None:
        self.job.run(command, log, env=self.environment())

    def execute(self, sql: str, log: Path, database: str | None = None, **variables: object) -> None:
        script = self.job.temporary_folder() / "script.sql"
        script.write_text(sql, encoding="utf-8", errors="surrogateescape")
        definitions = [f"--set={name}={value}" for name, value in variables.items() if value is not None]
        self.run([*self.psql(database), *definitions, "--file", script], log)


class Session:
    """One psql that answers queries, each with a single JSON value."""

    def __init__(self, database: Database) -> None:
        self._job = database.job
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self._psql = database.job.spawn(
            database.psql(), env=database.environment(), encoding="utf-8", errors="replace", **pipes
        )

    def ask(self, query: str) -> Any:
        psql = self._psql
        assert psql.stdin and psql.stdout and psql.stderr
        try:
            psql.stdin.write(query + ";\n")
            psql.stdin.flush()
            answer = psql.stdout.readline()
        except BrokenPipeError:
            answer = ""
        if not answer:
            raise ServerGone(f"the server stopped answering: {last_lines(psql.stderr.read(), 4)}")
        return json.loads(answer)

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self._job.end(self._psql)
