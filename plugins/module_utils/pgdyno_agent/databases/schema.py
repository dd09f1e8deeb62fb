"""Makes a schema change to a copy, and reads back what it did."""

from __future__ import annotations

import re
import time
from pathlib import Path

from ..cluster.database import Database, Login, Session, literal
from ..cluster.server import Server
from ..formats.bundle import SchemaFacts, SchemaObject
from ..formats.errors import LabError, Refused
from ..formats.files import last_lines
from ..formats.redaction import discreet_text
from ..formats.spec import SchemaChange
from . import links
from .restoring import as_superuser

# Otherwise the server's defaults, so that the time is one that a real server could take.
SETTINGS = {"autovacuum": "off", "max_locks_per_transaction": 1024, "max_prepared_transactions": 1000}
OWN = "relnamespace::regnamespace::text !~ '^(pg_|information_schema)'"
# The superuser makes the change, and the load's role must be able to use what it adds.
FOR_EVERYBODY = "".join(
    f"ALTER DEFAULT PRIVILEGES GRANT ALL ON {each} TO PUBLIC;" for each in ("TABLES", "SEQUENCES", "SCHEMAS")
)
# Otherwise a trial's first statements would set their hint bits and prune them, on one side only.
SETTLE_CATALOGS = "VACUUM (FREEZE) pg_statistic, pg_class, pg_attribute, pg_index, pg_type"
OBJECTS = f"""
SET search_path = '';
SELECT coalesce(jsonb_agg(to_jsonb(found) - 'oid' ORDER BY oid), '[]') FROM (
    SELECT oid, 'index' AS kind, oid::regclass::text AS name, indrelid::regclass::text AS table,
        replace(pg_get_indexdef(oid), ' ON ONLY ', ' ON ') AS definition, relkind = 'I' AS is_partitioned,
        coalesce((SELECT sum(pg_relation_size(relid)) FROM pg_partition_tree(oid)), pg_relation_size(oid)) AS size_bytes
    FROM pg_index JOIN pg_class ON oid = indexrelid
    WHERE {OWN} AND NOT relispartition
    UNION ALL SELECT oid, 'statistics', format('%s.%I', stxnamespace::regnamespace, stxname), stxrelid::regclass::text,
        pg_get_statisticsobjdef(oid), false, 0 FROM pg_statistic_ext
    UNION ALL SELECT oid, 'target', quote_ident(attname), oid::regclass::text, attstattarget::text, false, 0
    FROM pg_attribute JOIN pg_class ON oid = attrelid WHERE attstattarget >= 0 AND attnum > 0 AND NOT attisdropped
        AND relkind IN ('r', 'p', 'm') AND {OWN}) found"""
# For each table, what changes when it is rewritten or written to, and what it lacks statistics for.
TABLES = f"""
SET search_path = '';
SELECT coalesce(jsonb_object_agg(oid::regclass, jsonb_build_object(
    'storage', ARRAY[relfilenode::bigint, pg_stat_get_tuples_inserted(oid) + pg_stat_get_tuples_updated(oid)
                                          + pg_stat_get_tuples_deleted(oid)],
    'unanalyzed', ARRAY(
        SELECT attrelid || ' ' || attnum FROM pg_attribute
        WHERE attnum > 0 AND NOT attisdropped
            AND (attrelid = c.oid OR attrelid IN (SELECT indexrelid FROM pg_index WHERE indrelid = c.oid
                                                  AND indkey[attnum - 1] = 0))
            AND NOT EXISTS (SELECT FROM pg_statistic WHERE starelid = attrelid AND staattnum = attnum)
        UNION ALL SELECT oid::text FROM pg_statistic_ext
        WHERE stxrelid = c.oid AND oid NOT IN (SELECT stxoid FROM pg_statistic_ext_data) ORDER BY 1))), '{{}}')
FROM pg_class c WHERE relkind IN ('r', 'p', 'm') AND {OWN}"""
SIZE = f"SELECT coalesce(sum(pg_total_relation_size(oid)), 0) FROM pg_class WHERE relkind IN ('r', 'm') AND {OWN}"
CLOSING = "COMMIT; SELECT pg_stat_force_next_flush()"
FAILED_AT = re.compile(r"^psql:.*?:(\d+): (?:ERROR|error|FATAL): +(.*)", re.MULTILINE)


