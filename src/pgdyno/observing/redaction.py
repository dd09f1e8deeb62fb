"""Keeps passwords and rows out of what is stored."""

import re

from pgdyno.settings.notes import MAY_BE_SECRET
from pgdyno_agent.formats import sql
from pgdyno_agent.formats.passwords import WITHHELD

PLAIN_QUERY = re.compile(r"[\s(]*(select|insert|update|delete|merge|with|values|table)\b", re.IGNORECASE)
MOST_CHARACTERS = 500


def setting(name: str, value: str, is_text: bool) -> str:
    return WITHHELD if value and is_text and MAY_BE_SECRET.fullmatch(name) else value


def statement(text: str) -> str:
    """The server leaves the values in such commands as CALL, and in a query whose entry it has evicted."""
    bare = sql.without_values(text, string="'?'", parameter=None)
    words = bare.split()
    if PLAIN_QUERY.match(bare) or len(words) <= 2:
        return " ".join(words)[:MOST_CHARACTERS]
    return f"{' '.join(words[:2])[:100]} ..."
