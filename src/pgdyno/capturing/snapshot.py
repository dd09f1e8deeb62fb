"""A snapshot for the dump, and a mark in the log that parts what is in it from what is not.

A statement is logged once it has ended. So the two agree if no write ends between the snapshot and the mark, and none
has committed without being logged yet. It tries until it meets such a moment.
"""

import time

from psycopg.sql import SQL

from pgdyno.capturing.server import Server
from pgdyno_agent.formats.server_log import CAPTURE_BEGAN, CAPTURE_ENDS, CAPTURE_TRIES

PATIENCE_S, MOST_WAITED_S = 10, 30
TRY = r"""
DO $$DECLARE before text; exported text; is_quiet bool; BEGIN
    SELECT txid_current_snapshot()::text, pg_export_snapshot() INTO before, exported;
    RAISE LOG '{tries} {mark}';
    is_quiet := before = txid_current_snapshot()::text AND NOT EXISTS (
        SELECT FROM pg_stat_activity WHERE state = 'active' AND pid <> pg_backend_pid() AND datname = current_database()
            AND (backend_xid IS NULL OR {logs_at_start}) AND query_start < statement_timestamp()
            AND query ~* '^\W*(commit|end|call)\M|\m(insert|delete|merge)\M|(?<!for )\mupdate\M');
    PERFORM set_config('pgdyno.snapshot', exported || ' ' || is_quiet, true);
END$$"""
OLDER = """
SELECT count(*) FROM pg_stat_activity
WHERE datname = current_database() AND backend_type = 'client backend' AND xact_start < %s AND pid <>
    pg_backend_pid()"""


class Snapshot:
    """It lasts for as long as its session's transaction. `doubts` say why the dump and the log may not meet."""

    def __init__(self, server: Server, logs_at_start: bool) -> None:
        self._server, self.doubts = server, list[str]()
        began, deadline = server.value("SELECT now()"), time.monotonic() + MOST_WAITED_S
        while (older := server.value(OLDER, began)) and time.monotonic() < deadline:
            time.sleep(0.05)
        if older:
            self.doubts.append(f"The log lacks the start of {older} long transactions, which may fail in the replay.")
        deadline = time.monotonic() + PATIENCE_S
        while True:
            self.mark = f"{time.time():.6f}"
            trying = TRY.format(tries=CAPTURE_TRIES, mark=self.mark, logs_at_start=logs_at_start)
            server.rows(SQL(f"BEGIN ISOLATION LEVEL READ COMMITTED; {trying}"))
            self.name, is_quiet = server.value("SELECT current_setting('pgdyno.snapshot')").split()
            if is_quiet == "true" or time.monotonic() > deadline:
                break
            server.rows("ROLLBACK")
            time.sleep(0.002)
        if is_quiet != "true":
            self.doubts.append(
                "Writes never paused, so a few at the log's start may be in the dump already, or missing."
            )
        _log(server, f"{CAPTURE_BEGAN} {self.mark}")

    def end_the_log(self, server: Server) -> None:
        _log(server, f"{CAPTURE_ENDS} {self.mark}")


def _log(server: Server, message: str) -> None:
    server.rows(SQL(f"DO $$BEGIN RAISE LOG '{message}'; END$$"))
