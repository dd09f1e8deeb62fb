"""Picks a server log's few telling lines out of gigabytes, and parts each into its prefix and its message."""

import json
import re
from collections.abc import Iterator

from pgdyno.importing.readers.log_times import DATED, SYSLOG
from pgdyno.importing.readers.source import Source, as_text
from pgdyno.inputs.pasted import COLOURS
from pgdyno.results.checkpoint_log import ENGLISH, POINT

HEAD_BYTES, MAX_MESSAGE, MAX_WRAPPED_LINES = 256 << 10, 2000, 12
NOT_LOG = r"ERROR|FATAL|PANIC|WARNING|NOTICE|INFO|DEBUG\d?|DETAIL|HINT|CONTEXT|STATEMENT|QUERY|LOCATION"
LOG = "LOG|LOGG|СООБЩЕНИЕ|ЗАПИСУВАННЯ|ჟურნალი|로그|日志|\ufffd++"
STATE = "[0-9A-Z]{5}"
# As stderr has it, or csvlog. The server puts two spaces after a severity; a carrier's own `INFO:` has one.
SEVERITY = re.compile(
    rf"(?<![^\W\d_])(?<!\ufffd)(?:(?P<log>{LOG})|{NOT_LOG})\"?"
    rf"(?::(?(log)\s*|  )(?:{STATE}: )?|(?P<csv>[,;\t])\"?(?:{STATE}|0)\"?[,;\t]\"?)"
)
WANTED = re.compile(f'{POINT}|starting PostgreSQL|parameter "')
# Found far faster than WANTED. A start ends in its cause and an end has a percentage, in any language.
SIGNS = (
    b"kpoint",
    b"rtpoint",
    b"%)",
    b" time\n",
    b' time"',
    b" wal",
    b" xlog",
    b" wait",
    b" immediate",
    b"starting P",
    b"changed to",
)
CONTINUATION = re.compile(r"^.{0,300}?\[\d+-(?!1\])\d+\] |^[\s>|]+")
NEXT_ENTRY = re.compile(r'(?<=\}), ?(?=\{")|(?<=[^\s"]) (?=\d{4}-\d\d-\d\d \d\d:)')
MESSAGE_KEYS = ("message", "MESSAGE", "textPayload", "log", "msg", "_msg", "line")
TIME_KEYS = ("log_time", "timestamp", "@timestamp", "time", "ts")


def looks_like_log(head: str) -> bool:
    def has_prefix(line: str) -> bool:
        severity = SEVERITY.search(line, 0, MAX_MESSAGE)
        return bool(severity and (severity["log"] or DATED.search(line, 0, severity.start())))

    return '"error_severity"' in head or bool(ENGLISH.search(head)) or any(map(has_prefix, head.split("\n", 2000)))


def messages(source: Source) -> Iterator[tuple[str, str]]:
    """A statement that spans lines may say anything, so only lines of the log's own form count."""
    lines = as_text(source.head(HEAD_BYTES)).split("\n")
    first = next(filter(None, map(SEVERITY.search, lines)), None)
    is_csv, is_indented = bool(first and first["csv"]), not first or first.string.startswith("\t")
    for record in _records(source):
        if is_csv:
            severity = SEVERITY.search(record)
            yield _split(record) if severity and severity["csv"] else ("", "")
        elif is_indented or not record.startswith("\t"):
            # A paste may have lost its line breaks, and a JSON array may never have had any.
            yield from map(_split, NEXT_ENTRY.split(record) if len(ENGLISH.findall(record)) > 1 else [record])


def _records(source: Source) -> Iterator[str]:
    """The lines that may matter, each with the lines that it was wrapped onto."""
    held: list[str] = []
    previous = ""
    for line in (line for block in source.blocks() for line in _lines_near_signs(block)):
        if held and len(held) <= MAX_WRAPPED_LINES and _continues(line):
            held.append(CONTINUATION.sub("", line))
            continue
        if held:
            yield " ".join(held)
        held = []
        if WANTED.search(line, 0, MAX_MESSAGE):
            is_bare_prefix = previous.rstrip().endswith("LOG:") and not SEVERITY.search(line)
            held = [previous, CONTINUATION.sub("", line)] if is_bare_prefix else [line]
        previous = line
    yield " ".join(held)


def _lines_near_signs(block: bytes) -> Iterator[str]:
    """With the block's first and last lines, since a message may span blocks. An empty line stands for each gap."""
    places = [0, len(block) - 1]
    for sign in SIGNS:
        place = block.find(sign)
        while place >= 0:
            places.append(place)
            place = block.find(sign, block.find(b"\n", place) + 1 or len(block))
    done = 0
    for place in sorted(places):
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


def _split(record: str) -> tuple[str, str]:
    """The message is empty unless the server logged it as LOG."""
    if (brace := record.find('{"')) >= 0 and not SEVERITY.search(record, 0, brace):
        record = _from_json(record[brace:]) or record
    if found := SEVERITY.search(record):
        start = found.end() if found["log"] else len(record)
    elif found := ENGLISH.search(record):
        start = found.start()
    else:
        return "", ""
    return record[: found.start()][-MAX_MESSAGE:], " ".join(record[start : start + MAX_MESSAGE].split())


def _from_json(text: str) -> str | None:
    """The entry as a line of stderr. An operator nests the server's fields, and a container's log has whole lines."""
    try:
        outer, _ = json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        return None
    entry = outer | next((outer[key] for key in ("record", "jsonPayload") if isinstance(outer.get(key), dict)), {})
    message, time = (next((str(entry[key]) for key in keys if key in entry), "") for keys in (MESSAGE_KEYS, TIME_KEYS))
    # An operator's `ts` is the epoch, to any precision.
    time = f"{float(time):.3f}" if re.fullmatch(r"\d{10}(\.\d+)?", time) else time
    return f"{time} {entry['error_severity']}:  {message}" if "error_severity" in entry else f"{time} {message}"
