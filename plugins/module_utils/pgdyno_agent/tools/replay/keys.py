"""What the replay has to know of the copy: its keys, who refers to them, and which of them the server generates."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from ...cluster.client import Client
from ...cluster.database import literal
from ...formats.slots import Shape, Slot

# Each table's columns in order, with whether one is a key by itself, how it is generated, and what it refers to.
TABLES = r"""
SELECT coalesce(jsonb_object_agg(regexp_replace(lower(relname), '\W', '_', 'g'), jsonb_build_array(c.oid::regclass, (
    SELECT jsonb_agg(jsonb_build_array(
        regexp_replace(lower(attname), '\W', '_', 'g'), quote_ident(attname),
        EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisunique AND indnkeyatts = 1 AND indkey[0] = attnum),
        CASE WHEN attidentity <> '' OR pg_get_expr(adbin, adrelid) LIKE 'nextval(%' THEN 'number'
             WHEN atttypid = 'uuid'::regtype AND adbin IS NOT NULL THEN 'uuid' END,
        (SELECT ARRAY[regexp_replace(lower(parent.relname), '\W', '_', 'g'),
                      regexp_replace(lower(key.attname), '\W', '_', 'g')]
         FROM pg_constraint JOIN pg_class parent ON parent.oid = confrelid
         JOIN pg_attribute key ON key.attrelid = confrelid AND key.attnum = confkey[array_position(conkey, a.attnum)]
         WHERE conrelid = c.oid AND contype = 'f' AND conparentid = 0 LIMIT 1)) ORDER BY attnum)
    FROM pg_attribute a LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)) ORDER BY reltuples), '{}')
FROM pg_class c WHERE relkind IN ('r', 'p') AND NOT relispartition AND relnatts > 0
    AND relnamespace::regnamespace::text !~ '^(pg_|information_schema)'"""
VOLATILE_FUNCTIONS = """
SELECT coalesce(jsonb_agg(DISTINCT lower(proname)), '[]') FROM pg_proc
WHERE provolatile = 'v' AND oid >= 16384 AND prorettype::regtype::text IN ('integer', 'bigint', 'uuid', 'record')"""
RECENT, MOST_REFERENCES, ASKED_AT_ONCE = 10_000, 10, 10_000
UUID = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)


class Column(NamedTuple):
    name: str
    quoted: str
    is_unique: bool
    generated: str | None
    refers_to: list[str] | None


@dataclass(eq=False)
class Key:
    """A column that names its table's rows. `existing` has those of the copy's values that need to be known."""

    table: str
    column: Column
    qualified: str
    highest: int = 0
    existing: set[str] = field(default_factory=set)

    def is_new(self, value: str) -> bool:
        """Whether the server may have generated it during the log. A transaction that was open at the dump leaves a
        gap.
        """
        if self.column.generated == "number":
            return value.isdecimal() and int(value) > max(0, self.highest - RECENT) and value not in self.existing
        return bool(self.column.generated and UUID.fullmatch(value)) and value not in self.existing


class Keys:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.functions = set(client.administer(VOLATILE_FUNCTIONS))
        self._columns: dict[str, dict[str, Column]] = {}
        self._keys: dict[tuple[str, str], Key] = {}
        for table, (qualified, columns) in client.administer(TABLES).items():
            self._columns[table] = {each.name: each for each in map(Column._make, columns or [])}
            for column in self._columns[table].values():
                if column.is_unique or column.generated:
                    self._keys[table, column.name] = Key(table, column, qualified)

    def generated_by(self, shape: Shape) -> list[Key]:
        columns = list(self._columns.get(shape.target or "", {})) if shape.verb == "insert" else []
        given = shape.listed or [
            columns[int(each.column)]
            for each in shape.slots
            if each.column.isdecimal() and int(each.column) < len(columns)
        ]
        own = (self._keys.get((str(shape.target), name)) for name in columns if name not in given)
        return [key for key in own if key and key.column.generated]

    def of(self, shape: Shape, slot: Slot) -> Key | None:
        """The key that the slot's column is, or refers to."""
        for table in [slot.table] if slot.table else [shape.target, *shape.tables]:
            columns = self._columns.get(table or "", {})
            name = next(iter(list(columns)[int(slot.column) :]), "") if slot.column.isdecimal() else slot.column
            if name in columns:
                return self._origin(str(table), columns[name])
        return None

    def _origin(self, table: str, column: Column) -> Key | None:
        for _ in range(MOST_REFERENCES):
            if not (column.refers_to and column.refers_to[0] in self._columns):
                break
            table, column = column.refers_to[0], self._columns[column.refers_to[0]][column.refers_to[1]]
        # Some applications declare no foreign keys, and go by names such as order_id.
        stem = column.name.removesuffix("_id")
        named = [(each, "id") for each in (stem, f"{stem}s", f"{stem}es", f"{stem[:-1]}ies") if stem != column.name]
        return next((self._keys[each] for each in ((table, column.name), *named) if each in self._keys), None)

    def look_up(self, key: Key, mentioned: set[str]) -> None:
        column, table = key.column.quoted, key.qualified
        if key.column.generated == "number":
            newest = (
                f"SELECT {column}::text FROM {table} WHERE {column} IS NOT NULL ORDER BY {table}.{column} "
                f"DESC LIMIT {RECENT}"
            )
            key.existing = set(self._client.administer(f"SELECT to_json(ARRAY({newest}))"))
            key.highest = max((int(each) for each in key.existing if each.isdecimal()), default=0)
            return
        wanted = sorted(filter(UUID.fullmatch, mentioned))
        for start in range(0, len(wanted), ASKED_AT_ONCE):
            values = literal("{" + ",".join(wanted[start : start + ASKED_AT_ONCE]) + "}")
            there = f"EXISTS (SELECT FROM {table} WHERE {column} = asked::uuid)"
            key.existing.update(
                self._client.administer(
                    f"SELECT to_json(ARRAY(SELECT asked FROM unnest({values}::text[]) asked WHERE {there}))"
                )
            )
