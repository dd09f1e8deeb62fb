"""Values for the parameters of a statement from pg_stat_statements, drawn from the database's own rows."""

import functools
import itertools
import random
import re
import uuid
from typing import NamedTuple

from psycopg.sql import SQL, Identifier, Literal

from pgdyno.capturing.server import Server
from pgdyno.observing.connection import Declined
from pgdyno_agent.formats import slots

ROWS, LONGEST_VALUE = 500, 10_000
COLUMNS = r"""
SELECT regexp_replace(lower(relname), '\W', '_', 'g'), nspname, relname, reltuples, array_agg(attname::text ORDER BY
    attnum),
    array_agg(attname::text) FILTER (WHERE EXISTS (
        SELECT FROM pg_index WHERE indrelid = c.oid AND indisunique AND indnkeyatts = 1 AND indkey[0] = attnum
        EXCEPT SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f' AND attnum = ANY (conkey))),
    EXISTS (SELECT FROM pg_constraint WHERE confrelid = c.oid AND confdeltype IN ('a', 'r'))
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
WHERE relkind IN ('r', 'p', 'm') AND NOT attisdropped AND nspname !~ '^(pg_|information_schema)'
GROUP BY c.oid, nspname, relname, reltuples, pg_table_is_visible(c.oid) ORDER BY pg_table_is_visible(c.oid)"""
# pg_stat_statements leaves `interval '1 day'` as `interval $1`, which is no SQL.
TYPED = re.compile(r"\b(interval|date|timestamp(?:tz| with(?:out)? time zone)?|time) (\$\d+)", re.IGNORECASE)
FIELD = re.compile(r"\bextract\((\$\d+) from ", re.IGNORECASE)
BY_TYPE = {
    r"smallint|integer|bigint|numeric|real|double precision|oid": "1",
    "boolean": "t",
    "interval": "1 day",
    "date|time.*": "now",
    "jsonb?": "{}",
    r"(real|double precision)\[\]": "{1,1,1,1}",
    r".*\[\]": "{}",
    "regconfig": "english",
    '"char"': "A",
    "uuid": str(uuid.UUID(int=0)),
}
# A parameter beside a function of a column, as in length(title) > $1, is not of the column's type.
LOOKS_LIKE = {
    "smallint|integer|bigint": r"-?\d+",
    "numeric|real|double precision": r"-?[\d.]+(e.\d+)?",
    "boolean": "true|false",
    "date|time.*": r"\d+[-:]\d.*",
}
OF_A_FUNCTION = {r"(date_trunc|date_part)\(": "day", "time zone ": "UTC", "offset ": "0", r"escape ": "\\"}


class Table(NamedTuple):
    schema: str
    name: str
    rows: float
    columns: list[str]
    unique: list[str] | None
    is_referred_to: bool


