"""Opens the database and brings its schema up to date."""

import contextlib
import logging
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from pgdyno.errors import PgdynoError
from pgdyno.store import home

MIGRATIONS = Path(__file__).parent / "migrations"
BUSY_TIMEOUT_S = 60

log = logging.getLogger(__name__)


def connect(file: Path, migrations: Path = MIGRATIONS) -> sqlite3.Connection:
    """In a home that is full or read-only, the connection may be one that only reads."""
    try:
        home.make_private(file.parent)
        try:
            return _open(file.absolute().as_uri(), migrations)
        except sqlite3.OperationalError:
            # Reading takes an index of the WAL, which is a file. With no WAL, the database is whole without one.
            wal = file.with_name(f"{file.name}-wal")
            if not home.obstacle(file.parent) or (wal.exists() and wal.stat().st_size):
                raise
            return _open(f"{file.absolute().as_uri()}?immutable=1", migrations, is_read_only=True)
    except (OSError, sqlite3.Error, PgdynoError) as error:
        raise home.obstacle(file.parent) or PgdynoError(f"cannot open {file}: {error}") from None


def _open(uri: str, migrations: Path, is_read_only: bool = False) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, uri=True, timeout=BUSY_TIMEOUT_S, isolation_level=None)
    scripts = sorted(migrations.glob("*.sql"))
    try:
        if is_read_only and _version(connection) < len(scripts):  # A copy in memory can still be migrated.
            with contextlib.closing(stored := connection):
                stored.backup(connection := sqlite3.connect(":memory:", isolation_level=None))
        connection.row_factory = sqlite3.Row
        connection.execute("PRAGMA foreign_keys = ON")
        _migrate(connection, scripts)
        connection.execute(f"PRAGMA query_only = {is_read_only}")
    except BaseException:
        connection.close()
        raise
    return connection


@contextlib.contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """Takes the write lock at once. An inner transaction is part of the outer one."""
    if connection.in_transaction:
        yield
        return
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _migrate(connection: sqlite3.Connection, scripts: list[Path]) -> None:
    if _version(connection) > len(scripts):
        raise PgdynoError(f"a newer pgdyno wrote it (schema {_version(connection)}; this one knows {len(scripts)})")
    if _version(connection) == len(scripts):
        return
    connection.execute("PRAGMA journal_mode = WAL")
    with transaction(connection):
        # Read again under the lock: another process may just have migrated.
        for script in scripts[_version(connection) :]:
            log.info("migrating with %s", script.name)
            for statement in script.read_text().split(";\n"):
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {len(scripts)}")
