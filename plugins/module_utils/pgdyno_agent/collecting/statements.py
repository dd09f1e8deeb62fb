"""pg_stat_statements over the measured window, and the plans of the heaviest statements."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Mapping
from typing import cast

from ..cluster.database import Login, Session
from ..cluster.plans import PLANNABLE, lines_of
from ..cluster.server import Server
from ..engines.engine import Engine
from ..formats import sql, statements
from ..formats.collected import Statements, StatementTotals
from ..formats.errors import LabError
from ..formats.files import Json
from ..formats.spec import TrialSpec
from ..system import commands
from .collector import Collector
from .waits import UNTRACKED

LIBRARY, PRELOADED = "pg_stat_statements", "shared_preload_libraries"
INSTALL = f"SET TRANSACTION READ WRITE; CREATE EXTENSION IF NOT EXISTS {LIBRARY} SCHEMA public"
RESET = "SELECT 1 FROM public.pg_stat_statements_reset()"
TOTALS = """
SELECT coalesce(jsonb_agg(totals), '[]') FROM (
    SELECT queryid::text AS id, query, calls, total_exec_time + total_plan_time AS total_ms, rows,
           shared_blks_read AS read_blocks, temp_blks_written * 8192 AS temp_bytes, wal_bytes
    FROM public.pg_stat_statements WHERE toplevel AND query IS NOT NULL ORDER BY 4 DESC LIMIT 5000) totals"""
# A statement that takes much of the time is soon caught with its values. One that was cut short is of no use.
EXAMPLES = """
SELECT coalesce(jsonb_object_agg(query_id::text, query), '{}') FROM pg_stat_activity
WHERE query_id IS NOT NULL AND backend_type = 'client backend' AND pid <> pg_backend_pid()
    AND octet_length(query) < pg_size_bytes(current_setting('track_activity_query_size')) - 4"""
SUMMED = ("calls", "total_ms", "rows", "read_blocks", "temp_bytes", "wal_bytes")
MOST_PLANNED, MOST_EXAMPLES = 50, 5000
GENERIC_PLANS_SINCE = 16


def preloading(engine: Engine, settings: Mapping[str, str]) -> dict[str, str]:
    """What to add to a server's settings. A library that is not there would keep it from starting."""
    libraries = settings.get(PRELOADED, "")
    if LIBRARY in libraries or not any(engine.program("postgres").parents[1].glob(f"lib*/**/{LIBRARY}.so")):
        return {}
    return {PRELOADED: ",".join(filter(None, [libraries, LIBRARY]))}


def _psql(server: Server, login: Login, query: str) -> str:
    database = server.logged_in(login)
    return commands.run(
        [*database.psql(), "--command", query], env=database.environment(), **server.job.lab.credentials()
    )


def install_unmeasured(server: Server) -> None:
    """The extension dirties dozens of catalogue files, which the load's first checkpoint would have to sync."""
    with contextlib.suppress(LabError):  # The collector tries again, and names what is missing.
        for query in (INSTALL, RESET, TOTALS, "CHECKPOINT"):  # Its first use sets hint bits, which dirties them again.
            _psql(server, server.login, query)


class StatementTimes(Collector):
    def __init__(self, server: Server, session: Session, spec: TrialSpec) -> None:
        super().__init__(server, session, spec)
        if LIBRARY not in session.ask(f"SELECT to_json(current_setting('{PRELOADED}'))"):
            raise LabError(f"the engine lacks {LIBRARY}, which comes with its contrib package")
        _psql(server, server.login, INSTALL)
        session.ask(UNTRACKED)
        self._examples: dict[str, str] = {}
        self._opened = self._opened_by_the_host = self._seconds = 0.0
        self._rows: list[Json] | None = None

    def open_window(self, now: float) -> None:
        self.session.ask(RESET)
        self._opened, self._opened_by_the_host = now, time.monotonic()

    def close_window(self, now: float) -> None:
        """A statement's time runs on while its server rests. Rests fall on statements in proportion to their time."""
        self._seconds = now - self._opened
        awake = min(1, self._seconds / (time.monotonic() - self._opened_by_the_host))
        self._rows = [{**row, "total_ms": row["total_ms"] * awake} for row in self.session.ask(TOTALS)]

    def each_second(self, now: float) -> None:
        if len(self._examples) < MOST_EXAMPLES:
            self._examples = {**self.session.ask(EXAMPLES), **self._examples}

    def close(self, now: float) -> Statements:
        merged: dict[str, Json] = {}
        if self._rows is None:
            self._rows, self._seconds = self.session.ask(TOTALS), now - self._opened
        for row in self._rows or []:
            text = statements.text_of(row["query"])
            own = merged.setdefault(statements.identity(text), {**row, **dict.fromkeys(SUMMED, 0), "text": text})
            own.update({key: own[key] + row[key] for key in SUMMED})
        totals = []
        for place, row in enumerate(merged.values()):
            plan, generic = self._plan(row) if place < MOST_PLANNED else (None, False)
            figures = {"name": statements.name_of(row["text"]), **{key: row[key] for key in ("text", *SUMMED)}}
            totals.append(cast(StatementTotals, {**figures, "plan": plan, "generic": generic}))
        return {"seconds": self._seconds, "totals": totals}

    def _plan(self, row: Json) -> tuple[list[str] | None, bool]:
        """As the load's own role gets it. Nothing is run."""
        example = self._examples.get(row["id"], "")
        attempts = [(example, False)] * (statements.text_of(example) == row["text"] and "$1" not in example)
        attempts += [(row["query"], True)] * (self.server.engine.major >= GENERIC_PLANS_SINCE)
        for query, generic in attempts:
            if len(parts := list(sql.statements(query))) == 1 and PLANNABLE.match(parts[0]):
                options = ", ".join(["FORMAT JSON", "COSTS OFF", *["GENERIC_PLAN"] * generic])
                with contextlib.suppress(LabError):
                    explaining = f"SET statement_timeout = '10s'; EXPLAIN ({options}) {query}"
                    found = _psql(self.server, self.login, explaining)
                    return lines_of(json.loads(found)), generic
        return None, False
