"""Unwraps what clouds, containers and shippers put around a server's messages.

A new carrier needs only its keys in the tables here.
"""

import contextlib
import csv
import datetime
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import ijson

from pgdyno.errors import BadInput
from pgdyno.inputs import yaml_text
from pgdyno.inputs.source import BYTE_ORDER_MARK, Source
from pgdyno.inputs.spreadsheet import find_header
from pgdyno_agent.formats.log_times import SYSLOG

# All in lower case, and the most telling first.
MESSAGE_KEYS = ("message", "textpayload", "logfiledata", "log", "msg", "_msg", "line", "content")
TIME_KEYS = ("log_time", "timestamp", "timestamp_s", "timegenerated", "time", "ts", "__realtime_timestamp", "date")
SEVERITY_KEYS = ("error_severity", "errorlevel", "errorlevel_s")
SERVER_KEYS = (
    *("logicalservername", "logicalservername_s", "database_id", "logstreamname", "logstream", "logging_pod"),
    *("pod_name", "container_name", "_hostname", "hostname", "resourceid", "_resourceid"),
)
PROCESS_KEYS = ("pid", "process_id", "processid", "processid_d")
# An entry keeps more of its fields under these, and a document keeps its entries under those.
NESTS = ("resource", "labels", "kubernetes", "properties", "jsonpayload", "record", "_source")
LISTS = ("records", "events", "logevents", "entries", "value", "hits")
MAX_VALUE_BYTES, MAX_DEPTH = 256 << 20, 4
OPENS_AS_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
FENCE_OR_COMMENT = re.compile(rb"^(?:```|//|#).*\n?", re.MULTILINE)  # No line of JSON opens so.
OPENS_AS_YAML = re.compile(r"---\n(?:.*\n){0,60}?textPayload: ")
# What syslog, Compose, kubectl and stern put before a line.
CARRIERS = (
    re.compile(rf"[\s>]*(?:<\d+>1? ?)?(?:\S+T\S+|{SYSLOG.pattern}) (?P<server>[\w.-]+) [\w@./-]+(?:\[\d+\]: | \d+ - )"),
    re.compile(r"[\s>]*(?P<server>[a-zA-Z][\w.-]*[-_]\d+|[a-zA-Z][\w.-]*(?= +\| +\d{4}-)) +\| "),
    re.compile(r"\[pod/(?P<server>[\w.-]+)/"),
    re.compile(r"(?P<server>[a-z][\w.-]*-\w+) [a-z][\w-]* (?=\d{4}-\d\d-\d\d |\{)"),
)
PORTAL_TIME = "%m/%d/%Y, %I:%M:%S.%f %p"  # Azure's, in a CSV.


class Entry(NamedTuple):
    """`text` is one line or more, as the server wrote it or without its prefix. The rest may be empty."""

    time: str
    server: str
    text: str
    process: str = ""
    fields: Mapping[str, object] = {}


class Damaged(Exception):
    """The entries before the damage stand."""


def _key(name: object) -> str:
    return re.sub(r"^@|^(resource\.)?labels\.|^(properties|jsonpayload)\.| \[utc\]$", "", str(name).strip().lower())


def _flat(value: Mapping[object, object], depth: int = 0) -> dict[str, object]:
    own = {_key(name): each for name, each in value.items()}
    for name in NESTS if depth < MAX_DEPTH else ():
        if isinstance(inner := own.get(name), dict):
            own |= _flat(inner, depth + 1)
    return own


def first_of(fields: Mapping[str, object], keys: Iterable[str]) -> str:
    return next(
        (str(fields[key]) for key in keys if isinstance(fields.get(key), str | int | float) and fields[key]), ""
    )


def _stamp(text: str) -> str:
    """The epoch comes in seconds, or in thousandths or millionths of one."""
    if epoch := re.fullmatch(r"(\d{10})\.?(\d*)", text):
        return f"{epoch[1]}.{epoch[2]:0<3.3}"
    with contextlib.suppress(ValueError):
        return f"{datetime.datetime.strptime(text, PORTAL_TIME).isoformat()}Z" if text.endswith("M") else text
    return text


