"""What all of the lab's methods share: its home, and who asks."""

from collections.abc import Callable
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from pgdyno import paths
from pgdyno.execution.callers import Caller
from pgdyno.model.records import Experiment
from pgdyno.store.store import Store

File = str | Path
Name = str | int
P = ParamSpec("P")
T = TypeVar("T")


class Base:
    def __init__(self, home: File | None = None, *, _caller: Caller | None = None) -> None:
        self.home, self._given_caller = Path(home).expanduser().resolve() if home else paths.home(), _caller

    @property
    def _caller(self) -> Caller:
        return self._given_caller or Caller()

    def _open(self) -> Store:
        return Store(self.home, self._caller.name)

    def _owned(self, name: Name) -> int:
        """The id of an experiment that the caller may change."""
        found = self._about(name, lambda _, experiment: experiment)
        self._caller.require_owner(found)
        return found.id

    def _in_store(self, work: Callable[Concatenate[Store, P], T], *arguments: P.args, **named: P.kwargs) -> T:
        with self._open() as store:
            return work(store, *arguments, **named)

    def _about(
        self, name: Name, work: Callable[Concatenate[Store, Experiment, P], T], /, *arguments: P.args, **named: P.kwargs
    ) -> T:
        with self._open() as store:
            return work(store, store.experiments.find(name), *arguments, **named)