def change(server: Server, login: Login, wanted: SchemaChange, is_private: bool, log: Path) -> SchemaFacts:
    """Only a table whose rows or columns it changes is vacuumed and analyzed, so the others keep the baseline's
    statistics.
    """
    path, database = search_path_of(server, login), as_superuser(server, login.database)
    database.execute(links.UNTRIGGERED + FOR_EVERYBODY, log)
    objects, tables, size = _read(database)
    seconds = Run(database, wanted, path).wait(is_private)
    changed, later, _ = _read(database)
    rewritten = [name for name, own in later.items() if own["storage"] != tables.get(name, {}).get("storage")]
    stale = [
        name for name, own in later.items() if name in rewritten or own["unanalyzed"] != tables[name]["unanalyzed"]
    ]
    stale += {each["table"] for each in _only_in(changed, objects) if each["kind"] == "target"} - {*stale}
    with links.without_foreign_children(database, log):
        database.execute(
            "".join(f"{'VACUUM (FREEZE, ANALYZE)' if each in rewritten else 'ANALYZE'} {each};" for each in stale), log
        )
    database.execute(SETTLE_CATALOGS, log)
    now, _, grown = _read(database)
    return SchemaFacts(
        sql=wanted["sql"],
        seconds=seconds,
        size_bytes=grown - size,
        search_path=path,
        added=_only_in(now, objects),
        removed=_only_in(objects, now),
        analyzed=stale,
    )


def _read(database: Database) -> tuple[list[SchemaObject], dict[str, dict[str, object]], int]:
    with Session(database) as session:
        return session.ask(OBJECTS), session.ask(TABLES), session.ask(SIZE)


def _only_in(these: list[SchemaObject], others: list[SchemaObject]) -> list[SchemaObject]:
    known = {(each["name"], each["table"], each["definition"]) for each in others}
    return [each for each in these if (each["name"], each["table"], each["definition"]) not in known]


def search_path_of(server: Server, login: Login) -> str:
    with Session(server.logged_in(login)) as session:
        return ", ".join(session.ask("SELECT to_json(ARRAY(SELECT quote_ident(unnest(current_schemas(false)))))"))


class Run:
    """Names are looked up as the load's role would. A transaction that the SQL leaves open is committed."""

    def __init__(self, database: Database, wanted: SchemaChange, search_path: str, name: str = "") -> None:
        script = database.job.temporary_folder() / "schema.sql"
        script.write_text(wanted["sql"], encoding="utf-8")
        settings = {"client_encoding": "UTF8", "search_path": search_path, "application_name": name}
        opening = "".join(f"SELECT set_config('{key}', {literal(value)}, false);" for key, value in settings.items())
        command = [*database.psql(), "--output=/dev/null", "-c", opening, "--file", script, "-c", CLOSING]
        self._job, self._origin, self._output = database.job, wanted["origin"], script.with_suffix(".log")
        self._began, self.process = (
            time.monotonic(),
            database.job.spawn(command, self._output, env=database.environment()),
        )

    def said(self) -> str:
        return self._output.read_text(errors="replace")

    def wait(self, is_private: bool) -> float:
        """Returns its seconds."""
        status, seconds = self.process.wait(), time.monotonic() - self._began
        self._job.end(self.process)
        if not status:
            return seconds
        failed = FAILED_AT.search(self.said())
        why = f"ERROR:  {failed[2] if failed else last_lines(self.said(), 1)}"
        why = (discreet_text(why) if is_private else why).removeprefix("ERROR:  ")
        raise Refused(f"{self._origin}: line {failed[1]}: {why}") if failed else LabError(f"{self._origin}: {why}")
