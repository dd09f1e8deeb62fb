"""One connection to a home's results. Each thread opens its own."""

import contextlib
import sqlite3
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self

from pgdyno.store.catalogue import Catalogue
from pgdyno.store.citations import Citations
from pgdyno.store.database import connect, require_room, transaction
from pgdyno.store.experiments import Experiments
from pgdyno.store.imports import Imports
from pgdyno.store.probes import Probes
from pgdyno.store.trials import Trials

DATABASE = "pgdyno.sqlite3"


class Store:
    def __init__(self, home: Path) -> None:
        self.home = home
        self._connection = connect(home / DATABASE)
        self.catalogue = Catalogue(self._connection)
        self.experiments = Experiments(self._connection)
        self.trials = Trials(self._connection, home)
        self.probes = Probes(self._connection, home)
        self.imports = Imports(self._connection)
        self.citations = Citations(self._connection)

    def folder(self, experiment_id: int) -> Path:
        """Where an experiment's bundles and logs are."""
        return self.home / "experiments" / str(experiment_id)

    def require_room(self) -> None:
        require_room(self.home)

    def transaction(self) -> AbstractContextManager[None]:
        return transaction(self._connection)

    def shrink(self) -> None:
        """Gives back the room of what was deleted, if there is room for the copy that this takes."""
        with contextlib.suppress(sqlite3.OperationalError):
            self._connection.execute("VACUUM")
            self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
