"""Which logged queries a replay leaves out. Every statement of a query counts, and so does the body of a DO block."""

from __future__ import annotations

import re

from ...formats import sql

# Nearly every query has none of these words, and need not be taken apart.
SUSPECT = re.compile(r"copy|system|subscription", re.IGNORECASE)
SUSPECT_START = re.compile(r"(copy|alter|create|drop|do)\b", re.IGNORECASE)
REASONS = {
    "COPY FROM STDIN, whose rows are not logged": re.compile(r"copy\b.*\bfrom stdin\b"),
    "COPY with a file or a program": re.compile(r"copy\b.*\b(to|from) (program )?(u& )?(\?|%)"),
    "changes to the server or its replication": re.compile(r"alter system\b|(create|alter|drop) subscription\b"),
}
SUBQUERY = re.compile(r"\([^()]*\)")
STAND_INS = {"string": " ? ", "name": " name "}
MOST_NESTING = 3  # A block, its EXECUTE, and a string within that.


def reason(query: str, depth: int = 0) -> str | None:
    if not SUSPECT.search(query):
        return None
    for statement in sql.statements(query):
        if not (depth or SUSPECT_START.match(statement)):
            continue
        text = " ".join("".join(STAND_INS.get(kind, token) for kind, token in sql.tokens(statement)).lower().split())
        if text.startswith("copy"):
            text = _outermost(text)
        for why, pattern in REASONS.items():
            # In a block, a statement can follow BEGIN, THEN or LOOP.
            if pattern.search(text) if depth else pattern.match(text):
                return why
        if (depth or re.match(r"do\b", text)) and depth < MOST_NESTING:
            for body in (_content(token) for kind, token in sql.tokens(statement) if kind == "string"):
                if found := reason(body, depth + 1):
                    return found
    return None


def _outermost(text: str) -> str:
    """A COPY's own query may have `substring(a FROM 'b')`."""
    for _ in range(100):
        text, count = SUBQUERY.subn(" ", text)
        if not count:
            break
    return " ".join(text.split())


def _content(string: str) -> str:
    tag = string[: string.find("$", 1) + 1]
    return string[len(tag) : -len(tag)] if string[0] == "$" else string.lstrip("eE")[1:-1].replace("''", "'")
