"""All that an import's files held, and what storing it did."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NotRequired, TypedDict

from pgdyno.importing.readers.conf import WHOLE
from pgdyno.importing.readers.runs import Findings, Run
from pgdyno.importing.readers.server_log import LoggedHistory
from pgdyno.inputs.source import Source
from pgdyno.model.records import Json, Named
from pgdyno.model.volumes import Probe
from pgdyno.results.pg_test_fsync import Tables


@dataclass
class Gathered(Findings):
    """`confs` has each folder's settings; `server_log` is all the server logs, as one document."""

    kinds: list[str] = field(default_factory=list)
    title: str = ""
    is_ordered_by_name: bool = False
    bundles: list[Path] = field(default_factory=list)
    confs: dict[Path, dict[str, str]] = field(default_factory=dict)
    conf_layer: str = WHOLE
    server_log: LoggedHistory | None = None
    probes: list[Tables] = field(default_factory=list)
    goal: Json = field(default_factory=dict)

    def add(self, found: Findings, source: Source | None = None) -> None:
        self.runs += found.runs
        self.unreadable += found.unreadable
        self.warnings += [f"{source.name}: {warning}" if source else warning for warning in found.warnings]
        for key, value in found.facts.items():
            earlier = self.facts.get(key)
            self.facts[key] = earlier + value if isinstance(earlier, list) and isinstance(value, list) else value

    def conf_of(self, run: Run) -> dict[str, str] | None:
        """The nearest one in or above the run's folder, or else the only one."""
        nearest = next((folder for folder in run.source.path.parents if folder in self.confs), None)
        return self.confs[nearest] if nearest else self.only_conf

    @property
    def only_conf(self) -> dict[str, str] | None:
        return next(iter(self.confs.values())) if len(self.confs) == 1 else None

    def heading(self) -> Json:
        kinds = list(dict.fromkeys(self.kinds))
        return {
            "kind": kinds[0] if len(kinds) == 1 else "mixed",
            "kinds": kinds,
            "warnings": list(dict.fromkeys(self.warnings)),
            "unreadable_lines": self.unreadable,
        }


class Import(TypedDict):
    """A dry run has what the files hold in place of the optional keys."""

    kind: str
    kinds: list[str]
    warnings: list[str]
    unreadable_lines: int
    imported: NotRequired[int]
    already_stored: NotRequired[int]
    experiments: NotRequired[list[Named]]
    probes: NotRequired[list[Probe] | int]
    comparable: NotRequired[list[Named]]


@dataclass
class Outcome:
    """`copies` are the folders to remove if the import fails."""

    warnings: list[str]
    imported: int = 0
    already_stored: int = 0
    experiments: dict[int, str] = field(default_factory=dict)
    probes: list[Probe] = field(default_factory=list)
    copies: list[Path] = field(default_factory=list)
    comparable: list[Named] = field(default_factory=list)

    def count(self, is_new: bool) -> bool:
        self.imported += is_new
        self.already_stored += not is_new
        return is_new

    def document(self) -> Json:
        return {
            "warnings": list(dict.fromkeys(self.warnings)),
            "imported": self.imported,
            "already_stored": self.already_stored,
            "experiments": [{"id": number, "name": name} for number, name in self.experiments.items()],
            "probes": self.probes,
            "comparable": self.comparable,
        }
