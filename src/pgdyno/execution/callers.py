"""Who asks the lab: this machine's own user, or a request, which can name only what the operator has offered.

A refusal reads the same whether or not the file exists, and comes before anything is opened or run.
"""

import contextlib
import getpass
import itertools
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from pgdyno import paths
from pgdyno.errors import BadInput, Busy, Forbidden, NotOffered, unknown
from pgdyno.execution.playbook import check_inventory, hosts_of
from pgdyno.inputs.connection_strings import URL, for_libpq
from pgdyno.inputs.validation import Scope
from pgdyno.model.records import OBSERVATION, Experiment
from pgdyno.store.tokens import OPERATOR, ROLES, Role
from pgdyno_agent.formats.passwords import is_in

HOW_TO_OFFER = "`pgdyno serve --offer` offers a directory, a file, a URL, a connection string or a flag"
WORD = re.compile(r"[\w+]+://|[\w.@-]+:|--|\w+=")
CONNECTION_STRING = re.compile(rf"{URL.pattern}|(host|hostaddr|port|dbname|user|service)=")
MOST_EXPERIMENTS, MOST_OBSERVATIONS = 50, 20  # At once. Each is a process.


def _own_user() -> str:
    with contextlib.suppress(KeyError, OSError):
        return os.environ.get("SUDO_USER") or getpass.getuser()
    return str(os.getuid())


