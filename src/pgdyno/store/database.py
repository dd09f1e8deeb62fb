"""Opens the database and brings its schema up to date."""

import contextlib
import shutil
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from pgdyno.errors import HomeFull, PgdynoError

MIGRATIONS = Path(__file__).parent / "migrations"
BUSY_TIMEOUT_S = 60
LEAST_FREE_BYTES = 1 << 20


def is_full(home: Path) -> bool:
    return home.is_dir() and shutil.disk_usage(home).free < LEAST_FREE_BYTES


def require_room(home: Path) -> None:
    """A full disk shows as many other faults, such as a host that seems to drop out, so this is asked first."""
    if is_full(home):
        raise HomeFull(home)


def connect(file: Path, migrations: Path = MIGRATIONS) -> sqlite3.Connection:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(file, timeout=BUSY_TIMEOUT_S, isolation_level=None)
    except (OSError, sqlite3.Error) as error:
        raise PgdynoError(f"cannot open {file}: {error}") from None
    try:
        connection.row_factory = sqlite3.Row
        connection.execute("PRAGMA foreign_keys = ON")
        _migrate(connection, sorted(migrations.glob("*.sql")))
    except (sqlite3.Error, PgdynoError) as error:
        connection.close()
        require_room(file.parent)
        raise PgdynoError(f"cannot open {file}: {error}") from None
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
            for statement in script.read_text().split(";\n"):
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {len(scripts)}")
