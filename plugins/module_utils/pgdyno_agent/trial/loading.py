"""Makes a data set from a tool's tables or the user's database, either of which the host keeps by its recipe."""

from __future__ import annotations

import contextlib
import re
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import cast

from ..cluster.database import DATABASE, SUPERUSER, WITNESS_TABLE, Database, Session
from ..cluster.server import Server
from ..databases import extensions, links, restoring, schema, search_paths, statistics
from ..databases.dump import Dump
from ..engines import engine as engines
from ..formats import dumps
from ..formats.errors import LabError, Refused
from ..formats.files import Json, fingerprint, tree_size, write_json
from ..formats.redaction import discreet_text
from ..formats.spec import DatasetSpec
from ..host import inputs, kept_tables
from ..host.background import Tell
from ..host.job import Job, exclusive
from ..host.lab import Lab, require_space
from ..system import commands
from ..tools.registry import TOOLS
from ..tools.tool import cpus
from . import dataset

EMPTY_CLUSTER_BYTES = 64 << 20
CHECKSUMS_SINCE = 18  # The version from which initdb turns them on.
DEADLINE_S = 24 * 3600
RECIPE_VERSION = 2  # Data that was loaded by other rules is not used again.
NOT_OF_THE_TABLES = (
    "key",
    "like",
    "setup",
    "engine",
    "baseline_engine",
    "tablespaces",
    "expected_bytes",
    "data_checksums",
)
LOAD_SETTINGS = {"fsync": "off", "wal_recycle": "off", "maintenance_work_mem": "256MB", "autovacuum": "off"}
TABLES_BY_SIZE = """
SELECT jsonb_agg(jsonb_build_array(
    pg_total_relation_size(relid), relid::regclass,
    ARRAY(SELECT indexrelid::regclass FROM pg_index WHERE indrelid = relid))
    ORDER BY pg_total_relation_size(relid) DESC, relname)
FROM pg_stat_user_tables WHERE pg_relation_filenode(relid) IS NOT NULL"""
NO_ROLES = (
    "database.from: pg_dumpall could not read the server's roles, so their privileges and settings would be missing. "
    "Give the output of `pg_dumpall -g` as database.globals"
)
ANALYZE_PARTITIONED = (
    "SELECT 'ANALYZE ' || oid::regclass FROM pg_class WHERE relkind = 'p' AND NOT relispartition \\gexec"
)
# Two engines can share a cluster if they agree in these.
FILE_FORMAT = re.compile(r"^(?:.*version number|Maximum .*|.* block size|Blocks per .*|Data page checksum.*):.*", re.M)


def ensure_loaded(lab: Lab, experiment: str, spec: DatasetSpec, tell: Tell = lambda *_: None) -> bool:
    if dataset.is_loaded(lab, experiment, spec["key"]):
        return False
    if "schema" in spec:
        base = {key: value for key, value in spec.items() if key not in ("schema", "base")}
        ensure_loaded(lab, experiment, cast(DatasetSpec, {**base, "key": spec["base"]}), tell)
    folder = dataset.folder_of(lab, experiment, spec["key"])
    with exclusive(lab, experiment) as job:
        if dataset.is_loaded(lab, experiment, spec["key"]):
            return False
        shutil.rmtree(folder, ignore_errors=True)  # It may link to a database that has been removed.
        job.set_deadline(DEADLINE_S, "loading the data")
        loader = _Loader(job, experiment, spec, tell)
        try:
            _make(job, folder, loader.changed if "schema" in spec else loader.adapted)
        except LabError as error:
            raise type(error)(discreet_text(str(error))) if "database" in spec else error from None
    return True


def packages_for(lab: Lab, experiment: str, spec: DatasetSpec) -> dict[str, str]:
    """Of the extensions that the engine lacks. What is wrong with a dump is left for its restore to say."""
    source = spec["database"]["inputs"][0] if "database" in spec else None
    if source and source["kind"] != "backup":
        path = Path(inputs.load(lab, experiment, source["key"])["path"])
        with contextlib.suppress(Refused, OSError, EOFError, zlib.error):
            engine = engines.load(lab, experiment, spec["engine"])
            return extensions.to_install(engine, path / "database" if source["kind"] == "server" else path)
    return {}


def _make(job: Job, folder: Path, fill: Callable[[Path], Json]) -> None:
    """The folder appears whole or not at all."""
    draft = job.scratch_folder(folder.with_name(f".{folder.name}"))
    write_json(draft / "dataset.json", fill(draft))
    commands.run(["sync", "--file-system", draft])
    draft.replace(folder)


