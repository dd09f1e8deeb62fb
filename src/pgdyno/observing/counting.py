"""Turns readings of counters that only rise, unless somebody resets them, into what happened between two of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

Reading = Sequence[Mapping[str, Any]]
LABELS = ("key", "since")


def _figures(row: Mapping[str, Any]) -> dict[str, float]:
    return {name: float(value) for name, value in row.items() if name not in LABELS and value is not None}


def _was_reset(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    """Before 15, a database gets its time of reset when it is first used."""
    before, after = _figures(old), _figures(new)
    has_fallen = any(after.get(name, value) < value for name, value in before.items())
    return has_fallen or (old.get("since") != new.get("since") and any(before.values()))


def rise(earlier: Reading, later: Reading) -> dict[str, float] | None:
    """The sum over the rows, or None after a reset. A row that is new started from 0, and one that has gone is left."""
    before, total = {row["key"]: row for row in earlier}, Counter[str]()
    for row in later:
        old = before.get(row["key"], {"since": row.get("since")})
        if _was_reset(old, row):
            return None
        total.update({name: value - _figures(old).get(name, 0) for name, value in _figures(row).items()})
    return dict(total)


def rise_of_each(earlier: Reading, later: Reading) -> dict[str, dict[str, float]]:
    """For statements, which are thrown out and come back one by one. One that has fallen counts from 0."""
    before = {row["key"]: [row] for row in earlier}
    risen = {row["key"]: rise(before.get(row["key"], []), [row]) or _figures(row) for row in later}
    return {key: figures for key, figures in risen.items() if any(figures.values())}
