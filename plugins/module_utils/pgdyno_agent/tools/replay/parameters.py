"""Notices parameters that log_parameter_max_length has cut short or left out."""

from __future__ import annotations

import re
from collections import Counter

from ...formats import sql

MARK, WIDEST_LETTER = "...", 4
DEFINES_ITS_OWN = re.compile(r"\s*(?:prepare|create|explain)\b", re.IGNORECASE)


def are_missing(query: str) -> bool:
    """Of a statement that was executed with none in the log."""
    has_one = "$1" in query and any(kind == "parameter" for kind, _ in sql.tokens(query))
    return has_one and not DEFINES_ITS_OWN.match(sql.without_comments(query))


class Lengths:
    """The server marks a cut with three dots. So may an application, but then the dots count towards its limit."""

    def __init__(self) -> None:
        self._longest_whole = 0
        self._marked: Counter[int] = Counter()

    def note(self, values: list[str | None]) -> None:
        kept = 0
        for value in filter(None, values):
            if value.endswith(MARK):
                kept = max(kept, len(value.encode("utf-8", "surrogateescape")) - len(MARK))
            elif len(value) > self._longest_whole:
                self._longest_whole = len(value)
        if kept:
            self._marked[kept] += 1

    def statements_cut(self) -> int:
        limit = max(self._marked, default=0)
        is_the_applications = (limit + len(MARK)) % 10 == 0 or limit + len(MARK) == 255
        if limit < self._longest_whole or is_the_applications:
            return 0
        return sum(count for kept, count in self._marked.items() if kept > limit - WIDEST_LETTER)
