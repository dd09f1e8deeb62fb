"""A change that the search can switch on and off. Each is built once, and then hidden and shown in the catalogs."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import Literal

from ..cluster.client import Client
from ..cluster.database import SUPERUSER, literal
from ..formats.statements import Example
from .candidates import Index, Statistics
from .tables import Table

ASIDE = 1 << 31  # Added to an oid, it hides a catalog's row.
TREE = "(SELECT relid FROM pg_partition_tree({0}) UNION SELECT {0})"
ROWS_REWRITTEN, WRITING_S = 300, 30


@dataclass(eq=False)
class Change:
    """It replaces any other of its `slot`. `switches` has the SQL that turns it off and on, unless it is settings."""

    kind: Literal["indexes", "statistics", "plans"]
    slot: object
    settings: dict[str, str] = field(default_factory=dict)
    query: str | None = None
    made: Index | Statistics | None = None
    switches: tuple[str, str] | None = None
    relations: frozenset[str] = frozenset()  # As plans name it.
    size_bytes: int = 0
    build_s: float = 0


def build(client: Client, made: Index | Statistics, timeout_s: float) -> Change:
    """It is left switched off."""
    table, began = made.table, time.monotonic()
    if isinstance(made, Statistics):
        switches = _target(client, made, timeout_s) if made.is_target else _extended(client, made, timeout_s)
        change = Change("statistics", made, made=made, switches=switches)
    else:
        client.administer(made.sql + (_analyzing(table) if made.needs_analyze else ""), timeout_s)
        tree = TREE.format(f"{literal(f'{table.schema}.{made.name}')}::regclass")
        facts = f"SELECT jsonb_object_agg(relname, pg_relation_size(oid)) FROM pg_class WHERE oid IN {tree}"
        sizes = client.administer(facts)
        off, on = (
            f"UPDATE pg_index SET indisvalid = {v}, indisready = {v} WHERE indexrelid IN {tree};"
            for v in ("false", "true")
        )
        change = Change("indexes", made, made=made, switches=(off, on), relations=frozenset(sizes))
        change.size_bytes = sum(sizes.values())
    change.build_s = time.monotonic() - began
    assert change.switches
    client.administer(change.switches[False])
    return change


def _analyzing(table: Table) -> str:
    """The columns keep the statistics that they had, or a luckier sample would pass for the change's gain."""
    tree = f"SELECT relid::oid::bigint FROM {TREE.format(f'{table.oid}::regclass')} tree"
    return f"""
UPDATE pg_statistic SET starelid = starelid::bigint # {ASIDE} WHERE starelid::bigint IN ({tree});
ANALYZE {table.name};
DELETE FROM pg_statistic WHERE starelid::bigint IN ({tree});
UPDATE pg_statistic SET starelid = starelid::bigint # {ASIDE} WHERE starelid::bigint # {ASIDE} IN ({tree});"""


def _extended(client: Client, made: Statistics, timeout_s: float) -> tuple[str, str]:
    oid, bare_name = made.table.oid, made.name.rpartition(".")[2]
    client.administer(made.sql + _analyzing(made.table), timeout_s)
    off, on = (
        f"UPDATE pg_statistic_ext SET stxrelid = {owner} WHERE stxname = '{bare_name}';"
        f"UPDATE pg_class SET relname = relname WHERE oid = {oid};"  # So that other sessions look again.
        for owner in (oid ^ ASIDE, oid)
    )
    return off, on


def _target(client: Client, made: Statistics, timeout_s: float) -> tuple[str, str]:
    """The column's other statistics wait under a negative number, and either switch swaps the two."""
    table, number = made.table, made.table.columns[made.keys[0]]["number"]
    moving = f"UPDATE pg_statistic SET staattnum = {{1}} WHERE starelid = {table.oid} AND staattnum = {{0}};"
    resetting = f"ALTER TABLE {table.name} ALTER {made.keys[0]} SET STATISTICS -1"
    analyzing = f"ANALYZE {table.name} ({made.keys[0]});"
    client.administer(moving.format(number, -number) + made.sql + analyzing + resetting, timeout_s)
    swap = "".join(moving.format(*step) for step in ((number, 0), (-number, number), (0, -number)))
    return swap, swap


def drop(client: Client, change: Change) -> None:
    if isinstance(change.made, Index):
        client.administer(f"DROP INDEX {change.made.table.schema}.{change.made.name}")


def row_write_us(client: Client, table: Table) -> float | None:
    """What it takes to insert a row, with the indexes that are switched on. It puts some of the table's own back."""
    columns = ", ".join(name for name, column in table.columns.items() if not column["is_generated"])
    share = min(100, 300 * ROWS_REWRITTEN / max(1, table.rows))
    picked = f"SELECT ctid FROM {table.name} TABLESAMPLE SYSTEM ({share:.9f}) REPEATABLE (1) LIMIT {ROWS_REWRITTEN}"
    taking = f"DELETE FROM {table.name} WHERE ctid = ANY (ARRAY({picked})) RETURNING {columns}"
    preamble = [
        "SET LOCAL session_replication_role = replica",
        f"CREATE TEMP TABLE moved AS WITH gone AS ({taking}) TABLE gone",
    ]
    counted = client.run(Example("", "SELECT count(*) FROM moved", role=SUPERUSER), WRITING_S, preamble, "rows")
    if not counted.get("rows") or not (count := int(counted["rows"][0][0] or 0)):
        return None
    putting = Example("", f"INSERT INTO {table.name} ({columns}) OVERRIDING SYSTEM VALUE TABLE moved", role=SUPERUSER)
    answers = [client.run(putting, WRITING_S, preamble) for _ in range(4)]
    return None if any(len(each) > 1 for each in answers) else 1000 * min(each["ms"] for each in answers) / count
