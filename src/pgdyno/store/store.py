"""One connection to a home's results. Each thread opens its own."""

import contextlib
import sqlite3
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self

from pgdyno.store.bookings import Bookings
from pgdyno.store.catalogue import Catalogue
from pgdyno.store.citations import Citations
from pgdyno.store.database import connect, transaction
from pgdyno.store.experiments import Experiments
from pgdyno.store.home import DATABASE, RESERVE, obstacle, require_room, set_room_aside
from pgdyno.store.imports import Imports
from pgdyno.store.probes import Probes
from pgdyno.store.tokens import Tokens
from pgdyno.store.trials import Trials


class Store:
    def __init__(self, home: Path, owner: str | None = None) -> None:
        """The experiments that are added through it are the `owner`'s."""
        self.home, self._owner = home, owner
        self._connect()
        set_room_aside(home)

    def _connect(self) -> None:
        self._connection = connect(self.home / DATABASE)
        self.catalogue = Catalogue(self._connection)
        self.experiments = Experiments(self._connection, self.folder(0).parent, self._owner)
        self.trials = Trials(self._connection, self.home)
        self.probes = Probes(self._connection, self.home)
        self.imports = Imports(self._connection)
        self.tokens = Tokens(self._connection)
        self.bookings = Bookings(self._connection)
        self.citations = Citations(self._connection)

    def folder(self, experiment_id: int) -> Path:
        """Where an experiment's bundles and logs are."""
        return self.home / "experiments" / str(experiment_id)

    def require_room(self) -> None:
        require_room(self.home)

    def use_reserve(self) -> None:
        """For deleting on a full disk. Nothing that was got from this store before may be used after."""
        self.close()
        (self.home / RESERVE).unlink(missing_ok=True)
        self._connect()

    def transaction(self) -> AbstractContextManager[None]:
        return transaction(self._connection)

    def copy_to(self, file: Path) -> None:
        """As it is at one moment, whoever is writing."""
        with contextlib.closing(sqlite3.connect(file)) as copy:
            self._connection.backup(copy)

    def shrink(self) -> None:
        """Gives back the room of what was deleted, if there is room for the copy that this takes."""
        with contextlib.suppress(sqlite3.OperationalError):
            self._connection.execute("VACUUM")
            self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        cause = obstacle(self.home) if isinstance(error, OSError | sqlite3.OperationalError) else None
        self.close()
        if cause:
            raise cause from error