class _Loader:
    def __init__(self, job: Job, experiment: str, spec: DatasetSpec, tell: Tell) -> None:
        self.job, self.experiment, self.spec, self.tell = job, experiment, spec, tell
        self.engine = engines.load(job.lab, experiment, spec["engine"])
        self.is_cut_off = "database" in spec and not spec["database"].get("allow_outbound")

    def _server(self, folder: Path) -> Server:
        return Server(self.job, self.engine, folder / "data", folder / "server.log", self.is_cut_off)

    def _make_empty(self, folder: Path) -> None:
        options = ["--no-sync", "--locale=C", "--encoding=UTF8", "--auth-local=trust", "--auth-host=reject"]
        options += self._checksum_options()
        command = [self.engine.program("initdb"), *options, "--username", SUPERUSER, "--pgdata", folder / "data"]
        self.job.run(command, folder / "load.log")

    def _require_room(self, data_bytes: int, copies: int) -> None:
        require_space(self.job.lab.state, copies * (data_bytes + EMPTY_CLUSTER_BYTES), "the data, with a trial's copy,")

    def _checksum_options(self) -> list[str]:
        """Unless the matrix says, every engine gets the baseline's default, or versions would differ in this too."""
        baseline = engines.load(self.job.lab, self.experiment, self.spec.get("baseline_engine", self.spec["engine"]))
        wanted = self.spec.get("data_checksums")
        if baseline.major >= CHECKSUMS_SINCE if wanted is None else wanted:
            return ["--data-checksums"]
        return ["--no-data-checksums"] if self.engine.major >= CHECKSUMS_SINCE else []

    def adapted(self, folder: Path) -> Json:
        """A link to the kept data, unless the matrix asks for a change to it. A setup may read files or the clock."""
        kept = self._restored(folder) if "database" in self.spec else self._tables()
        model = dataset.load(self.job.lab, self.experiment, self.spec["like"]) if "like" in self.spec else None
        is_unlike = bool(model and model.data != kept.data)
        is_adapted = bool(self.spec["setup"] or self.spec["tablespaces"] or is_unlike) and not kept.fault
        self._require_room(kept.size, 1 + is_adapted)
        described = {name: value for name, value in vars(kept).items() if name != "folder"}
        server, log = self._server(folder), folder / "load.log"
        if kept.database:
            extensions.require(self.engine, kept.database["extensions"])
        if is_adapted:
            self.tell("Running the setup", None)
            self.job.run(["cp", "--archive", kept.data, server.data], log)
            server.start()
            database = restoring.as_superuser(server, kept.login.database) if kept.database else server
            if self.spec["setup"]:
                database.execute(self.spec["setup"], log, scale=self.spec["scale"])
            described["tablespaces"] = _deal_tables(database, self.spec["tablespaces"], log)
            self._freeze(server, kept.login.database, log)
            if model and is_unlike:
                statistics.take_over(restoring.as_superuser(server, kept.login.database), model.data.parent, log)
            if kept.database:
                described["database"] = kept.database | restoring.read_back(
                    server, kept.login, kept.database["fingerprint"]
                )
            described.update(_stop(server, log))
        else:
            server.data.symlink_to(kept.data)
        if kept.database:
            restoring.refuse_overridden(described["database"], self.spec["chosen_settings"])
        return described

    def changed(self, folder: Path) -> Json:
        """A copy of the data set that it is based on, so that the two differ in nothing else."""
        base = dataset.load(self.job.lab, self.experiment, self.spec["base"])
        self._require_room(base.size, 2)
        self.tell("Making the schema change", None)
        server, log = self._server(folder), folder / "load.log"
        self.job.run(["cp", "--archive", base.data, server.data], log)
        server.configure(schema.SETTINGS)
        server.start()
        facts = schema.change(server, base.login, self.spec["schema"], bool(base.database), log)
        described = {name: value for name, value in vars(base).items() if name != "folder"}
        return {**described, **_stop(server, log), "schema": facts}

    def _tables(self) -> dataset.Dataset:
        lab, tool = self.job.lab, TOOLS[self.spec["tool"]]
        shape = {key: value for key, value in self.spec.items() if key not in NOT_OF_THE_TABLES}
        made_by = [self.engine.facts["id"], self._checksum_options(), tool.edition(lab, self.experiment)]
        home = kept_tables.folder(lab) / fingerprint([RECIPE_VERSION, shape, made_by])
        if not home.exists() or dataset.read(home).fault:
            shutil.rmtree(home, ignore_errors=True)
            kept_tables.make_room(lab, 2 * (self.spec.get("expected_bytes", 0) + EMPTY_CLUSTER_BYTES))
            self._require_room(self.spec.get("expected_bytes", 0), 2)
            _make(self.job, home, self._load_tables)
        home.touch()
        return dataset.read(home)

    def _load_tables(self, folder: Path) -> Json:
        self.tell("Loading the tables", None)
        self._make_empty(folder)
        server, log = self._server(folder), folder / "load.log"
        server.configure(LOAD_SETTINGS)
        server.start()
        server.execute(f"CREATE DATABASE {DATABASE}", log, database="postgres")
        fault = TOOLS[self.spec["tool"]].load_tables(server, self.experiment, self.spec, log)
        server.execute(
            f"CREATE TABLE {WITNESS_TABLE} (n bigint); VACUUM (FREEZE, ANALYZE); {schema.SETTLE_CATALOGS}", log
        )
        return {**_stop(server, log), "fault": fault}

    def _restored(self, scratch: Path) -> dataset.Dataset:
        wanted, lab = self.spec["database"], self.job.lab
        files = {each["key"]: inputs.load(lab, self.experiment, each["key"]) for each in wanted["inputs"]}
        content = fingerprint({key: each["fingerprint"] for key, each in files.items()})
        self._make_empty(scratch)
        control = commands.run([self.engine.program("pg_controldata"), scratch / "data"], **lab.credentials())
        asked = [wanted["name"], wanted["user"], wanted["locale"], self.spec.get("data_checksums")]
        recipe = [RECIPE_VERSION, content, asked, self.is_cut_off, self.engine.major, FILE_FORMAT.findall(control)]
        home = inputs.shelf(lab, self.experiment, wanted["inputs"][0]) / "databases" / fingerprint(recipe)
        if not home.exists():
            self._require_room(files["database"]["size_bytes"], 2)
            _make(self.job, home, lambda folder: self._restore(folder, scratch / "data", files, content))
        shutil.rmtree(scratch / "data", ignore_errors=True)
        return dataset.read(home)

    def _restore(self, folder: Path, empty: Path, files: dict[str, inputs.Input], content: str) -> Json:
        server, log, wanted = self._server(folder), folder / "load.log", self.spec["database"]
        kind, source = wanted["inputs"][0]["kind"], Path(files["database"]["path"])
        left_out: list[str] = []
        if kind == "backup":
            checksums = self.spec.get("data_checksums")
            login = restoring.from_backup(server, files["database"], wanted, checksums, self.tell, log)
        else:
            roles = Path(files["globals"]["path"]) if "globals" in files else None
            if kind == "server":
                source, roles = source / "database", roles or next(source.glob("globals"), None)
                if not roles:
                    raise Refused(NO_ROLES)
            empty.replace(server.data)
            dump = Dump(source, self.engine, self.tell, wanted["name"])
            roles = roles or (source if dump.format == "plain" and dumps.is_of_a_cluster(source) else None)
            login, left_out = restoring.from_dump(server, dump, wanted, roles, log), dump.left_out
        found = restoring.settle_in(server, login, content, log)
        if left_out:
            found["left_out_extensions"] = left_out
        self._freeze(server, login.database, log)
        server.execute(f"CREATE TABLE {WITNESS_TABLE} (n bigint)", log)
        described = {**_stop(server, log), "database": found}
        for each in (log, server.log):  # They may quote rows.
            each.unlink()
        return described

    def _freeze(self, server: Server, name: str, log: Path) -> None:
        """vacuumdb passes partitioned tables over before version 19."""
        self.tell("Freezing and analysing the database", None)
        database = restoring.as_superuser(server, name)
        with links.without_foreign_children(database, log), search_paths.pinned_for_analysis(database, log):
            database.run([self.engine.program("vacuumdb"), "--freeze", "--analyze", f"--jobs={cpus()}"], log)
            database.execute(ANALYZE_PARTITIONED, log)
        database.execute(schema.SETTLE_CATALOGS, log)
        statistics.keep(database, server.data.parent)


