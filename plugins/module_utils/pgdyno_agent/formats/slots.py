"""Which column each value of a statement goes into or is compared with, as far as the usual forms of SQL show it."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from . import sql

MARK = "\0"
VALUE = rf"\(*(?:cast\()?{MARK}(\d+)(?: as [\w ]+)?\)*(?: ?::[\w ]+(?:\(\d+\))?(?:\[\])?)*\)?"
TABLE = r"(?:only )?(?:\w+\.)?(\w+)"
WRITES = re.compile(rf"\b(insert) into {TABLE}|(?<!for )(?<!key )(?<!do )\b(update) {TABLE}|\b(delete) from {TABLE}")
MENTIONS = re.compile(rf"\b(?:from|join|update|into|using) {TABLE}(?=(?: as)? (\w+)|)|, {TABLE}(?= (\w+)|)")
COMPARES = re.compile(
    rf"(?:(\w+)\.)?(\w+)\)?(?:::\w+)?\)? ?(=|<>|!=|<=|>=|<|>|@>|&&|@@| (?:not )?i?like | between | in "
    rf")(?: ?(?:any|upper|lower) ?)? ?"
    rf"({VALUE}(?:(?: ?, ?| and ){VALUE})*)"
)


class Value(NamedTuple):
    """A literal, without its quotes, at that place in the text. Or a parameter, with its number from 0."""

    text: str
    start: int
    parameter: int | None = None


class Slot(NamedTuple):
    """Its `table` is None if the column has no qualifier. One that is inserted has its `row`."""

    value: int
    table: str | None
    column: str
    operator: str
    row: int | None = None


class Shape(NamedTuple):
    """Names are in lower case and without their schema. `listed` has the columns that an INSERT gives values for.

    Where it lists none, its slots have their place as `column`.
    """

    verb: str | None
    target: str | None
    tables: tuple[str, ...]
    slots: tuple[Slot, ...]
    listed: tuple[str, ...]
    rows: int


def read(query: str) -> tuple[Shape, list[Value]]:
    parts, values, at = [], list[Value](), 0
    for kind, token in sql.tokens(query):
        if kind in ("string", "number", "parameter"):
            parts.append(f"{MARK}{len(values)}")
            opening = token.find("'") + 1 if kind == "string" else 0
            number = int(token[1:]) - 1 if kind == "parameter" else None
            values.append(Value(token[opening : len(token) - bool(opening)], at + opening, number))
        else:
            parts.append(re.sub(r"\W", "_", token[1:-1]) if kind == "name" else " " if kind == "comment" else token)
        at += len(token)
    return _shape("".join(parts)), values


@functools.lru_cache(4096)
def _shape(marked: str) -> Shape:
    text = re.sub(r"(?<=\() | (?=\))", "", " ".join(marked.lower().split()))
    write = WRITES.search(text)
    verb, target = filter(None, write.groups()) if write else (None, None)
    aliases: dict[str, str] = {}
    for found in MENTIONS.finditer(text):
        table = found[1] or found[3]
        aliases.setdefault(found[2] or found[4] or table, table)
    slots = [
        Slot(int(number), aliases.get(found[1], found[1]), found[2], found[3].strip())
        for found in COMPARES.finditer(text)
        for number in re.findall(rf"{MARK}(\d+)", found[4])[: None if found[3] in (" in ", " between ") else 1]
    ]
    listed, rows = _inserted(text[write.end() :]) if write and verb == "insert" else ([], [])
    for number, row in enumerate(rows):
        for place, item in enumerate(row[: len(listed) or None]):
            if value := re.fullmatch(VALUE, item):
                slots.append(Slot(int(value[1]), target, listed[place] if listed else str(place), "insert", number))
    given = [name for name, item in zip(listed, rows[0] if rows else listed) if item != "default"]
    return Shape(verb, target, tuple(dict.fromkeys(aliases.values())), tuple(slots), tuple(given), len(rows))


def _inserted(rest: str) -> tuple[list[str], list[list[str]]]:
    listed = re.match(r"(?: as \w+)? ?\(([\w, ]+)\)", rest)
    source = re.search(r"\b(values|unnest) ?(?=\()", rest)
    return sql.split(listed[1], ",") if listed else [], list(_rows(rest[source.end() :])) if source else []


def _rows(text: str) -> Iterator[list[str]]:
    run = re.match(r"\(_*\)(?: ?, ?\(_*\))*", sql.top_level(text))
    for row in re.finditer(r"\(_*\)", run[0] if run else ""):
        yield sql.split(text[row.start() + 1 : row.end() - 1], ",")
