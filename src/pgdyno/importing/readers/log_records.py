"""Picks a server log's few telling lines out of gigabytes, and parts each into its prefix and its message."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import ahocorasick_rs

from pgdyno.inputs import envelopes
from pgdyno.inputs.envelopes import Entry
from pgdyno.inputs.pasted import COLOURS
from pgdyno.inputs.source import Source, as_text
from pgdyno.results.checkpoint_log import ENGLISH, GARBLED, POINT, TOO_OFTEN
from pgdyno_agent.formats.log_times import DATED, SYSLOG

HEAD_BYTES, MAX_MESSAGE, MAX_WRAPPED_LINES = 256 << 10, 2000, 12
NOT_LOG = r"ERROR|FATAL|PANIC|WARNING|NOTICE|INFO|DEBUG\d?|DETAIL|HINT|CONTEXT|STATEMENT|QUERY|LOCATION"
LOG = f"LOG|LOGG|DZIENNIK|СООБЩЕНИЕ|ЗАПИСУВАННЯ|ჟურნალი|로그|日志|日誌|{GARBLED}++"
STATE = "[0-9A-Z]{5}"
# As stderr has it, or csvlog. The server puts two spaces after a severity; a carrier's own `INFO:` has one.
SEVERITY = re.compile(
    rf"(?<![^\W\d_])(?<!{GARBLED})(?:(?P<log>{LOG})|{NOT_LOG})\"?"
    rf"(?::(?(log)\s*|  )(?:{STATE}: )?|(?P<csv>[,;\t])\"?(?:{STATE}|0)\"?[,;\t]\"?)"
)
WANTED = re.compile("|".join([POINT, "starting PostgreSQL", 'parameter "', *TOO_OFTEN]))
# Found far faster than WANTED. A start ends in its cause and an end has a percentage, in any language.
SIGNS = (
    *(
        "kpoint",
        "rtpoint",
        "%);",
        "%),",
        "%) ",
        "%\uff09",
        "%)\n",
        ": time",
        ":  time",
        ": wal",
        ":  wal",
        ": xlog",
        " wait\n",
        ' wait"',
    ),
    *(" immediate", ": shutdown", ": fast", "starting P", "changed to", *TOO_OFTEN),
)
FINDER = ahocorasick_rs.BytesAhoCorasick([sign.encode() for sign in SIGNS], ahocorasick_rs.MatchKind.LeftmostFirst)
CONTINUATION = re.compile(r"^.{0,300}?\[\d+-(?!1\])\d+\] |^[\s>|]+")
NEXT_ENTRY = re.compile(r'(?<=\}), ?(?=\{")|(?<=[^\s"]) (?=\d{4}-\d\d-\d\d \d\d:)')
PROCESS = re.compile(r'\[(\d{1,9})\]|[A-Z\d],"?[^,]*,"?[^,]*,(\d{1,9}),')


class Record(NamedTuple):
    """`server` and `process` are empty if the log does not name them."""

    prefix: str
    message: str
    server: str
    process: str


def looks_like_log(head: str) -> bool:
    def has_prefix(line: str) -> bool:
        severity = SEVERITY.search(line, 0, MAX_MESSAGE)
        return bool(severity and (severity["log"] or DATED.search(line, 0, severity.start())))

    signs = re.search(r'"(error_severity|errorLevel|textPayload|LogFileData|logStreamName)"|^textPayload: ', head, re.M)
    lines = head.split("\n", 2000)
    return bool(signs or ENGLISH.search(head) or TOO_OFTEN[0] in head) or any(map(has_prefix, lines))


def is_all_log(head: str) -> bool:
    """Another tool's output would take more lines than lie between two of those that are looked at."""
    lines = head.split("\n")[:-1:4]
    is_own = (line.startswith(("\t", '{"')) or SEVERITY.search(line, 0, MAX_MESSAGE) for line in lines)
    return bool(lines) and all(is_own) and looks_like_log("\n".join(lines[:100]))


def messages(source: Source) -> Iterator[tuple[str, str]]:
    """Each with its prefix."""
    return (record[:2] for record in records(source))


def records(source: Source, as_lines: bool = False) -> Iterator[Record]:
    """Only what the server logged as LOG. A document that breaks off raises `envelopes.Damaged`."""
    head = as_text(source.head(HEAD_BYTES))
    if as_lines or (entries := envelopes.in_document(source, head)) is None:
        yield from _in_lines(source.blocks(), head)
    else:
        yield from (record for entry in entries for record in _in_entry(entry))


