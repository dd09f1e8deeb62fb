"""What ties a copy to other servers. The barrier keeps it from reaching them, and this lets it do without them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

from ..cluster.database import Database, Session, literal

# An event trigger may report each change to an audit server.
UNTRIGGERED = "SET session_replication_role = replica;\n"
# They hold production's passwords.
REMOVAL = r"""
SELECT format('DROP USER MAPPING FOR %s SERVER %I',
    CASE umuser WHEN 0 THEN 'PUBLIC' ELSE quote_ident(usename) END, srvname) FROM pg_user_mappings \gexec
SELECT format('ALTER SUBSCRIPTION %I DISABLE', subname),
    format('ALTER SUBSCRIPTION %I SET (slot_name = NONE)', subname),
    format('DROP SUBSCRIPTION %I', subname) FROM pg_subscription \gexec"""
# The last of these is for a view that reads another one that stayed empty.
UNREACHABLE = (
    "connection_exception OR fdw_error OR sql_routine_exception OR external_routine_exception OR undefined_file"
    " OR undefined_object OR object_not_in_prerequisite_state"
)
FOREIGN_CHILDREN = """
SELECT coalesce(jsonb_agg(CASE WHEN relispartition THEN ARRAY[
        format('ALTER TABLE %s DETACH PARTITION %s;', inhparent::regclass, inhrelid::regclass),
        format('ALTER TABLE %s ATTACH PARTITION %s %s;', inhparent::regclass, inhrelid::regclass,
               pg_get_expr(relpartbound, inhrelid))]
    ELSE ARRAY[
        format('ALTER FOREIGN TABLE %s NO INHERIT %s;', inhrelid::regclass, inhparent::regclass),
        format('ALTER FOREIGN TABLE %s INHERIT %s;', inhrelid::regclass, inhparent::regclass)]
    END ORDER BY inhseqno), '[]')
FROM pg_inherits JOIN pg_class ON pg_class.oid = inhrelid WHERE relkind = 'f'"""


def remove(database: Database, log: Path) -> None:
    database.execute(UNTRIGGERED + REMOVAL, log)


def refresh_views(database: Database, refreshes: list[str], log: Path) -> None:
    """A materialized view that reads another server stays unpopulated, so that a query of it fails and says why."""
    blocks = [f"DO {literal(f'BEGIN {each} EXCEPTION WHEN {UNREACHABLE} THEN NULL; END')};" for each in refreshes]
    database.execute(UNTRIGGERED + "\n".join(blocks), log)


@contextlib.contextmanager
def without_foreign_children(database: Database, log: Path) -> Iterator[None]:
    """ANALYZE of a parent would sample its foreign partitions too."""
    with Session(database) as session:
        changes = session.ask(FOREIGN_CHILDREN)
    database.execute(UNTRIGGERED + "\n".join(detaching for detaching, _ in changes), log)
    yield
    database.execute(UNTRIGGERED + "\n".join(attaching for _, attaching in changes), log)
