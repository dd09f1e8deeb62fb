"""A digest of a statement's rows. It leaves out whatever two correct servers may answer differently."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from typing import Optional

from .sql import split, statements, tokens, top_level

Row = Sequence[Optional[bytes]]
REAL, DOUBLE = 700, 701
VARIES = re.compile(
    r"\b(now|\w+_timestamp|timeofday|age|random\w*|gen_random\w+|uuid\w+|(next|curr|last|set)val|txid_\w+|version"
    r"|current_setting|inet_\w+|crypt|gen_salt)\s*\("
    r"|\b(current_(date|time|timestamp)|localtime(stamp)?|tablesample|ctid|xm(in|ax)|skip\s+locked|information_schema)\b"
    r"|\bpg_\w+|^\W*(explain|show|fetch)\b",
    re.IGNORECASE,
)
A_MOMENT = re.compile(r"'(now|today|tomorrow|yesterday)'", re.IGNORECASE)
# Their values follow the order in which rows happen to come, or the ids that the server gives out.
FOLLOWS_THE_ORDER = re.compile(
    r"\b(\w+agg|array|row_number|ntile|lag|lead|(first|last|nth|any)_value)\s*\(|\b(distinct\s+on|returning)\b", re.I
)
LIMIT = re.compile(r"\b(?:limit|fetch\s+(?:first|next))\s+(\d*)", re.IGNORECASE)
OFFSET, ORDER_BY = re.compile(r"\boffset\b", re.IGNORECASE), r"\border\s+by\b"
SUMS = re.compile(r"\b(sum|avg|stddev\w*|var\w*|regr_\w+|corr|covar_\w+)\s*\(", re.IGNORECASE)


def digest(query: str, names: Sequence[str], types: Sequence[int], rows: Sequence[Row], count: int) -> str | None:
    """None if the result is not determined. `count` is that of the rows that were returned or changed."""
    text = [*statements(query)][-1:] or [""]
    code, top = (
        "".join(" " if kind in ("string", "name") else token for kind, token in tokens(text[0])),
        top_level(text[0]),
    )
    is_cut_within = any(len(mark.findall(code)) > len(mark.findall(top)) for mark in (LIMIT, OFFSET))
    if VARIES.search(code) or A_MOMENT.search(query) or is_cut_within:
        return None
    if FOLLOWS_THE_ORDER.search(code):
        return _hash(count)
    sums = bool(SUMS.search(code))
    rows = [[_steady(value, kind, sums) for value, kind in zip(row, types)] for row in rows]
    column, limit = _first_sort_key(text[0], names), LIMIT.search(top)
    keys = [] if column is None else [row[column] for row in rows]
    # Rows that tie with one at a cut may be any of their kind.
    edges = [0] if OFFSET.search(top) else []
    if limit and not (limit[1] and len(rows) < int(limit[1])):
        edges.append(-1)
    if edges:
        rows = [row for row, key in zip(rows, keys) if key not in (keys[edge] for edge in edges)]
    return _hash([count, keys, sorted(map(_hash, rows))])


def _hash(value: object) -> str:
    return hashlib.blake2b(repr(value).encode(), digest_size=6).hexdigest()


def _steady(value: bytes | None, kind: int, sums: bool) -> bytes | None:
    """A sum of floats depends on the order of its terms."""
    if value is None or kind not in (REAL, DOUBLE):
        return value
    return b"" if kind == REAL and sums else b"%.6g" % (round(float(value), 9) + 0.0)


def _first_sort_key(text: str, names: Sequence[str]) -> int | None:
    """Its place among the result's columns, if it is one of them."""
    selecting, *ordering = split(text, ORDER_BY)
    if not ordering:
        return None
    key = _plain(split(ordering[-1], r",|\b(?:asc|desc|nulls|using|collate|limit|offset|fetch|for)\b")[0])
    if key.isdecimal():
        return int(key) - 1 if 0 < int(key) <= len(names) else None
    if [name.lower() for name in names].count(key) == 1:
        return [name.lower() for name in names].index(key)
    listed = split(split(split(selecting, r"\bselect(?:\s+distinct)?\b")[-1], r"\bfrom\b")[0], ",")
    items = [_plain(split(each, r"\bas\b")[0]) for each in listed]
    return items.index(key) if key in items and len(items) == len(names) else None


def _plain(expression: str) -> str:
    return "".join(expression.lower().replace('"', "").split())
