"""Takes a dump from a running server, on the controller. pg_dump only reads, in one read-only transaction."""

from __future__ import annotations

import glob
import os
import re
import shutil
from pathlib import Path
from urllib.parse import unquote

from ..engines.engine import PACKAGED
from ..formats.errors import Refused
from ..host import inputs
from ..host.lab import safe_name
from ..system import commands

PASSWORDS = (
    re.compile(r"(?P<before>^postgres(?:ql)?://[^:@/]*):(?P<encoded>[^/]*)(?=@)"),
    re.compile(r"(?P<before>[?&])password=(?P<encoded>[^&]*)&?"),
    re.compile(r"(?P<before>^|\s)password\s*=\s*(?:'(?P<quoted>(?:[^'\\]|\\.)*)'|(?P<bare>(?:[^\s\\]|\\.)*))"),
)
WHEREABOUTS = re.compile(r"connection to server .*?failed: ", re.DOTALL)


def without_password(dsn: str) -> tuple[str, str | None]:
    """Anybody on the machine can read a command line."""
    for pattern in PASSWORDS:
        if found := pattern.search(dsn):
            parts = found.groupdict()
            escaped = parts.get("quoted") or parts.get("bare") or ""
            password = unquote(parts["encoded"]) if "encoded" in parts else re.sub(r"\\(.)", r"\1", escaped)
            return (dsn[: found.start()] + found["before"] + dsn[found.end() :]).rstrip("?&"), password
    return dsn, None


def _programs(caches: list[Path]) -> list[Path]:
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
    own = cache / "dumps" / f"of-{safe_name(experiment)}"
    if own.exists():
        return own.resolve()
    if not (dsn_file and dsn_file.exists()):
        raise Refused("database.from: this experiment's dump is gone, and pgdyno keeps no address; run the matrix anew")
    draft = own.with_name(f".{own.name}")
    shutil.rmtree(draft, ignore_errors=True)
    own.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft.mkdir()
    try:
        _dump(dsn_file.read_text().strip(), draft, _programs([cache, engines]))
        home = own.with_name(inputs.survey(draft, cache)["fingerprint"])
        if not home.exists():
            draft.replace(home)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    own.unlink(missing_ok=True)
    own.symlink_to(home.name)
    return home


def _dump(dsn: str, folder: Path, programs: list[Path]) -> None:
    address, password = without_password(dsn)
    environment = {"PGCONNECT_TIMEOUT": "30", **commands.outward_environment()}
    environment.update({"PGPASSWORD": password} if password else {})
    options, said = ["--no-password", f"--dbname={address}"], "this machine has no pg_dump; install PostgreSQL's client"
    for program in programs:
        jobs = min(4, len(os.sched_getaffinity(0)))
        command = [program, *options, "--format=directory", f"--jobs={jobs}", "--compress=1", "--no-subscriptions"]
        ran = commands.attempt([*command, "--lock-wait-timeout=60s", f"--file={folder / 'database'}"], env=environment)
        if not ran.returncode:
            # Passwords need a superuser, which a managed service does not give.
            listing = [program.with_name("pg_dumpall"), *options, "--roles-only", "--no-role-passwords"]
            ran = commands.attempt(listing, env=environment)
            statements = [line for line in ran.stdout.splitlines(keepends=True) if line[:1].isupper()]
            if not ran.returncode:
                (folder / "globals").write_text("".join(statements))
            return
        said = WHEREABOUTS.sub("", ran.stderr.replace(address, "the address")).strip()
        shutil.rmtree(folder / "database", ignore_errors=True)
        if "version mismatch" not in said:
            break
    raise Refused(f"database.from: the dump failed: {' '.join(said.splitlines()[:2])}")
