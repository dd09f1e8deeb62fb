"""A session on the server that is captured."""

import contextlib
from collections.abc import Iterator
from typing import Any

import psycopg
from psycopg.sql import SQL, Composed

from pgdyno.observing.connection import Declined, Lost, cause_of, options_of

NAME = "pgdyno capture"
# Its own statements are no part of the traffic. Only a superuser may say so, and the replay drops the rest.
QUIET = "SET log_min_duration_statement = -1; SET log_statement = none; SET log_duration = off"
OPENING = f"SET /* {NAME} */ statement_timeout = '60s'; SET idle_in_transaction_session_timeout = 0"


class Server:
    """It connects when it has to, also after it has been lost."""

    def __init__(self, dsn: str, name: str = NAME, is_quiet: bool = True) -> None:
        self.dsn, self._is_quiet = dsn, is_quiet
        self._options: dict[str, Any] = options_of(dsn, name) | {"application_name": name}
        self._open: psycopg.Connection[Any] | None = None

    @contextlib.contextmanager
    def connection(self) -> Iterator[psycopg.Connection[Any]]:
        try:
            if not self._open:
                self._open = psycopg.connect(autocommit=True, prepare_threshold=None, **self._options)
                self._open.execute(OPENING)
                with contextlib.suppress(psycopg.errors.InsufficientPrivilege):
                    self._open.execute(QUIET if self._is_quiet else "")
            yield self._open
        except psycopg.Error as error:
            if self._open and not self._open.closed and not self._open.broken:
                raise Declined(cause_of(error, self._options)) from None
            self.close()
            raise Lost(cause_of(error, self._options)) from None

    def rows(self, query: str | SQL | Composed, *values: object) -> list[Any]:
        with self.connection() as connection:
            cursor = connection.execute(query, values or None)
            return cursor.fetchall() if cursor.description else []

    def value(self, query: str | SQL | Composed, *values: object) -> Any:
        return next((row[0] for row in self.rows(query, *values)), None)

    @property
    def address(self) -> str:
        with self.connection() as connection:
            return f"{connection.info.host}:{connection.info.port}/{connection.info.dbname}"

    def close(self) -> None:
        if self._open:
            self._open.close()
        self._open = None
