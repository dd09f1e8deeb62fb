"""What an import did."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NotRequired, TypedDict

from pgdyno.model.probes import Probe
from pgdyno.model.records import Json, Named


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
