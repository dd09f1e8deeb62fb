"""What the search knows of the database's tables, and of what the load did to them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypedDict

from ..cluster.client import Client

# A partitioned table stands for all its partitions.
TABLES = """
WITH leaves AS (
    SELECT relid, schemaname || '.' || s.relname AS shown, coalesce(pg_partition_root(relid), relid) AS root,
        pg_table_size(relid) AS size, greatest(reltuples, 0) AS rows, n_tup_ins, n_tup_upd, n_tup_hot_upd
    FROM pg_stat_user_tables s JOIN pg_class ON oid = relid WHERE relkind IN ('r', 'm') AND relpersistence <> 't')
SELECT coalesce(jsonb_agg(jsonb_build_object(
    'oid', c.oid::bigint, 'schema', quote_ident(nspname), 'bare_name', relname,
    'name', format('%I.%I', nspname, relname),
    'is_partitioned', relkind = 'p', 'relations', relations, 'size_bytes', size, 'rows', rows,
    'new_entries', new_entries, 'hot_updates', hot_updates,
    'columns', (
        SELECT coalesce(jsonb_object_agg(quote_ident(a.attname), jsonb_build_object(
            'number', attnum, 'type', atttypid::regtype, 'is_generated', attgenerated <> '',
            'width', coalesce(avg_width, 8), 'correlation', coalesce(correlation, 0),
            'distinct', coalesce(CASE WHEN n_distinct < 0 THEN -n_distinct * rows ELSE n_distinct END, 0))), '{}')
        FROM pg_attribute a LEFT JOIN pg_stats s ON (schemaname, tablename, s.attname, inherited)
            = (nspname, relname, a.attname, relkind = 'p')
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
    'indexed', (
        SELECT coalesce(jsonb_agg(ARRAY(
            SELECT pg_get_indexdef(indexrelid, key, true) FROM generate_series(1, indnkeyatts) key)), '[]')
        FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_am am ON am.oid = i.relam
        WHERE indrelid = c.oid AND indpred IS NULL AND indisvalid AND amname = 'btree'))), '[]')
FROM (SELECT root, array_agg(shown) AS relations, sum(size) AS size, sum(rows) AS rows,
          sum(n_tup_ins + n_tup_upd - n_tup_hot_upd) AS new_entries, sum(n_tup_hot_upd) AS hot_updates
      FROM leaves GROUP BY root) summed
JOIN pg_class c ON c.oid = root JOIN pg_namespace n ON n.oid = relnamespace"""
# One that enforces a constraint is at work even if no query reads it.
UNUSED_INDEXES = """
SELECT coalesce(jsonb_object_agg(root::regclass, size), '{}') FROM (
    SELECT coalesce(pg_partition_root(indexrelid), indexrelid) AS root, sum(pg_relation_size(indexrelid)) AS size
    FROM pg_stat_user_indexes JOIN pg_index USING (indexrelid) WHERE NOT (indisunique OR indisexclusion)
    GROUP BY 1 HAVING sum(idx_scan) = 0 ORDER BY 2 DESC LIMIT 1000) unused"""


class Column(TypedDict):
    number: int
    type: str
    is_generated: bool
    width: int
    correlation: float
    distinct: float


@dataclass(frozen=True, eq=False)
class Table:
    """Names are quoted where they need it, but for `bare_name` and `relations`, which has its partitions.

    The load made `new_entries` in each of its indexes, and `hot_updates` that made none. `indexed` has the keys of its
    B-trees.
    """

    oid: int
    schema: str
    bare_name: str
    name: str
    is_partitioned: bool
    relations: list[str]
    size_bytes: int
    rows: float
    new_entries: int
    hot_updates: int
    columns: dict[str, Column]
    indexed: list[list[str]]


def read(client: Client) -> dict[str, Table]:
    """By the name that a plan has for the table or a partition."""
    tables = [Table(**each) for each in client.administer(TABLES)]
    return {relation: table for table in tables for relation in table.relations}