def _stop(server: Server, log: Path) -> Json:
    """The switch puts the closing checkpoint at the start of a segment, the only one that need be kept."""
    server.execute("CHECKPOINT; SELECT pg_switch_wal(); CHECKPOINT", log)
    with Session(server) as session:
        segment = session.ask("SELECT to_json(pg_walfile_name(pg_current_wal_insert_lsn()))")
    server.shut_down()
    wal = server.data / "pg_wal"
    for file in wal.iterdir():
        if dataset.SEGMENT_NAME.fullmatch(file.name) and file.name != segment:
            file.unlink()
    return {"size": tree_size(server.data), "wal_segment": segment, "wal_segment_size": (wal / segment).stat().st_size}


def _deal_tables(server: Database, count: int, log: Path) -> dict[str, str]:
    """Largest first, each table goes with its indexes to the emptiest tablespace.

    The tablespaces are made inside the cluster, and a trial's reset moves them to their volumes.
    """
    names = [f"tablespace{number}" for number in range(1, count + 1)]
    if not names:
        return {}
    statements = ["SET allow_in_place_tablespaces = on", *(f"CREATE TABLESPACE {name} LOCATION ''" for name in names)]
    filled = dict.fromkeys(["pg_default", *names], 0)
    with Session(server) as session:
        for size, table, indexes in session.ask(TABLES_BY_SIZE):
            emptiest = min(filled, key=filled.__getitem__)
            filled[emptiest] += size
            statements.append(f"ALTER TABLE {table} SET TABLESPACE {emptiest}")
            statements += [f"ALTER INDEX {index} SET TABLESPACE {emptiest}" for index in indexes]
        server.execute(";\n".join(statements), log)
        oids = session.ask("SELECT jsonb_object_agg(spcname, oid::text) FROM pg_tablespace")
    return {name: oids[name] for name in names}
