"""The stopped cluster that every trial of a workload is copied from: loaded, vacuumed and checkpointed."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from ..cluster.database import DATABASE, SUPERUSER, WITNESS_TABLE, Session
from ..cluster.server import Server
from ..engines import engine as engines
from ..formats.errors import LabError
from ..formats.files import Json, read_json, tree_size, write_json
from ..formats.spec import DatasetSpec
from ..host.job import Job, exclusive
from ..host.lab import Lab, safe_name
from ..storage.volumes import require_space
from ..tools.registry import TOOLS

EMPTY_CLUSTER_BYTES = 64 << 20
CHECKSUMS_SINCE = 18  # The version from which initdb turns them on.
DEADLINE_S = 24 * 3600
LOAD_SETTINGS = {"fsync": "off", "wal_recycle": "off", "maintenance_work_mem": "256MB", "autovacuum": "off"}
TABLES_BY_SIZE = """
SELECT jsonb_agg(jsonb_build_array(
    pg_total_relation_size(relid), relid::regclass,
    ARRAY(SELECT indexrelid::regclass FROM pg_index WHERE indrelid = relid))
    ORDER BY pg_total_relation_size(relid) DESC, relname)
FROM pg_stat_user_tables WHERE pg_relation_filenode(relid) IS NOT NULL"""
SEGMENT_NAME = re.compile(r"[0-9A-F]{24}")


@dataclass(frozen=True)
class Dataset:
    folder: Path
    size: int
    wal_segment: str
    wal_segment_size: int
    tablespaces: dict[str, str]  # The folder in pg_tblspc, by role.
    fault: str | None

    @property
    def data(self) -> Path:
        return self.folder / "data"


def _folder(lab: Lab, experiment: str, key: str) -> Path:
    return lab.experiment(experiment) / "datasets" / safe_name(key)


def is_loaded(lab: Lab, experiment: str, key: str) -> bool:
    return _folder(lab, experiment, key).exists()


def load(lab: Lab, experiment: str, key: str) -> Dataset:
    folder = _folder(lab, experiment, key)
    if not folder.exists():
        raise LabError("the data is not loaded on this host: run provision.yml with this plan first")
    return Dataset(folder, **read_json(folder / "dataset.json"))


def ensure_loaded(lab: Lab, experiment: str, spec: DatasetSpec) -> bool:
    folder = _folder(lab, experiment, spec["key"])
    if folder.exists():
        return False
    with exclusive(lab, experiment) as job:
        if folder.exists():
            return False
        job.set_deadline(DEADLINE_S, "loading the data")
        # Room for the cluster and for a trial's copy of it.
        require_space(lab.state, 2 * (spec.get("expected_bytes", 0) + EMPTY_CLUSTER_BYTES), "the data")
        draft = job.scratch_folder(folder.with_name(f".{folder.name}"))
        write_json(draft / "dataset.json", _fill(job, experiment, spec, draft))
        job.run(["sync", "--file-system", draft], draft / "load.log")
        draft.replace(folder)
    return True


def _fill(job: Job, experiment: str, spec: DatasetSpec, folder: Path) -> Json:
    engine = engines.load(job.lab, experiment, spec["engine"])
    data, log = folder / "data", folder / "load.log"
    options = ["--no-sync", "--locale=C", "--encoding=UTF8", "--auth-local=trust", "--auth-host=reject"]
    options += _checksum_options(job.lab, experiment, spec, engine)
    job.run([engine.program("initdb"), *options, "--username", SUPERUSER, "--pgdata", data], log)
    server = Server(job, engine, data, folder / "server.log")
    server.configure(LOAD_SETTINGS)
    server.start()
    server.execute(f"CREATE DATABASE {DATABASE}", log, database="postgres")
    fault = TOOLS[spec["tool"]].load_tables(server, experiment, spec, log)
    if spec["setup"]:
        server.execute(spec["setup"], log, scale=spec["scale"])
    tablespaces = _deal_tables(server, spec["tablespaces"], log)
    server.execute(f"CREATE TABLE {WITNESS_TABLE} (n bigint)", log)
    # The switch puts the closing checkpoint at the start of a segment, the only one that need be kept.
    server.execute("VACUUM (FREEZE, ANALYZE); CHECKPOINT; SELECT pg_switch_wal(); CHECKPOINT", log)
    with Session(server) as session:
        segment = session.ask("SELECT to_json(pg_walfile_name(pg_current_wal_insert_lsn()))")
    server.shut_down()
    wal = data / "pg_wal"
    for file in wal.iterdir():
        if SEGMENT_NAME.fullmatch(file.name) and file.name != segment:
            file.unlink()
    return {
        "size": tree_size(folder),
        "wal_segment": segment,
        "wal_segment_size": (wal / segment).stat().st_size,
        "tablespaces": tablespaces,
        "fault": fault,
    }


def _checksum_options(lab: Lab, experiment: str, spec: DatasetSpec, engine: engines.Engine) -> list[str]:
    """Unless the matrix says, every engine gets the baseline's default, or two versions would differ in this too."""
    wanted = spec.get("data_checksums")
    if wanted is None:
        wanted = engines.load(lab, experiment, spec.get("baseline_engine", spec["engine"])).major >= CHECKSUMS_SINCE
    return ["--data-checksums"] if wanted else ["--no-data-checksums"] * (engine.major >= CHECKSUMS_SINCE)


def _deal_tables(server: Server, count: int, log: Path) -> dict[str, str]:
    """Largest first, each table goes with its indexes to the emptiest tablespace.

    The tablespaces are made inside the cluster, and a trial's reset moves them to their volumes.
    """
    names = [f"tablespace{number}" for number in range(1, count + 1)]
    if not names:
        return {}
    statements = [
        "SET allow_in_place_tablespaces = on",
        *(f"CREATE TABLESPACE {name} LOCATION ''" for name in names),
    ]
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