def unwrap(value: object, depth: int = 0) -> Iterator[Entry]:
    """Any carrier's entry, or list of entries."""
    fields = _flat(value) if isinstance(value, dict) else {}
    inner = value if isinstance(value, list) else [fields[key] for key in LISTS if key in fields]
    for each in inner if depth < MAX_DEPTH else ():
        yield from unwrap(each, depth + 1)
    if text := first_of(fields, MESSAGE_KEYS):
        severity = first_of(fields, SEVERITY_KEYS)
        # Azure names the severity whether or not the message has a prefix with it. A statement may quote one.
        opening = re.split(r"\n|statement: |execute ", text[:300])[0]
        has_prefix = "error_severity" not in fields and f"{severity}: " in opening
        text = f"{severity}:  {text}" if severity and not has_prefix else text
        server = first_of(fields, SERVER_KEYS).rpartition("/")[2].lower()
        yield Entry(_stamp(first_of(fields, TIME_KEYS)), server, text, first_of(fields, PROCESS_KEYS), fields)


def in_line(text: str) -> list[Entry]:
    """Of JSON that stands on one line."""
    try:
        return list(unwrap(json.JSONDecoder().raw_decode(text)[0]))
    except (ValueError, RecursionError):
        return []


def in_document(source: Source, head: str) -> Iterator[Entry] | None:
    """None for a file that has an entry on each line, which is searched far faster than it could be parsed."""
    opening = FENCE_OR_COMMENT.sub(b"", head.encode()).decode()
    first, has_more, _ = opening.lstrip().partition("\n")
    if OPENS_AS_JSON.match(opening):
        is_on_a_line = has_more and first.startswith("{") and first.rstrip().endswith("}") and len(first) < 2000
        values = None if is_on_a_line else _json_values(source, first.startswith("["))
    elif OPENS_AS_YAML.match(head):
        values = _yaml_values(source)
    else:
        header = find_header(first, lambda titles: all({*map(_key, titles)} & {*k} for k in (MESSAGE_KEYS, TIME_KEYS)))
        values = _csv_rows(source, header.separator) if header else None
    return None if values is None else (entry for value in values for entry in unwrap(value))


def _json_values(source: Source, is_list: bool) -> Iterator[object]:
    held = 0

    def chunks() -> Iterator[bytes]:
        nonlocal held
        for number, chunk in enumerate(source.chunks()):
            if (held := held + len(chunk)) > MAX_VALUE_BYTES:
                raise BadInput(f"{source.name} has a JSON value past the limit of {MAX_VALUE_BYTES >> 20} MB")
            opening = b" " * bool(number)  # A later chunk may start within a line.
            yield FENCE_OR_COMMENT.sub(b"", opening + chunk.removeprefix(BYTE_ORDER_MARK))[len(opening) :]

    try:
        for value in ijson.items(ijson.from_iter(chunks()), "item" * is_list, multiple_values=True, use_float=True):
            held = 0
            yield value
    except (ijson.JSONError, UnicodeDecodeError) as error:
        raise Damaged from error


def _yaml_values(source: Source) -> Iterator[object]:
    """What `gcloud logging read` prints by default."""
    lines: list[bytes] = []
    for line in (line for part in (source.lines(), [b"---"]) for line in part):
        if line != b"---":
            lines += [line] if len(lines) < 1000 else []
            continue
        try:
            yield from yaml_text.documents(b"\n".join(lines), "an entry")
        except BadInput as error:
            raise Damaged from error
        lines = []


def _csv_rows(source: Source, separator: str) -> Iterator[object]:
    lines = (f"{line.decode(errors='replace')[: csv.field_size_limit() // 2]}\n" for line in source.lines())
    try:
        yield from csv.DictReader(lines, delimiter=separator)
    except csv.Error as error:
        raise Damaged from error
