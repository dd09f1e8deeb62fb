"""What a lab needs once several people share it."""

from pathlib import Path
from typing import TypedDict

from pgdyno.execution.queue import Queue, queue_of
from pgdyno.housekeeping import backups
from pgdyno.housekeeping.backups import Backup
from pgdyno.lab.base import Base, File
from pgdyno.store.tokens import NewToken, Person
from pgdyno.views import notices


class People(TypedDict):
    tokens: list[Person]


class Sharing(Base):
    def queue(self, inventory: File | None = None) -> Queue:
        """Says what each host is doing and for whom, what waits, and when that should start."""
        return self._in_store(queue_of, self._caller.hosts(inventory), inventory is not None)

    def add_token(self, name: str, role: str) -> NewToken:
        """Makes a token for a person, who is a `viewer`, a `runner` or an `operator`. It is never shown again."""
        return self._in_store(lambda store: store.tokens.add(name, role))

    def tokens(self) -> People:
        """Lists who has a token."""
        return {"tokens": self._in_store(lambda store: list(store.tokens.by_hash().values()))}

    def remove_token(self, name: str) -> People:
        """Removes a person's token, at once. Their experiments stay theirs."""
        self._in_store(lambda store: store.tokens.remove(name))
        return self.tokens()

    def notify(self) -> None:
        """Sends a test message to the home's notification URLs."""
        self._in_store(notices.send, "pgdyno: a test", f"{self._caller.name} sent this to try the notifications.")

    def backup(self, file: File) -> Backup:
        """Writes the whole home to one file, also while it is in use."""
        self._caller.require_own_user("write files")
        return self._in_store(backups.back_up, Path(file).absolute())

    def restore(self, file: File) -> Backup:
        """Fills this home, which must be empty, from a backup."""
        self._caller.require_own_user("restore a home")
        return backups.restore(self.home, Path(file))
