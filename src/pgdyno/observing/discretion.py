"""Keeps passwords and rows out of what is stored."""

import re

WITHHELD = "(withheld)"
# Any extension's text may be a key or an address.
MAY_BE_SECRET = re.compile(r".*(conninfo|command|\.).*")
PLAIN_QUERY = re.compile(r"[\s(]*(select|insert|update|delete|merge|with|values|table)\b", re.IGNORECASE)
# A quoted name comes first, so that a quote within it opens nothing. A literal may have been cut off.
COMMENT_OR_LITERAL = re.compile(
    r"""("[^"]*")|(--[^\n]*|/\*.*?(?:\*/|\Z))|\b[Ee]'(?:[^'\\]|\\.|'')*+'?|'(?:[^']|'')*+'?|(\$(?:[^\W\d]\w*)?\$).*?(?:\3|\Z)""",
    re.DOTALL,
)
MOST_CHARACTERS = 500


def setting(name: str, value: str, is_text: bool) -> str:
    return WITHHELD if value and is_text and MAY_BE_SECRET.fullmatch(name) else value


def statement(text: str) -> str:
    """The server takes the values out of queries, but not out of such commands as ALTER ROLE."""
    bare = COMMENT_OR_LITERAL.sub(lambda match: match[1] or (" " if match[2] else "'?'"), text)
    words = bare.split()
    if PLAIN_QUERY.match(bare) or len(words) <= 2:
        return " ".join(words)[:MOST_CHARACTERS]
    return f"{' '.join(words[:2])[:100]} ..."