@dataclass(frozen=True)
class Caller(Scope):
    """It is told how long work is going, and can end it."""

    folder: Path = field(default_factory=Path.cwd)
    tell: Callable[[str], None] = lambda _: None
    should_stop: Callable[[], bool] = lambda: False
    name: str = field(default_factory=_own_user)
    role: Role = OPERATOR

    def has(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def require(self, role: Role) -> None:
        if not self.has(role):
            raise Forbidden(f"that takes the role {role}, and {self.name} is a {self.role}")

    def owns(self, experiment: Experiment) -> bool:
        return self.has(OPERATOR) or (self.has("runner") and (experiment.owner or "").lower() == self.name.lower())

    def require_owner(self, experiment: Experiment) -> None:
        if not self.owns(experiment):
            whose = f"{experiment.owner}'s, so only they or" if experiment.owner else "nobody's, so only"
            raise Forbidden(f"{experiment.name} (#{experiment.id}) is {whose} an operator may change it")

    def beside(self, file: Path) -> Scope:
        return Scope(file.parent)

    def inventory(self, name: str | Path | None, hosts: Sequence[str] = ()) -> Path:
        if name is None:
            return paths.default_inventory()
        check_inventory(Path(name))
        return Path(name).absolute()

    def hosts(self, name: str | Path | None) -> list[str]:
        return hosts_of(paths.default_inventory() if name is None else Path(name))

    def servers(self, name: str | Path, limit: str | None) -> Path:
        return Path(name)

    def machines(self, name: str | Path, limit: str | None) -> Path:
        """Of the lab, or servers."""
        return Path(name)

    def connection_string(self, text: str) -> str:
        return for_libpq(text)

    def admit(self, active: Callable[[], list[Experiment]], kind: str, inventory: str | None = None) -> None:
        """Raises unless more work of that kind may start, on the inventory that it ran on before."""

    def require_own_user(self, what: str) -> None:
        pass


class OfferedInventory(TypedDict):
    name: str
    hosts: list[str]


Inventories = dict[str, tuple[Path, list[str]]]


@dataclass(frozen=True)
class Offer(Caller):
    """`production` has the servers whose settings a request may change. Each of the `words` is matched whole."""

    folder: Path = field(default_factory=paths.benchmarks)
    inventories: Inventories = field(default_factory=lambda: {"local": (paths.default_inventory(), ["local"])})
    places: Sequence[Path] = ()
    words: Sequence[str] = ()
    production: Inventories = field(default_factory=dict)

    def _holds(self, path: Path) -> bool:
        return any(Path(os.path.realpath(path)).is_relative_to(place) for place in self.places)

    def path(self, name: str, key: str) -> Path:
        """A link inside a directory could lead out of what is offered."""
        path = super().path(name, key)
        inside = (Path(top, each) for top, *kinds in os.walk(path, followlinks=True) for kind in kinds for each in kind)
        if not (self._holds(path) and all(self._holds(each) for each in inside if each.is_symlink())):
            raise NotOffered(f"{name[:200]!r} is not offered to requests. {HOW_TO_OFFER}", key, name)
        return path

    def word(self, text: str, key: str) -> str:
        if text not in self.words:
            shown = "that connection string" if CONNECTION_STRING.match(text) or is_in(text) else repr(text[:200])
            raise NotOffered(f"{shown} is not offered to requests. {HOW_TO_OFFER}", key)
        return text

    def beside(self, file: Path) -> Scope:
        return self

    def inventory(self, name: str | Path | None, hosts: Sequence[str] = ()) -> Path:
        return _picked(self.inventories, str(name or next(iter(self.inventories))), hosts, "--inventory")

    def hosts(self, name: str | Path | None) -> list[str]:
        self.inventory(name)
        return [host for each, (_, hosts) in self.inventories.items() if name in (None, each) for host in hosts]

    def servers(self, name: str | Path, limit: str | None) -> Path:
        return _picked(self.production, str(name), limit.split(",") if limit else [], "--production")

    def machines(self, name: str | Path, limit: str | None) -> Path:
        self.require("runner")
        return _picked(self.inventories | self.production, str(name), limit.split(",") if limit else [], "--inventory")

    def connection_string(self, text: str) -> str:
        return for_libpq(self.labelled_servers().get(text) or self.word(text, "dsn"))

    def labelled_servers(self) -> dict[str, str]:
        """The connection strings, by a label that has no password."""
        from psycopg import Error, conninfo  # Slow to import.

        found = {}
        for word in filter(CONNECTION_STRING.match, self.words):
            with contextlib.suppress(Error):
                parts, keys = (
                    conninfo.conninfo_to_dict(for_libpq(word)),
                    ("service", "host", "hostaddr", "port", "dbname", "user"),
                )
                found[" ".join(f"{key}={parts[key]}" for key in keys if key in parts)] = word
        return found

    def admit(self, active: Callable[[], list[Experiment]], kind: str, inventory: str | None = None) -> None:
        if inventory and Path(inventory) not in [path for path, _ in self.inventories.values()]:
            raise NotOffered(
                "its inventory is not offered: start the dashboard with that --inventory, or use the command"
            )
        most, what = (MOST_OBSERVATIONS, "observations") if kind == OBSERVATION else (MOST_EXPERIMENTS, "experiments")
        if sum((each.kind == OBSERVATION) == (kind == OBSERVATION) for each in active()) >= most:
            raise Busy(f"{most} {what} are already queued or running; wait for one, or cancel one")

    def require_own_user(self, what: str) -> None:
        raise NotOffered(f"a request cannot {what}")

    def files(self, most: int) -> list[str]:
        """Some of what is offered, as a matrix would name it."""
        inside = (sorted(place.glob("[!.]*")) if place.is_dir() else [place] for place in self.places)
        found = (each for each in itertools.chain.from_iterable(inside) if each.exists() and self._holds(each))
        return [each.name if each.parent == self.folder else str(each) for each in itertools.islice(found, most)]


def listed(inventories: Inventories) -> list[OfferedInventory]:
    return [{"name": name, "hosts": hosts} for name, (_, hosts) in inventories.items()]


def _picked(offered: Inventories, name: str, hosts: Sequence[str], flag: str) -> Path:
    if name not in offered:
        others = f"choose from {', '.join(offered)}" if offered else f"`pgdyno serve {flag}` offers one"
        raise NotOffered(f"{name[:100]!r} is not offered; {others}", "inventory")
    path, known = offered[name]
    for host in set(hosts) - set(known):
        raise BadInput(unknown("host", host[:100], known), "hosts")
    return path


def make_offer(inventories: Sequence[Path], offered: Sequence[str], production: Sequence[Path] = ()) -> Offer:
    """From the operator's own words. A path need not exist here, since a `bindir` is on the hosts."""
    words = [each for each in offered if WORD.match(each) and not os.path.exists(each)]
    if "" in offered:
        raise BadInput("give a directory, a file, a URL, a connection string or a configure flag", "offer")
    places = [Path(os.path.realpath(os.path.expanduser(each))) for each in offered if each not in words]
    folder, lab = next(filter(Path.is_dir, places), paths.benchmarks()), _named(inventories) or Offer().inventories
    return Offer(folder, inventories=lab, places=places, words=words, production=_named(production))


def _named(inventories: Sequence[Path]) -> Inventories:
    named: Inventories = {}
    for inventory in map(Path.absolute, inventories):
        clashes = sum(other.stem == inventory.stem for other in inventories) > 1
        name = f"{inventory.parent.name}/{inventory.stem}" if clashes else inventory.stem
        if named.setdefault(name, (inventory, check_inventory(inventory)))[0] != inventory:
            raise BadInput(f"two inventories would both be called {name}; rename one")
    return named
