"""Takes a dump from a running server, on the controller. pg_dump only reads, in one read-only transaction."""

from __future__ import annotations

import glob
import os
import re
import shutil
from pathlib import Path

from ..engines.engine import PACKAGED
from ..formats import dumps, passwords
from ..formats.errors import Refused
from ..host.lab import safe_name
from ..system import commands

WHEREABOUTS = re.compile(r"connection to server .*?failed: ", re.DOTALL)


def programs_in(caches: list[Path]) -> list[Path]:
    """The oldest first, since more engines can read what it writes."""
    servers = [*PACKAGED, *(f"{glob.escape(str(cache))}/engines/*/bin/postgres" for cache in caches)]
    found = [path for each in servers for path in glob.glob(each.replace("bin/postgres", "bin/pg_dump"))]
    versions = {
        Path(path): int(version[1])
        for path in filter(None, [*found, commands.find("pg_dump")])
        if (version := re.search(r"\) (\d+)", commands.attempt([path, "--version"]).stdout))
    }
    return sorted(versions, key=versions.__getitem__)


def dump_for(experiment: str, dsn_file: Path | None, cache: Path, engines: Path) -> Path:
    """A folder with `database`, and `globals` if the server gave them. Resuming meets the same dump."""
    own, scratch = dumps.taken_for(safe_name(experiment), cache)
    if own.exists():
        return own.resolve()
    if not (dsn_file and dsn_file.exists()):
        raise Refused(
            "database.from: this experiment's dump is gone, and pgdyno keeps no connection string; run the matrix anew"
        )
    shutil.rmtree(scratch, ignore_errors=True)
    own.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    scratch.mkdir()
    try:
        take(dsn_file.read_text().strip(), scratch, programs_in([cache, engines]))
        return scratch.replace(own)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def take(dsn: str, folder: Path, programs: list[Path], snapshot: str | None = None, name: str = "pg_dump") -> None:
    """Writes `database`, and `globals` if the server gives them. `name` is its sessions'."""
    address, password = passwords.split_off(dsn)
    environment = {"PGCONNECT_TIMEOUT": "30", "PGAPPNAME": name, **commands.outward_environment(), **password}
    options, said = ["--no-password", f"--dbname={address}"], "this machine has no pg_dump; install PostgreSQL's client"
    for program in programs:
        jobs = min(4, len(os.sched_getaffinity(0)))
        command = [program, *options, "--format=directory", f"--jobs={jobs}", "--compress=1", "--no-subscriptions"]
        command += [f"--snapshot={snapshot}"] if snapshot else []
        ran = commands.attempt([*command, "--lock-wait-timeout=60s", f"--file={folder / 'database'}"], env=environment)
        if not ran.returncode:
            _dump_roles(program, options, environment, folder)
            return
        said = WHEREABOUTS.sub("", ran.stderr.replace(address, "the connection string")).strip()
        shutil.rmtree(folder / "database", ignore_errors=True)
        if "version mismatch" not in said:
            break
    raise Refused(f"database.from: the dump failed: {' '.join(said.splitlines()[:2])}")


def _dump_roles(pg_dump: Path, options: list[str], environment: dict[str, str], folder: Path) -> None:
    """Without their passwords, which need a superuser. pg_dumpall would log in to `postgres` unless told otherwise."""
    contents = commands.run([pg_dump.with_name("pg_restore"), "--list", folder / "database"])
    name = re.findall(r"^; +dbname: (.*)", contents, re.MULTILINE)[0]
    command = [pg_dump.with_name("pg_dumpall"), *options, f"--database={name}", "--roles-only", "--no-role-passwords"]
    if not (ran := commands.attempt(command, env=environment)).returncode:
        statements = [line for line in ran.stdout.splitlines(keepends=True) if line[:1].isupper()]
        (folder / "globals").write_text("".join(statements))
