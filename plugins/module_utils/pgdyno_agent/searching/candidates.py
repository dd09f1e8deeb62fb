"""The indexes and statistics that a plan's use of a table points to."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..formats.files import fingerprint
from .tables import Table
from .uses import Use, columns_in

LEAST_BYTES, LEAST_FOR_BRIN = 64 << 10, 4 << 20
MOST_KEYS, MOST_COLUMNS = 4, 8
# A B-tree refuses an entry of over about 2,700 bytes, and would then fail the application's writes.
WIDEST_COLUMN, WIDEST_ENTRY = 64, 128
UNBOUNDED = re.compile(r"jsonb?|xml|bytea|tsvector|.*\[\]")
IN_PHYSICAL_ORDER, LARGE_TARGET = 0.9, 1000


def _name(table: Table, words: Sequence[str], definition: str, ending: str) -> str:
    stem = re.sub(r"[^a-z0-9]+", "_", "_".join([table.bare_name, *words]).lower()).strip("_0123456789")
    return f"{stem[:50].rstrip('_') or 'tuned'}_{fingerprint([table.name, definition])[:4]}_{ending}"


@dataclass(frozen=True)
class Index:
    table: Table
    keys: tuple[str, ...]
    included: tuple[str, ...] = ()
    predicate: str = ""
    method: str = ""

    @property
    def columns(self) -> set[str]:
        return columns_in(" ".join([*self.keys, *self.included, self.predicate]), self.table)

    @property
    def definition(self) -> str:
        parts = [self.method and f"USING {self.method}", f"({', '.join(self.keys)})"]
        parts += [
            (self.included and f"INCLUDE ({', '.join(self.included)})") or "",
            self.predicate and f"WHERE {self.predicate}",
        ]
        return " ".join(filter(None, parts))

    @property
    def name(self) -> str:
        words = [column for key in self.keys for column in sorted(columns_in(key, self.table))]
        return _name(self.table, words, self.definition, "idx")

    @property
    def needs_analyze(self) -> bool:
        return any(key.startswith("(") for key in self.keys)

    @property
    def sql(self) -> str:
        extension = "CREATE EXTENSION IF NOT EXISTS pg_trgm;\n" if "gin_trgm_ops" in self.definition else ""
        return f"{extension}CREATE INDEX {self.name} ON {self.table.name} {self.definition};"


@dataclass(frozen=True)
class Statistics:
    """Extended statistics, or for one plain column a larger target."""

    table: Table
    keys: tuple[str, ...]

    @property
    def is_target(self) -> bool:
        return len(self.keys) == 1 and self.keys[0] in self.table.columns

    @property
    def name(self) -> str:
        words = sorted(columns_in(" ".join(self.keys), self.table))
        return f"{self.table.schema}.{_name(self.table, words, ', '.join(self.keys), 'stat')}"

    @property
    def sql(self) -> str:
        if self.is_target:
            return f"ALTER TABLE {self.table.name} ALTER {self.keys[0]} SET STATISTICS {LARGE_TARGET};"
        return f"CREATE STATISTICS {self.name} ON {', '.join(self.keys)} FROM {self.table.name};"


def indexes_for(use: Use, lasting: set[str]) -> list[Index]:
    """The plainest come first. `lasting` has the predicates that every example of the statement has."""
    if use.table.size_bytes < LEAST_BYTES:
        return []
    table, plain = use.table, [keys for keys in _key_lists(use) if _fits(use.table, keys)]
    found = [Index(table, keys) for keys in plain if not any(own[: len(keys)] == list(keys) for own in table.indexed)]
    states = [term for term in use.terms if term.predicate in lasting]
    predicate = " AND ".join(sorted({f"({term.predicate})" for term in states}))
    settled = {column for term in states for column in term.columns}
    for keys in plain:
        found += _covering(use, keys, "", set())
        if predicate and (rest := tuple(key for key in keys if key not in settled)):
            found += [Index(table, rest, predicate=predicate), *_covering(use, rest, predicate, settled)]
    return list(dict.fromkeys([*found, *_of_other_methods(use)]))


def _key_lists(use: Use) -> Iterator[tuple[str, ...]]:
    """Equalities come before a range or an order, and the more selective of them first."""
    columns = use.table.columns

    def selective_first(keys: list[str]) -> list[str]:
        return sorted(keys, key=lambda key: -columns[key]["distinct"] if key in columns else -use.table.rows)

    equal, joins, ranges = (selective_first(use.keys(kind)) for kind in ("equal", "join", "range"))
    lists = [[key] for key in (*joins, *equal, *ranges)]
    lists += [[term.key] for term in use.alternatives if term.kind in ("equal", "join", "range")]
    lists += [equal, joins, *([*equal, key] for key in ranges), *([key, *equal, *ranges[:1]] for key in joins)]
    lists += [[*first, *order] for order in use.orders for first in (equal, joins[:1])]
    return iter(dict.fromkeys(tuple(dict.fromkeys(keys))[:MOST_KEYS] for keys in lists if keys))


def _fits(table: Table, keys: Sequence[str]) -> bool:
    """An expression's value is taken to be short, unless it is of plain text."""
    named = [(key.startswith("("), table.columns[name]) for key in keys for name in columns_in(key, table)]
    widths = [8 if is_derived and UNBOUNDED.fullmatch(own["type"]) else own["width"] for is_derived, own in named]
    is_unbounded = any(UNBOUNDED.fullmatch(own["type"]) for is_derived, own in named if not is_derived)
    return 0 < max(widths, default=0) <= WIDEST_COLUMN and sum(widths) <= WIDEST_ENTRY and not is_unbounded


def _covering(use: Use, keys: tuple[str, ...], predicate: str, settled: set[str]) -> list[Index]:
    filtered = {column for term in use.terms if not term.predicate for column in term.columns}
    rest = tuple(sorted(use.columns - (settled - filtered) - {key.split()[0] for key in keys}))
    is_sound = rest and len(keys) + len(rest) <= MOST_COLUMNS and _fits(use.table, [*keys, *rest])
    return [Index(use.table, keys, rest, predicate)] if is_sound else []


def _of_other_methods(use: Use) -> Iterator[Index]:
    table = use.table
    for term in (*use.terms, *use.alternatives):
        column = table.columns.get(term.key)
        if term.kind == "prefix" and _fits(table, [term.key]):
            yield Index(table, (f"{term.key} text_pattern_ops",))
        elif term.kind in ("prefix", "pattern"):
            yield Index(table, (f"{term.key} gin_trgm_ops",), method="gin")
        elif term.kind == "contains":
            if column and column["type"] == "jsonb":
                yield Index(table, (f"{term.key} jsonb_path_ops",), method="gin")
            yield Index(table, (term.key,), method="gist" if column and "range" in column["type"] else "gin")
        elif term.kind == "range" and column and abs(column["correlation"]) > IN_PHYSICAL_ORDER:
            yield from [Index(table, (term.key,), method="brin")] if table.size_bytes >= LEAST_FOR_BRIN else []


def statistics_for(use: Use) -> list[Statistics]:
    """A partition's estimates go by its own statistics, and not by its parent's."""
    groups = [tuple(sorted(keys[:MOST_COLUMNS])) for keys in use.misestimated if keys and not use.table.is_partitioned]
    alone = [(key,) for keys in groups for key in keys if len(keys) == 1 or key.startswith("(")]
    return [Statistics(use.table, keys) for keys in dict.fromkeys([*groups, *alone])]
