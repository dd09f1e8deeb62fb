"""A connection that only reads, and that keeps the password to itself."""

import contextlib
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import DictRow, dict_row

from pgdyno.errors import BadInput, PgdynoError
from pgdyno.observing.queries import MARK

# A server that has vanished is noticed within half a minute.
DEFAULTS = {
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
# Each lasts only for its transaction, so that nothing stays behind on a pooler's connection.
BEGIN = f"BEGIN {MARK} READ ONLY"
LIMITS = f"""SELECT {MARK} set_config('statement_timeout', '20s', true), set_config('lock_timeout', '1s', true),
    set_config('search_path', 'pg_catalog', true)"""


class Lost(PgdynoError):
    """The server does not answer."""


class Declined(PgdynoError):
    """It answers, but not this query."""


def options_of(dsn: str, application_name: str) -> dict[str, Any]:
    try:
        stated = conninfo_to_dict(dsn)
    except psycopg.Error:
        # libpq's own message quotes the text.
        raise BadInput(
            "that is not a connection string. Write postgresql://USER@HOST:PORT/DATABASE, with any @ or / in a "
            "password as %40 or %2F, or write 'host=HOST user=USER dbname=DATABASE'"
        ) from None
    if "@" in "".join(str(stated.get(key, "")).lstrip("@") for key in ("host", "port", "dbname")) and "://" in dsn:
        raise BadInput("the connection string has a second @. In a password, write @ as %40 and / as %2F")
    return {**DEFAULTS, "application_name": application_name, **stated, "client_encoding": "UTF8"}


def cause_of(error: psycopg.Error, options: dict[str, Any]) -> str:
    why, password = " ".join(str(error).partition("\n")[0].split()), options.get("password", "")
    why = why.replace(password, "(password)") if len(password) > 3 else why
    return why.removeprefix("connection failed: ").removeprefix("connection is bad: ")


class Connection:
    def __init__(self, dsn: str) -> None:
        self._options = options_of(dsn, "pgdyno observe")
        self._open: psycopg.Connection[DictRow] | None = None
        self.address = ""

    def ask(self, query: str, is_limited: bool = True) -> list[DictRow]:
        """Connects if it has to. Each query is rolled back, so that none counts among the server's commits."""
        try:
            if not self._open:
                self._open = psycopg.connect(
                    autocommit=True, prepare_threshold=None, row_factory=dict_row, **self._options
                )
                self.address = f"{self._open.info.host}:{self._open.info.port}/{self._open.info.dbname}"
            self._open.execute(f"{BEGIN}; {LIMITS}" if is_limited else BEGIN)
            try:
                return self._open.execute(query.replace("SELECT", f"SELECT {MARK}", 1)).fetchall()
            finally:
                with contextlib.suppress(psycopg.Error):
                    self._open.execute(f"ROLLBACK {MARK} WORK")
        except psycopg.Error as error:
            why = cause_of(error, self._options)
            if self._open and not self._open.closed and not self._open.broken:
                raise Declined(why) from None
            self.close()
            raise Lost(why) from None

    def value(self, query: str) -> Any:
        return next((row["value"] for row in self.ask(query)), None)

    def close(self) -> None:
        if self._open:
            self._open.close()
        self._open = None