def _in_entry(entry: Entry) -> Iterator[Record]:
    """An entry that holds a whole log has no time or process of its own."""
    text = f"{entry.text.rstrip()}\n".encode(errors="replace")
    if FINDER.find_matches_as_indexes(text):
        # A message without its prefix may quote anything on its later lines.
        is_one = bool(entry.time or entry.process)
        whole = _split(entry.text.replace("\n", " ")) if is_one else None
        for record in filter(None, [whole]) if is_one else _in_lines([text], entry.text[:HEAD_BYTES]):
            server, process = entry.server or record.server, entry.process or record.process
            yield Record(f"{entry.time} {record.prefix}", record.message, server, process)


def _in_lines(blocks: Iterable[bytes], head: str) -> Iterator[Record]:
    """A statement that spans lines may say anything, so only lines of the log's own form count."""
    first = next(filter(None, map(SEVERITY.search, head.split("\n"))), None)
    is_csv, is_indented = bool(first and first["csv"]), not first or first.string.startswith("\t")
    for line in _joined(blocks):
        if is_csv:
            parts = [line] if (severity := SEVERITY.search(line)) and severity["csv"] else []
        elif not is_indented and line.startswith("\t"):
            parts = []
        else:  # A paste may have lost its line breaks.
            parts = NEXT_ENTRY.split(line) if len(ENGLISH.findall(line)) > 1 and '{"' not in line else [line]
        for part in parts:
            brace = part.find('{"')
            if brace >= 0 and not SEVERITY.search(part, 0, brace) and (entries := envelopes.in_line(part[brace:])):
                carried = (entry._replace(server=entry.server or _carrier(part[: brace + 1])) for entry in entries)
                yield from (record for entry in carried for record in _in_entry(entry))
            elif record := _split(part):
                yield record


def _joined(blocks: Iterable[bytes]) -> Iterator[str]:
    """The lines that may matter, each with the lines that it was wrapped onto."""
    held: list[str] = []
    previous = ""
    for line in (line for block in blocks for line in _lines_near_signs(block)):
        if held and len(held) <= MAX_WRAPPED_LINES and _continues(line):
            held.append(CONTINUATION.sub("", line))
            continue
        if held:
            yield " ".join(held)
        held = []
        if WANTED.search(line, 0, len(line) if line.startswith("{") else MAX_MESSAGE):
            is_bare_prefix = previous.rstrip().endswith("LOG:") and not SEVERITY.search(line)
            held = [previous, CONTINUATION.sub("", line)] if is_bare_prefix else [line]
        previous = line
    yield " ".join(held)


def _lines_near_signs(block: bytes) -> Iterator[str]:
    """With the block's first and last lines, since a message may span blocks. An empty line stands for each gap."""
    done = 0
    for place in (0, *(start for _, start, _ in FINDER.find_matches_as_indexes(block)), len(block) - 1):
        if block.find(b"\n", place) + 1 == done > 0:
            continue
        start, end = block.rfind(b"\n", 0, max(0, block.rfind(b"\n", 0, place))) + 1, place
        for _ in range(MAX_WRAPPED_LINES):
            end = block.find(b"\n", end) + 1 or len(block)
            if block[end : end + 2] == b"20" and block[end + 4 : end + 5] == b"-":
                break  # The next line has a date of its own.
        if end > done:
            text = COLOURS.sub("", block[max(start, done) : end].decode(errors="replace"))
            yield from ("\n" * (start > done) + text.removesuffix("\n")).split("\n")
            done = end


def _continues(line: str) -> bool:
    rest = CONTINUATION.sub("", line[:MAX_MESSAGE])
    opens = DATED.search(rest) or SEVERITY.search(rest) or SYSLOG.search(rest) or ENGLISH.search(rest)
    return bool(rest) and not opens and rest[0] not in '{"'


def _carrier(prefix: str) -> str:
    return next((found["server"] for carrier in envelopes.CARRIERS if (found := carrier.match(prefix))), "")


def _split(line: str) -> Record | None:
    if found := SEVERITY.search(line):
        if not found["log"]:
            return None
        start = found.end()
    elif found := ENGLISH.search(line) or re.search(f"checkpoints are occurring {TOO_OFTEN[0]}", line):
        start = found.start()
    else:
        return None
    prefix, message = line[: found.start()][-MAX_MESSAGE:], " ".join(line[start : start + MAX_MESSAGE].split())
    process = PROCESS.search(prefix)
    return Record(prefix, message, _carrier(prefix), process[1] or process[2] if process else "")
