"""Sorts statements into kinds. Those of a kind differ only in their values, of which its text has none."""

from __future__ import annotations

import hashlib
import re

from ...formats import sql

TRUTH = re.compile(r'("[^"]*")|\b(?:true|false)\b', re.IGNORECASE)
LIST = re.compile(r"\?(?: ?, ?(?:\?|NULL|null))+")
ROWS = re.compile(r"(\([^()]*\))(?: ?, ?\([^()]*\))+")
# A client numbers these as it goes.
HANDLE = re.compile(
    r"^((?:savepoint|release|release savepoint|rollback to|rollback to savepoint|deallocate|close) )\S+;?$", re.I
)
TABLE = re.compile(r'\b(?:from|into|update|call|table) (?:only )?(?:"?\w+"?\.)?"?(\w+)', re.IGNORECASE | re.ASCII)
LONGEST_READ = 4000


def text_of(query: str) -> str:
    text = TRUTH.sub(lambda found: found[1] or "?", sql.without_values(query[:LONGEST_READ]))
    return (
        HANDLE.sub(r"\1?", ROWS.sub(r"\1", LIST.sub("?", text))).rstrip("; ")
        if "," in text or len(text) < 80
        else text.rstrip("; ")
    )


def name_of(text: str) -> str:
    """The same in every log, so that limits and comparisons can go by it."""
    verb, table = re.search(r"[A-Za-z]+", text), TABLE.search(text)
    words = [verb[0][:10] if verb else "empty", *([table[1][:30]] if table else [])]
    return "_".join([*words, hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]]).lower()
