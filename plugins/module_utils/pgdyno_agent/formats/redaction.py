"""Takes out of a log whatever could quote the user's rows or statements. Only what is known to be harmless stays."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

WITHHELD = "(withheld, since it may quote data)"
MESSAGE = re.compile(
    r"\b(ERROR|WARNING|NOTICE|INFO|LOG|DEBUG|FATAL|PANIC|DETAIL|HINT|CONTEXT|STATEMENT|QUERY|LINE \d+): +"
    r"|\b(Command was): "
)
OF_A_PROGRAM = re.compile(r"pgbench[: ]|psql:|pg_\w+: |transaction type: |\d{10}\.\d{3} \[\d+\] ")
OBJECT, QUOTED = r'"?[\w .$-]+"?', r'"[\w .$-]+"'
HARMLESS_ERROR = re.compile(
    r"(relation|column|schema|type|role|database|extension|collation|index|sequence|table|view|trigger|policy"
    rf"|(check )?constraint) {OBJECT}( (of|for) (relation|table|encoding) {OBJECT})? (does not exist|already exists"
    r"|is not available|contains null values|is violated by some row|cannot be cast automatically to type [\w .]+)"
    r"|(function|operator) .*does not exist.*|[A-Z ]+ cannot run inside a transaction block|numeric field overflow"
    r"|cannot drop [\w .(),\"]+ because other objects depend on it|cannot alter type of a column used [\w ]+"
    r"|cannot (change return type of existing function|drop columns from view)|index row (size|requires) \d+[\w ]+"
    r"|functions in index \w+ must be marked IMMUTABLE|data type [\w .]+ has no default operator class"
    rf"|there is no unique constraint matching given keys|column reference {QUOTED} is ambiguous"
    rf"|(permission denied|must be owner) (for|of|to) [\w ]+{OBJECT}|unrecognized configuration parameter {OBJECT}"
    rf"|(duplicate key value|(insert or update|update or delete) on table {OBJECT}|new row( for relation {OBJECT})?"
    rf"|null value in column {OBJECT} of relation {OBJECT}) violates [\w -]*?(constraint|policy)"
    rf"( {QUOTED})?( (on|for) table {OBJECT})?"
    r"|invalid input (syntax|value) for (type|enum) [\w .]+|value too long for type [\w ()]+|\w+ out of range"
    r"|syntax error|deadlock detected|division by zero|out of (shared )?memory|could not serialize access [\w /]+"
    r"|cannot execute [A-Z ]+ in a read-only transaction|current transaction is aborted|canceling [\w ]+"
    rf"|materialized view {OBJECT} has not been populated"
    r"|could not (extend|write|read|open|fsync|create) .*|invalid page in block .*|terminating [\w ]+"
)
OUTWARD = re.compile(
    r"could not establish connection|could not connect to (server|the publisher)|user mapping not found"
    r"|password (is|or GSSAPI delegated credentials) required"
)
CUT_OFF = ": it needs another server, and the copy is cut off from those"
HARMLESS_LOG = re.compile(
    r"(checkpoints?|restartpoint|starting PostgreSQL|listening on|database system|received \w+ shutdown|redo"
    r"|shutting down|terminating any|all server processes|automatic (vacuum|analyze)|invalid record length) ?.*"
    r"|[\w ]+ \(PID \d+\) (was terminated by|exited with) .*"
)


def discreet(lines: Iterable[str]) -> Iterator[str]:
    """A message can go on over lines of any content, so all is dropped until a line of a program's own."""
    in_message = False
    for line in lines:
        if not (found := MESSAGE.search(line)):
            in_message = in_message and not OF_A_PROGRAM.match(line)
            yield from () if in_message else [line]
            continue
        is_own_line = not in_message or bool(OF_A_PROGRAM.match(line))
        in_message, text = True, line[found.end() :].rstrip("\n")
        if not is_own_line:
            continue
        if found[1] in ("FATAL", "PANIC") or (found[1] == "LOG" and HARMLESS_LOG.fullmatch(text)):
            yield line
        elif found[1] == "ERROR" and (outward := OUTWARD.match(text)):
            yield f"{line[: found.end()]}{outward[0]}{CUT_OFF}\n"
        elif found[1] == "ERROR":
            harmless = HARMLESS_ERROR.match(text)
            yield f"{line[: found.end()]}{harmless[0] if harmless else WITHHELD}\n"


def discreet_text(text: str) -> str:
    return "".join(discreet(text.splitlines(keepends=True))).strip()


def clear_file(file: Path) -> None:
    """If there is no room for the cleared copy, the log is lost."""
    draft = file.with_name(f".{file.name}")
    try:
        with file.open(errors="replace") as source, draft.open("w") as target:
            target.writelines(discreet(source))
        draft.replace(file)
    except OSError:
        draft.unlink(missing_ok=True)
        file.write_text("")


def discreet_error(state: str, message: str) -> str:
    return f"{discreet_text(f'ERROR:  {message}').removeprefix('ERROR:  ')} (SQLSTATE {state})"
