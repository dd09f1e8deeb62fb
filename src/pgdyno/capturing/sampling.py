"""A workload from pg_stat_statements, for a server that may not log. It is written as a log, for the replay."""

import json
import random
import re
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from psycopg.sql import SQL, Literal

from pgdyno.capturing.drawing import Drawer, as_sql
from pgdyno.capturing.server import Server
from pgdyno.errors import PgdynoError
from pgdyno.observing.connection import Declined
from pgdyno_agent.formats import slots, statements

SCHEMA = "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'pg_stat_statements'"
TOTALS = """
SELECT userid::regrole::text || ' ' || queryid, pg_get_userbyid(userid), query, calls, total_exec_time, rows
FROM {}.pg_stat_statements s WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND queryid IS NOT NULL AND query IS NOT NULL AND coalesce(to_jsonb(s) ->> 'toplevel', 'true') = 'true'"""
IS_WORK = re.compile(
    r"(\s|\(|/\*.*?\*/|--.*?\n)*(select|insert|update|delete|merge|with|call|copy|refresh)\b", re.I | re.S
)
OF_MONITORING = re.compile(r"\bpg_(stat|catalog|settings|class|extension|database|namespace)")
MOST_STATEMENTS, MOST_KINDS, MOST_NAMED, CHECKED_DRAWS = 30_000, 1000, 10, 3
LEAST_SESSIONS, MOST_SESSIONS, LONGEST_S = 4, 64, 60


class Totals(NamedTuple):
    role: str
    query: str
    calls: float
    ms: float
    rows: float


def read(server: Server) -> dict[str, Totals]:
    if not (schema := server.value(SCHEMA)):
        raise PgdynoError("a sample needs the extension pg_stat_statements in this database")
    return {key: Totals(*rest) for key, *rest in server.rows(SQL(TOTALS.format(schema)))}


def risen(before: dict[str, Totals], after: dict[str, Totals]) -> list[Totals]:
    """The heaviest first. One that was reset meanwhile counts from then."""
    found = []
    for key, now in after.items():
        old = before[key] if key in before and before[key].calls <= now.calls else now._replace(calls=0, ms=0, rows=0)
        if now.calls > old.calls and IS_WORK.match(now.query) and not OF_MONITORING.search(now.query):
            found.append(now._replace(calls=now.calls - old.calls, ms=now.ms - old.ms, rows=now.rows - old.rows))
    return sorted(found, key=lambda each: -each.ms)


def write(server: Server, totals: list[Totals], seconds: float, target: Path) -> tuple[float, list[str]]:
    """Returns the share of the statements' time that it covers, and notes on the rest."""
    drawer, chance, left_out = Drawer(server), random.Random(1), Counter[str]()
    part = min(1, LONGEST_S / seconds, MOST_STATEMENTS / sum(each.calls for each in totals))
    whole_ms, executions = sum(each.ms for each in totals) or 1, []
    for place, each in enumerate(totals):
        try:
            if place >= MOST_KINDS:
                raise Declined(f"it is not among the heaviest {MOST_KINDS:,}")
            query, types = _playable(drawer, each)
            count = max(int(each.calls * part + chance.random()), each.ms > whole_ms / 100)
            executions += [
                (each.role, query, drawer.values(query, types, each.rows / each.calls)) for _ in range(count)
            ]
        except Declined as why:
            left_out[f"{statements.text_of(each.query)[:100]}: {re.sub(r': .*', '', str(why))}"] += round(
                1000 * each.ms
            )
    if not executions:
        raise PgdynoError(f"none of the server's statements can be played, such as {next(iter(left_out))}")
    chance.shuffle(executions)
    sessions = min(MOST_SESSIONS, max(LEAST_SESSIONS, round(2 * whole_ms / 1000 / seconds)))
    began, gap_s = time.time(), seconds * part / len(executions)
    with target.open("w") as log:
        for number, (role, query, values) in enumerate(executions):
            print(
                json.dumps(_entry(began + number * gap_s, f"{role}.{number % sessions}", role, query, values)), file=log
            )
    notes = [
        f"Left out, with {us / 10 / whole_ms:.1f}% of the time: {why}" for why, us in left_out.most_common(MOST_NAMED)
    ]
    return 100 - left_out.total() / 10 / whole_ms, notes + [f"So were {len(left_out) - MOST_NAMED} more."] * (
        len(left_out) > MOST_NAMED
    )


def _playable(drawer: Drawer, totals: Totals) -> tuple[str, list[str]]:
    """The server plans it with some of the values, and runs nothing."""
    query, shape = as_sql(totals.query).rstrip("; \n"), slots.read(totals.query)[0]
    if shape.verb == "delete" and (table := drawer.tables.get(str(shape.target))) and table.is_referred_to:
        raise Declined("other rows refer to those that it would delete")
    if shape.verb == "insert" and not re.search(r"\bon conflict\b|^\W*with\b", query, re.IGNORECASE):
        query = re.sub(r"\s+returning\b|$", r" ON CONFLICT DO NOTHING\g<0>", query, count=1, flags=re.IGNORECASE)
    types = drawer.types_of(query)
    query = re.sub(
        r"\$(\d+)\b(?!::)",
        lambda at: f"{at[0]}::{kind}" if (kind := types[int(at[1]) - 1]) in ("text", "integer") else at[0],
        query,
    )
    for _ in range(CHECKED_DRAWS):
        values = drawer.values(query, types, totals.rows / totals.calls)
        drawer.attempt("EXPLAIN " + re.sub(r"\$(\d+)", lambda at: Literal(values[int(at[1]) - 1]).as_string(), query))  # noqa: B023
    return query, types


def _entry(moment: float, session: str, role: str, query: str, values: list[str | None]) -> dict[str, str]:
    """As jsonlog has it."""
    quoted = ("NULL" if each is None else "'" + each.replace("'", "''") + "'" for each in values)
    return {
        "timestamp": f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M:%S.%f} UTC",
        "user": role,
        "session_id": session,
        "error_severity": "LOG",
        "message": f"execute <unnamed>: {query}",
        "detail": "parameters: " + ", ".join(f"${number} = {each}" for number, each in enumerate(quoted, 1)),
    }
