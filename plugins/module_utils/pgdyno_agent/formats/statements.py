"""What makes two queries one statement, whether they come from a log, pg_stat_statements or an observation."""

from __future__ import annotations

import functools
import hashlib
import re
from collections.abc import Sequence
from typing import NamedTuple

from . import sql

TRUTH = re.compile(r'("[^"]*")|\b(?:true|false)\b', re.IGNORECASE)
LIST = re.compile(r"\?(?: ?, ?(?:\?|NULL|null))+")
ROWS = re.compile(r"(\([^()]*\))(?: ?, ?\([^()]*\))+")
# A client numbers these as it goes.
HANDLE = re.compile(
    r"^((?:savepoint|release|release savepoint|rollback to|rollback to savepoint|deallocate|close) )\S+;?$", re.I
)
TABLE = re.compile(r'\b(?:from|into|update|call|table) (?:only )?(?:"?\w+"?\.)?"?(\w+)', re.IGNORECASE | re.ASCII)
WORD = re.compile(r'"[^"]*"|\w+|\S')
NEEDS_NO_QUOTES = re.compile(r'"[a-z_][a-z0-9_]*"')
LONGEST_READ, LONGEST_TEXT = 4000, 300
GAP = "\N{HORIZONTAL ELLIPSIS}"
LONE_SCRIPT = "script"  # The name of one that has no figures apart from its trial's.


class Example(NamedTuple):
    """One execution of a load's statement or script, with its values, so it never leaves the host.

    It stands for that `share` of the executions that are counted under its `name`. Without a `role`, it has the load's.
    """

    name: str
    sql: str
    parameters: list[str | None] | None = None
    role: str | None = None
    preamble: Sequence[str] = ()
    share: float = 1
    types: list[int] | None = None


def text_of(query: str) -> str:
    """Without its values."""
    text = TRUTH.sub(lambda found: found[1] or "?", sql.without_values(query[:LONGEST_READ]))
    return (
        HANDLE.sub(r"\1?", ROWS.sub(r"\1", LIST.sub("?", text))).rstrip("; ")
        if "," in text or len(text) < 80
        else text.rstrip("; ")
    )


def abridged(text: str, most: int = LONGEST_TEXT) -> str:
    """The list of columns goes first, since an ORM's is longer than all that tells its statements apart."""
    if len(text) > most and text[:7].lower() == "select ":
        ends = (each.start() for each in re.finditer(" from ", text, re.IGNORECASE))
        end = next((end for end in ends if text.count("(", 0, end) == text.count(")", 0, end)), 0)
        text = f"{text[:7]}{GAP}{text[end:]}" if end > most // 4 else text
    return text if len(text) <= most else text[: most - 1] + GAP


@functools.lru_cache(4096)
def identity(text: str) -> str:
    """Of a `text_of`. Letter case, spaces and needless quotes make no other statement."""
    folded = (word if word[0] == '"' else word.lower() for word in WORD.findall(text))
    return " ".join(word.strip('"') if NEEDS_NO_QUOTES.fullmatch(word) else word for word in folded)


def name_of(text: str) -> str:
    """For people and limits. It goes by the spelling that was seen first, and `identity` does not."""
    verb, table = re.search(r"[A-Za-z]+", text), TABLE.search(text)
    words = [verb[0][:10] if verb else "empty", *([table[1][:30]] if table else [])]
    return "_".join([*words, hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]]).lower()
