"""An engine as an experiment knows it on one host: its programs and how they were built."""

from __future__ import annotations

import glob
import re
from dataclasses import dataclass
from pathlib import Path

from ..formats.bundle import EngineFacts
from ..formats.errors import LabError, Refused
from ..formats.files import read_json, sha256_of, write_json
from ..formats.spec import EngineSpec
from ..host.lab import Lab, safe_name
from ..system import commands

PACKAGED = ("/usr/lib/postgresql/*/bin/postgres", "/usr/pgsql-*/bin/postgres")
PROGRAMS = ("postgres", "initdb", "psql", "pgbench")
OLDEST_MAJOR = 15


@dataclass(frozen=True)
class Engine:
    facts: EngineFacts

    @property
    def major(self) -> int:
        return self.facts["major"]

    def program(self, name: str) -> Path:
        return Path(self.facts["bindir"]) / name


def _record(lab: Lab, experiment: str, name: str) -> Path:
    return lab.experiment(experiment) / "engines" / f"{safe_name(name)}.json"


def load(lab: Lab, experiment: str, name: str) -> Engine:
    record = _record(lab, experiment, name)
    if not record.exists():
        raise LabError(f"engine {name} is not provisioned on this host: run provision.yml with this plan first")
    return Engine(read_json(record))


def all_of(lab: Lab, experiment: str) -> list[Engine]:
    return [Engine(read_json(record)) for record in sorted((lab.experiment(experiment) / "engines").glob("*.json"))]


def register(
    lab: Lab, experiment: str, spec: EngineSpec, bindir: Path, check_only: bool = False
) -> tuple[Engine, bool]:
    facts = EngineFacts(name=spec["name"], source=spec["source"]) | _describe(lab, bindir)
    record = _record(lab, experiment, spec["name"])
    changed = not record.exists() or read_json(record) != facts
    if changed and not check_only:
        lab.passable_folder(record.parent)
        write_json(record, facts)
    return Engine(facts), changed


def system_bindir() -> Path:
    """The newest packaged PostgreSQL, or else the one on the PATH."""
    packaged = [path for pattern in PACKAGED for path in glob.glob(pattern)]
    packaged.sort(key=lambda path: [int(number) for number in re.findall(r"\d+", path)])
    server = packaged[-1] if packaged else commands.find("postgres")
    if not server:
        raise Refused("engine `system` needs PostgreSQL's server and contrib packages, which are not installed")
    return Path(server).resolve().parent


def _describe(lab: Lab, bindir: Path) -> EngineFacts:
    if missing := [name for name in PROGRAMS if not (bindir / name).is_file()]:
        raise Refused(f"{bindir} lacks {', '.join(missing)}")
    try:
        banner = commands.run([bindir / "postgres", "--version"], **lab.credentials()).strip()
    except LabError as error:
        raise Refused(f"user {lab.user} must be able to reach and run the engine: {error}") from error
    version = re.search(r"\) ((\d+)\S*)", banner)
    if not version or int(version[2]) < OLDEST_MAJOR:
        raise Refused(f"pgdyno needs PostgreSQL {OLDEST_MAJOR} or later, and {bindir} holds {banner}")
    facts: EngineFacts = {"bindir": str(bindir), "version": version[1], "major": int(version[2])}
    if (bindir / "pg_config").is_file():
        listing = commands.run([bindir / "pg_config"], **lab.credentials())
        config = dict(re.findall(r"^(\S+) = (.*)$", listing, re.MULTILINE))
        facts |= {"configure": config.get("CONFIGURE"), "cflags": config.get("CFLAGS")}
    server = bindir / "postgres"
    if compiler := re.search(rb"compiled by ([ -~]+?), \d+-bit", server.read_bytes()):
        facts["compiler"] = compiler[1].decode()
    build = bindir.parent / "build.json"
    provenance: EngineFacts = read_json(build) if build.exists() else {"id": sha256_of(server)[:16]}
    return facts | provenance
