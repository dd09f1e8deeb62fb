"""What the operator has offered to requests: inventories, files and addresses. A request can name nothing else.

A refusal reads the same whether or not the file exists, and comes before anything is opened or run.
"""

import itertools
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pgdyno import paths
from pgdyno.errors import BadInput
from pgdyno.execution.playbook import check_inventory
from pgdyno.inputs.validation import unknown
from pgdyno.matrix import engines, workload
from pgdyno.matrix.matrix import Matrix
from pgdyno.workloads.pgbench import nearest_script
from pgdyno.workloads.registry import TOOLS

HOW_TO_OFFER = "`pgdyno serve --offer` offers a folder, a file, an address or a configure flag"
OUTBOUND = "allow_outbound=true"
ADDRESS_OR_FLAG = re.compile(r"\w+://|[\w.@-]+:|--|\w+=")
# Flags that cannot name a program or a file.
PLAIN_FLAG = re.compile(
    r"--(enable|disable|with|without)-[\w-]+(=[\w,-]+)?"
    r"|C(PP|XX)?FLAGS=( *-(O\w*|g\w*|[DU]\w+(=\w+)?|m[\w=.+-]+|f(no-)?omit-frame-pointer)(?= |$))*",
    re.ASCII,
)


@dataclass(frozen=True)
class Inventory:
    path: Path
    hosts: list[str]


@dataclass(frozen=True)
class Allowlist:
    inventories: dict[str, Inventory] = field(
        default_factory=lambda: {"local": Inventory(paths.default_inventory(), ["local"])}
    )
    places: Sequence[Path] = ()
    words: Sequence[str] = ()  # Addresses and configure flags, each matched whole.
    production: dict[str, Inventory] = field(default_factory=dict)  # Servers whose settings a request may change.

    @property
    def folder(self) -> Path:
        """Where a request's relative paths start."""
        return next((place for place in self.places if place.is_dir()), paths.benchmarks())

    def inventory(self, name: str | None, hosts: Sequence[str] = ()) -> Path:
        if name and name not in self.inventories:
            raise BadInput(f"inventory: {name[:100]!r} is not offered; choose from {', '.join(self.inventories)}")
        inventory = self.inventories[name or next(iter(self.inventories))]
        for host in set(hosts) - set(inventory.hosts):
            raise BadInput(f"hosts: {unknown('host', host[:100], inventory.hosts)}")
        return inventory.path

    def servers(self, name: str, hosts: Sequence[str] = ()) -> Path:
        if name not in self.production:
            raise BadInput(
                f"inventory: {name[:100]!r} is not offered. `pgdyno serve --production` offers an inventory of servers"
            )
        return Allowlist(self.production).inventory(name, hosts)

    def files(self, most: int) -> list[str]:
        """Some of what is offered, as a matrix would name it."""
        inside = (sorted(place.glob("[!.]*")) if place.is_dir() else [place] for place in self.places)
        found = (each for each in itertools.chain.from_iterable(inside) if each.exists() and self.holds(each))
        return [each.name if each.parent == self.folder else str(each) for each in itertools.islice(found, most)]

    def holds(self, path: Path) -> bool:
        return any(Path(os.path.realpath(path)).is_relative_to(place) for place in self.places)

    def _holds_all_of(self, name: str) -> bool:
        """A link inside a folder could lead out of what is offered."""
        path = engines.local(name, self.folder)
        inside = (
            Path(folder, entry)
            for folder, folders, files in os.walk(path, followlinks=True)
            for entry in (*folders, *files)
        )
        return self.holds(path) and all(self.holds(each) for each in inside if each.is_symlink())

    def check(self, matrix: Matrix) -> None:
        tools = [TOOLS[workload.tool_named(name)] for name in matrix.levels("workload.tool", "pgbench")]
        for tool in tools:
            for name in (
                name for value in matrix.levels(f"workload.{tool.file_key}", []) for name in tool.files_in(value)
            ):
                if self._holds_all_of(name):
                    continue
                if tool.file_key != "script":
                    raise _refusal(f"workload.{tool.file_key}", name)
                raise BadInput(
                    f"workload.script: {name[:200]!r} is neither an offered file nor a known script; "
                    f"the nearest valid one is {nearest_script(name)}. {HOW_TO_OFFER}"
                )
        if own := matrix.own_database:
            for key in ("dump", "backup", "globals"):
                if (name := getattr(own, key)) is not None and not self._holds_all_of(name):
                    raise _refusal(f"database.{key}", name)
            if own.dsn and own.dsn not in self.words:
                raise BadInput(f"database.from: that address is not offered to requests. {HOW_TO_OFFER}")
            if own.allow_outbound and OUTBOUND not in self.words:
                raise BadInput(f"database.allow_outbound: a request may have it only with `--offer {OUTBOUND}`")
        if matrix.tune.conf and not self.holds(engines.local(matrix.tune.conf, self.folder)):
            raise _refusal("tune.conf", matrix.tune.conf)
        for name, definition in matrix.engines.items():
            for key, value in self._not_offered(definition):
                raise _refusal(f"engines.{name}.{key}", value)

    def _not_offered(self, engine: engines.Definition) -> Iterable[tuple[str, str]]:
        for key, name in (("tarball", engine.tarball), ("folder", engine.folder)):
            if name and not self.holds(engines.local(name, self.folder)):
                yield key, name
        if engine.bindir and not self.holds(self.folder / engine.bindir):
            yield "bindir", engine.bindir
        if engine.url and engine.url not in self.words:
            yield "url", engine.url
        if engine.git and engine.git not in self.words:
            # What is not a folder is taken for an address.
            clone = engines.local(engine.git, self.folder)
            if not (self.holds(clone) and os.path.isdir(clone)):
                yield "git", engine.git
        for name in engine.patches:
            if name != "pgdyno" and not (
                self.holds(engines.local(name, self.folder))
                and all(map(self.holds, engines.patch_files("engines", name, self.folder)))
            ):
                yield "patches", name
        for flag in engine.configure:
            if flag not in self.words and not PLAIN_FLAG.fullmatch(flag):
                yield "configure", flag


def _refusal(key: str, name: str) -> BadInput:
    return BadInput(f"{key}: {name[:200]!r} is not offered to requests. {HOW_TO_OFFER}")


def make_allowlist(inventories: Sequence[Path], offered: Sequence[str], production: Sequence[Path] = ()) -> Allowlist:
    """From the operator's own words. A path need not exist here, since a `bindir` is on the hosts."""
    words = [each for each in offered if ADDRESS_OR_FLAG.match(each) and not os.path.exists(each)]
    if "" in offered:
        raise BadInput("--offer: give a folder, a file, an address or a configure flag")
    places = [engines.local(each, Path.cwd()) for each in offered if each not in words]
    return Allowlist(_named(inventories) or Allowlist().inventories, places, words, _named(production))


def _named(inventories: Sequence[Path]) -> dict[str, Inventory]:
    named: dict[str, Inventory] = {}
    for inventory in map(Path.absolute, inventories):
        clashes = sum(other.stem == inventory.stem for other in inventories) > 1
        name = f"{inventory.parent.name}/{inventory.stem}" if clashes else inventory.stem
        if named.setdefault(name, Inventory(inventory, check_inventory(inventory))).path != inventory:
            raise BadInput(f"two inventories would both be called {name}; rename one")
    return named
