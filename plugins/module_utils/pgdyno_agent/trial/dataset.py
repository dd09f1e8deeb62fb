"""The stopped cluster that every trial of a workload is copied from."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path

from ..cluster.database import Login
from ..formats.bundle import DatabaseFacts, SchemaFacts
from ..formats.errors import LabError
from ..formats.files import read_json
from ..host.lab import Lab, safe_name

SEGMENT_NAME = re.compile(r"[0-9A-F]{24}")


@dataclass(frozen=True)
class Dataset:
    folder: Path
    size: int
    wal_segment: str
    wal_segment_size: int
    tablespaces: dict[str, str] = field(default_factory=dict)  # The folder in pg_tblspc, by role.
    fault: str | None = None
    database: DatabaseFacts | None = None
    schema: SchemaFacts | None = None

    @property
    def data(self) -> Path:
        """It can be a link to a restored database that the host keeps."""
        return (self.folder / "data").resolve()

    @property
    def login(self) -> Login:
        """The load's."""
        return Login(self.database["name"], self.database["user"]) if self.database else Login()


def folder_of(lab: Lab, experiment: str, key: str) -> Path:
    return lab.experiment(experiment) / "datasets" / safe_name(key)


def is_loaded(lab: Lab, experiment: str, key: str) -> bool:
    return (folder_of(lab, experiment, key) / "data").exists()


def read(folder: Path) -> Dataset:
    return Dataset(folder, **read_json(folder / "dataset.json"))


def load(lab: Lab, experiment: str, key: str) -> Dataset:
    if not is_loaded(lab, experiment, key):
        raise LabError("the data is not loaded on this host: run provision.yml with this plan first")
    return read(folder_of(lab, experiment, key))