class Drawer:
    """Its session is in a read-only transaction, with the dump's snapshot."""

    def __init__(self, server: Server) -> None:
        self._server, self._chance, self._fresh = server, random.Random(1), itertools.count(1_500_000_000)
        self.tables = {row[0]: Table(*row[1:]) for row in server.rows(COLUMNS)}
        self._rows_of = functools.cache(self._sample)

    def attempt(self, query: str) -> list[list[object]]:
        """A failure does not end the transaction."""
        self._server.rows("SAVEPOINT attempt")
        try:
            return self._server.rows(SQL(query))
        finally:
            self._server.rows("ROLLBACK TO attempt; RELEASE attempt")

    def _sample(self, name: str) -> list[dict[str, str | None]]:
        table = self.tables[name]
        share = min(100.0, 400 * ROWS / max(1, table.rows))
        columns = SQL(", ").join(
            SQL("left({}::text, {})").format(Identifier(each), Literal(LONGEST_VALUE)) for each in table.columns
        )
        # SYSTEM reads only the pages that it picks.
        query = SQL("SELECT {} FROM {} TABLESAMPLE SYSTEM ({}) ORDER BY random() LIMIT {}")
        with self._server.connection() as connection:
            text = query.format(columns, Identifier(table.schema, table.name), Literal(share), Literal(ROWS)).as_string(
                connection
            )
        plain = [re.sub(r"\W", "_", each.lower()) for each in table.columns]
        return [
            dict(zip(plain, (each if each is None else str(each) for each in row), strict=True))
            for row in self.attempt(text)
        ]

    def types_of(self, query: str) -> list[str]:
        """One that the server cannot work out is text."""
        given = ["unknown"] * max(map(int, re.findall(r"\$(\d+)", query)), default=0)
        while True:
            try:
                self.attempt(f"PREPARE probe {'(' + ', '.join(given) + ')' if given else ''} AS {query}")
                types = self._server.value(
                    "SELECT parameter_types::text[] FROM pg_prepared_statements WHERE name = 'probe'"
                )
                self._server.rows("DEALLOCATE probe")
                return list(types)
            except Declined as error:
                named = re.search(r"parameter \$(\d+)", str(error))
                if named and given[int(named[1]) - 1] == "unknown":
                    given[int(named[1]) - 1] = "text"
                elif "is not unique" in str(error) and (loose := _loose_numbers(query, given)):
                    given = loose
                else:
                    raise

    def values(self, query: str, types: list[str], rows_each: float) -> list[str | None]:
        """Values for one table come from one of its rows, so that they find it."""
        shape, places = slots.read(query)
        found: dict[int, str | None] = {}
        rows: dict[tuple[str, object], dict[str, str | None]] = {}
        seen: dict[tuple[str, str], int] = {}
        for slot in shape.slots:
            number, candidates = (
                places[slot.value].parameter,
                [slot.table] if slot.table else [shape.target, *shape.tables],
            )
            for name in (str(each) for each in candidates if each in self.tables and number is not None):
                sample, table = self._rows_of(name), self.tables[name]
                column = (
                    re.sub(r"\W", "_", table.columns[int(slot.column)].lower())
                    if slot.column.isdecimal()
                    else slot.column
                )
                if not sample or column not in sample[0]:
                    continue
                nth = seen[name, column] = seen.get((name, column), -1) + 1
                row = rows.setdefault((name, slot.row if slot.row is not None else nth), self._chance.choice(sample))
                value, place = row[column], number or 0
                if slot.row is not None and column in map(str.lower, table.unique or []):
                    value = self._unused(value, types[place])
                elif slot.operator in ("<", "<=", "between") and nth:
                    value = _just_above(
                        rows[name, 0][column], [each[column] for each in sample], rows_each / max(1, table.rows)
                    )
                if _fits(value, types[place]):
                    found.setdefault(place, _shaped(value, slot.operator, types[place]))
                break
        words = [word for name in shape.tables if name in self.tables for word in self._words(name)]
        return [
            found[n] if n in found else self._made_up(query, n + 1, kind, rows_each, words)
            for n, kind in enumerate(types)
        ]

    def _words(self, name: str) -> list[str]:
        row = self._chance.choice(self._rows_of(name) or [{}])
        return re.findall(r"\b[a-zA-Z]{5,}\b", " ".join(filter(None, row.values())))[:5]

    def _unused(self, value: str | None, kind: str) -> str | None:
        number = next(self._fresh)
        if kind == "uuid":
            return str(uuid.UUID(int=self._chance.getrandbits(128)))
        return str(number) if kind in ("integer", "bigint", "numeric") else value and f"{number:x}{value[8:]}"

    def _made_up(self, query: str, number: int, kind: str, rows_each: float, words: list[str]) -> str:
        if re.search(rf"(limit|first) \${number}\b", query, re.IGNORECASE):
            return str(max(1, round(rows_each)))
        known = [value for before, value in OF_A_FUNCTION.items() if re.search(rf"{before}\${number}\b", query, re.I)]
        known += ["english"] if re.search(rf"\${number}::regconfig", query) else []
        known += [value for names, value in BY_TYPE.items() if re.fullmatch(names, kind)]
        return known[0] if known else self._chance.choice(words or ["a"])


def as_sql(text: str) -> str:
    return FIELD.sub(r"date_part(\1, ", TYPED.sub(r"\2::\1", text))


def _loose_numbers(query: str, given: list[str]) -> list[str] | None:
    """Arithmetic on two parameters, or an aggregate of one, says nothing of their types."""
    numbers = {
        int(each) for pair in re.findall(r"\$(\d+) ?[-+*/%]|[-+*/%(] ?\$(\d+)(?!\d|::)", query) for each in pair if each
    }
    loose = ["integer" if place in numbers and kind == "unknown" else kind for place, kind in enumerate(given, 1)]
    return loose if loose != given else None


def _just_above(low: str | None, values: list[str | None], share: float) -> str | None:
    """The end of a range that holds about that share of the rows."""
    if low and low.isdecimal():
        numbers = [int(each) for each in values if each and each.isdecimal()]
        return str(int(low) + max(1, round(share * (max(numbers) - min(numbers)))))
    later = sorted(each for each in values if each and low and each >= low)
    return later[min(len(later) - 1, max(1, round(share * len(values))))] if later else low


def _fits(value: str | None, kind: str) -> bool:
    if value is None or (kind.startswith("json") and len(value) == LONGEST_VALUE):
        return value is None
    return all(re.fullmatch(form, value) for names, form in LOOKS_LIKE.items() if re.fullmatch(names, kind))


def _shaped(value: str | None, operator: str, kind: str) -> str | None:
    if value and kind.endswith("[]") and not value.startswith("{"):
        return '{"' + re.sub(r'["\\]', r"\\\g<0>", value) + '"}'
    return re.sub(r"[%_\\]", r"\\\g<0>", value) + "%" if value and "like" in operator else value
