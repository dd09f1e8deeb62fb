"""The statements that took most of the time, from pg_stat_statements."""

import contextlib
from collections import Counter, defaultdict

from pgdyno.observing import counting, queries, redaction
from pgdyno.observing.connection import Connection, Declined
from pgdyno.observing.records import Statement

MOST_KEPT = 20
NOT_INSTALLED = (
    "pg_stat_statements is not installed in this database. It needs shared_preload_libraries and CREATE EXTENSION"
)


class Statements:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._last: counting.Reading | None = None
        self._reset: object = None
        self._totals: dict[str, Counter[str]] = defaultdict(Counter)
        self._texts: dict[str, str | None] = {}  # None for a query of our own.

    def read(self, version: int) -> bool:
        """Says whether they have been reset since the last reading."""
        if not (found := self._connection.ask(queries.STATEMENTS_SCHEMA)):
            raise Declined(NOT_INSTALLED)
        schema = found[0]["schema"]
        rows, reset = self._connection.ask(queries.STATEMENTS.format(**found[0])), None
        with contextlib.suppress(Declined):  # The extension has it from version 1.9.
            reset = self._connection.value(queries.STATEMENTS_RESET.format(schema=schema)) if version >= 14 else None
        was_reset = self._last is not None and reset != self._reset
        if self._last is not None:
            for key, figures in counting.rise_of_each([] if was_reset else self._last, rows).items():
                self._totals[key].update(figures)
        self._last, self._reset = rows, reset
        if any(key not in self._texts for key in self._heaviest()):
            for row in self._connection.ask(queries.STATEMENT_TEXTS.format(schema=schema)):
                if row["key"] in self._totals:
                    text = row["text"] or ""
                    self._texts[row["key"]] = None if queries.MARK in text else redaction.statement(text)
        return was_reset

    def _theirs(self) -> dict[str, Counter[str]]:
        return {key: own for key, own in self._totals.items() if self._texts.get(key, "") is not None}

    def _heaviest(self) -> list[str]:
        return sorted(self._theirs(), key=lambda key: -self._totals[key]["total_ms"])[:MOST_KEPT]

    def top(self) -> list[Statement]:
        all_ms = sum(own["total_ms"] for own in self._theirs().values()) or 1
        return [
            {
                "id": key,
                "text": self._texts.get(key) or "(no longer known)",
                "calls": (own := self._totals[key])["calls"],
                "total_ms": own["total_ms"],
                "rows": own["rows"],
                "read_blocks": own["read_blocks"],
                "temp_bytes": own["temp_bytes"],
                "share_pct": 100 * own["total_ms"] / all_ms,
            }
            for key in self._heaviest()
        ]
