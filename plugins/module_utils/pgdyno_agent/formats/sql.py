"""The one lexer of SQL. It follows PostgreSQL's scan.l, and takes text that was cut off anywhere."""

from __future__ import annotations

import io
import itertools
import re
from collections.abc import Iterable, Iterator

LETTER = r"A-Za-z_\x80-\U0010ffff"
STARTS_A_WORD = rf"(?<![{LETTER}0-9$])"
# A string goes on in the next quotes, with the same rules, if only a line break and comments lie between.
CONTINUED = r"'[ \t\f]*(?:--[^\n\r]*)?[\n\r](?:\s|--[^\n\r]*[\n\r])*'"
TOKEN = re.compile(
    rf"""(?=["'$/;.0-9eE-])(?:
      (?P<name>"[^"]*")
    | (?P<comment>--[^\n\r]*|/\*)
    | (?P<string>{STARTS_A_WORD}[eE]'(?:[^'\\]+|\\.?|''|{CONTINUED})*'? | '[^']*(?:''[^']*)*'? | "[^"]*
        | {STARTS_A_WORD}(?P<tag>\$(?:[{LETTER}][{LETTER}0-9]*)?\$).*?(?:(?P=tag)|\Z))
    | (?P<parameter>{STARTS_A_WORD}\$[0-9]+)
    | (?P<number>-?{STARTS_A_WORD}\.?[0-9][\w.]*(?:(?<=[eE])[-+][0-9]+)?)
    | (?P<end>;))""",
    re.DOTALL | re.VERBOSE,
)
COMMENT_MARK, BRACKET = re.compile(r"/\*|\*/"), re.compile(r"([][()])")
# Without standard_conforming_strings, such a string would not have ended. `ESCAPE '\'` is too usual to doubt.
MAY_GO_ON = re.compile(r"'.+\\'", re.DOTALL)


def tokens(text: str) -> Iterator[tuple[str, str]]:
    """Each has one of TOKEN's kinds, or `code` for the keywords, bare names and operators between them."""
    at = 0
    while found := TOKEN.search(text, at):
        start, end = found.span()
        if start > at:
            yield "code", text[at:start]
        at = _end_of_comment(text, start) if found[0] == "/*" else end
        yield str(found.lastgroup), text[start:at]
    if at < len(text):
        yield "code", text[at:]


def _end_of_comment(text: str, start: int) -> int:
    depth = 0
    for mark in COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return len(text)


def statements(text: str) -> Iterator[str]:
    """Each statement of a query, without comments."""
    for is_end, own in itertools.groupby(tokens(text), lambda token: token[0] == "end"):
        if not is_end and (statement := _joined(own).strip()):
            yield statement


def _joined(own: Iterable[tuple[str, str]]) -> str:
    """Not str.join, which would hold millions of tokens at once."""
    text = io.StringIO()
    text.writelines(" " if kind == "comment" else token for kind, token in own)
    return text.getvalue()


def without_comments(text: str) -> str:
    return _joined(tokens(text))


def without_values(text: str, string: str = "?", parameter: str | None = "?") -> str:
    """On one line, and without comments. A number becomes `?`. With no `parameter`, $1 stays."""
    marks, parts = {"comment": " ", "number": "?", "string": string, "parameter": parameter}, []
    for kind, token in tokens(text):
        parts.append(marks.get(kind) or token)
        if kind == "string" and MAY_GO_ON.fullmatch(token):
            break
    return " ".join("".join(parts).split())


def top_level(text: str) -> str:
    """Of the same length, with what is quoted or in parentheses blanked, so that a match in it is a place in `text`."""
    parts, depth = [], 0
    for kind, token in tokens(text):
        if kind in ("name", "string", "comment"):
            parts.append((" " if kind == "comment" else "_") * len(token))
            continue
        for piece in BRACKET.split(token):
            depth -= piece in (")", "]")
            parts.append("_" * len(piece) if depth > 0 else piece)
            depth += piece in ("(", "[")
    return "".join(parts)


def split(text: str, separator: str) -> list[str]:
    """At each match of that pattern that is outside quotes and parentheses."""
    cuts = [0, *(end for found in re.finditer(separator, top_level(text), re.I) for end in found.span()), len(text)]
    return [text[start:end].strip() for start, end in zip(cuts[::2], cuts[1::2])]
