"""Reads a server's log for its checkpoints: stderr with any prefix, syslog, csvlog, and JSON from any carrier."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from pgdyno.errors import BadInput
from pgdyno.model.records import Json
from pgdyno.readers.checkpoint_log import ENGLISH, POINT, event_of
from pgdyno.readers.log_times import DATED, SYSLOG, Clock
from pgdyno.readers.pasted import COLOURS
from pgdyno.readers.source import Source

MAX_EVENTS = 500_000
MAX_MESSAGE, MAX_WRAPPED_LINES = 4000, 12
NOT_LOG = "ERROR|FATAL|PANIC|WARNING|NOTICE|INFO|DEBUG\\d?|DETAIL|HINT|CONTEXT|STATEMENT|QUERY|LOCATION"
LOG = "LOG|LOGG|СООБЩЕНИЕ|ЗАПИСУВАННЯ|ჟურნალი|로그|日志|\ufffd+"
STATE = "[0-9A-Z]{5}"
# A severity as stderr has it, or as csvlog does. A carrier's own `INFO:` has one space after it, the server's two.
SEVERITY = re.compile(
    rf"(?<![^\W\d_])(?<!\ufffd)(?:(?P<log>{LOG})|{NOT_LOG})\"?"
    rf"(?::(?(log)\s*|(?: {{2}}|(?<!INFO:) ))(?:{STATE}: )?|[,;\t]\"?(?:{STATE}|0)\"?[,;\t]\"?)"
)
WANTED = re.compile(f'{POINT}|starting PostgreSQL|parameter "')
WANTED_BYTES = [
    word.encode()
    for word in (
        "oint",
        "unkt",
        "riavvio",
        "точк",
        "ポイント",
        "포인트",
        "检查点",
        "წერტილი",
        "PostgreSQL",
        "parameter ",
        "%)",
    )
]
CONTINUATION = re.compile(r"^.*?\[\d+-(?!1\])\d+\] |^[\s>|]+")
VERSION = re.compile(r"starting PostgreSQL (\d{1,2})")
CHANGE = re.compile(r'parameter "+((?:max_wal_size|checkpoint_\w+))"+ changed to "+([\w.]{1,20})"')
MESSAGE_KEYS = ("message", "MESSAGE", "textPayload", "log", "msg", "_msg", "line")
TIME_KEYS = ("log_time", "timestamp", "@timestamp", "time", "ts")


@dataclass
class ServerLog:
    """`events` are in the file's order. `versions` are the oldest and newest that its wording allows."""

    events: list[Json] = field(default_factory=list)
    changes: list[Json] = field(default_factory=list)
    versions: tuple[float, float] = (9.0, 99)
    exact_times: bool = True
    too_frequent: int = 0
    unreadable: int = 0


def looks_like_log(head: str) -> bool:
    lines = head.splitlines()[:2000]
    return (
        '"error_severity"' in head
        or bool(ENGLISH.search(head))
        or any(_has_prefix(line[:MAX_MESSAGE]) for line in lines)
    )


def _has_prefix(line: str) -> bool:
    severity = SEVERITY.search(line)
    return bool(severity and (severity["log"] or DATED.search(line, 0, severity.start())))


def read_server_log(source: Source) -> ServerLog:
    log, clock = ServerLog(), Clock()
    for record in _records(source):
        prefix, message = _split(record)
        if event := event_of(None, message):
            log.events.append(event | {"time": clock.time_in(prefix)})
            log.versions = _narrowed(log.versions, event, message)
        elif version := VERSION.match(message):
            log.versions = (int(version[1]), int(version[1]))
        elif change := CHANGE.match(message):
            log.changes.append({"name": change[1], "value": change[2]})
        log.too_frequent += message.startswith("checkpoints are occurring too frequently")
        log.unreadable += bool(ENGLISH.match(message)) and not event
        if len(log.events) + len(log.changes) > MAX_EVENTS:
            raise BadInput(f"{source.name} has more than the limit of {MAX_EVENTS // 2:,} checkpoints")
    log.exact_times = clock.exact
    return log


def _records(source: Source) -> Iterator[str]:
    """The lines that may matter, each with the lines that it was wrapped onto."""
    held: list[str] = []
    previous = ""
    for block in source.blocks():
        if not held and not any(word in block for word in WANTED_BYTES):
            continue
        for line in block.decode(errors="replace").removesuffix("\n").split("\n"):
            line = COLOURS.sub("", line[:MAX_MESSAGE])
            if held and len(held) <= MAX_WRAPPED_LINES and _continues(line):
                held.append(CONTINUATION.sub("", line))
                continue
            if held:
                yield from _unflattened(" ".join(held))
            held = []
            # The server indents the later lines of a statement by a tab, and they may say anything.
            if line.startswith("\t") and SEVERITY.search(previous) and previous[:1] != "\t":
                continue
            if WANTED.search(line):
                is_bare_prefix = previous.rstrip().endswith("LOG:") and not SEVERITY.search(line)
                held = [previous, CONTINUATION.sub("", line)] if is_bare_prefix else [line]
            previous = line
    yield from _unflattened(" ".join(held))


def _continues(line: str) -> bool:
    rest = CONTINUATION.sub("", line)
    opens = SEVERITY.search(rest) or DATED.search(rest) or SYSLOG.search(rest) or ENGLISH.search(rest)
    return bool(rest) and not opens and rest[0] not in '{"'


def _unflattened(record: str) -> list[str]:
    """A paste may have lost its line breaks."""
    if len(ENGLISH.findall(record)) > 1 and not record.lstrip().startswith("{"):
        return re.split(r" (?=\d{4}-\d\d-\d\d \d\d:)", record)
    return [record]


def _split(record: str) -> tuple[str, str]:
    """A line's prefix, and its message if the server logged it as LOG."""
    if (brace := record.find('{"')) >= 0 and not SEVERITY.search(record, 0, brace):
        record = _from_json(record[brace:]) or record
    if severity := SEVERITY.search(record):
        return record[: severity.start()], " ".join(record[severity.end() :].split()) if severity["log"] else ""
    bare = ENGLISH.search(record)
    return (record[: bare.start()], " ".join(record[bare.start() :].split())) if bare else ("", "")


def _from_json(text: str) -> str | None:
    """The entry as a line of stderr. An operator nests the server's fields, and a container's log has whole lines."""
    try:
        outer, _ = json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        return None
    entry = outer | next((outer[key] for key in ("record", "jsonPayload") if isinstance(outer.get(key), dict)), {})
    message, time = (next((str(entry[key]) for key in keys if key in entry), "") for keys in (MESSAGE_KEYS, TIME_KEYS))
    return f"{time} {entry['error_severity']}:  {message}" if "error_severity" in entry else f"{time} {message}"


def _narrowed(versions: tuple[float, float], event: Json, message: str) -> tuple[float, float]:
    oldest, newest = versions
    if "transaction log file" in message:
        oldest, newest = (9.5, 9.6) if event["distance_bytes"] is not None else (9.0, 9.4)
    oldest = max(
        oldest, 18 if "SLRU" in message else 16 if "lsn=" in message.lower() else 10 if "WAL file" in message else 0
    )
    causes = event.get("cause", "").split()
    oldest, newest = max(oldest, 12 if "wal" in causes else 0), min(newest, 11 if "xlog" in causes else 99)
    return oldest, max(oldest, newest)
