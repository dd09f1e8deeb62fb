"""A build as a detached job, so that whoever waits for it can be told how far it has come."""

from __future__ import annotations

import os
import time
from typing import TypedDict

from ..formats.bundle import BuildProgress
from ..formats.errors import LabError, Refused
from ..formats.files import read_json, write_json
from ..host.lab import Lab
from ..system import detaching, processes
from ..system.processes import Process
from .build import Build

# Some of the sources are for other platforms or for tests, and linking and installing come after the last.
SHARE_OF_SOURCES_COMPILED = 0.9


class _Status(TypedDict, total=False):
    process: Process
    error: str
    refused: bool


class Building:
    def __init__(self, lab: Lab, experiment: str, build: Build) -> None:
        self._lab, self._experiment, self._build = lab, experiment, build
        self._file = lab.experiment(experiment) / f"building-{build.home.name}.json"

    def advance(self, patience_s: float) -> BuildProgress | bool:
        """Starts the build if need be, and waits a while. Gives its progress, or once it is there whether it is new."""
        if not self._file.exists():
            if self._build.home.exists():
                return self._build.ensure(self._experiment)
            self._lab.passable_folder(self._file.parent)
            detaching.detach(self._file.with_suffix(".log"), self._record, self._work)
        process = read_json(self._file)["process"]
        if not processes.wait_until(lambda: not processes.is_alive(process), patience_s, 0.1):
            return self._progress()
        status: _Status = read_json(self._file)
        self._file.unlink()
        if "error" in status:
            raise (Refused if status["refused"] else LabError)(status["error"])
        if not self._build.home.exists():
            raise LabError("the build's process was killed on the host")
        return True

    def _record(self, **outcome: object) -> None:
        write_json(self._file, {"process": processes.identify(os.getpid()), **outcome}, durable=False)

    def _work(self) -> None:
        try:
            self._build.ensure(self._experiment)
        except (LabError, OSError) as error:
            self._record(error=str(error), refused=isinstance(error, Refused))

    def _progress(self) -> BuildProgress:
        """By the sources that have an object file. The first of those tells when compiling began."""
        home, objects, sources = self._build.home, [], 0
        for tree in home.parent.glob(f".{home.name}.*/unpacked"):
            for folder, _, names in os.walk(tree):
                objects += [
                    os.path.join(folder, name) for name in names if name.endswith(".o") and name != "conftest.o"
                ]
                sources += sum(name.endswith(".c") for name in names)
        share = min(0.99, len(objects) / max(1, sources) / SHARE_OF_SOURCES_COMPILED)
        if share < 0.05:
            return {"share": share, "seconds_left": None}
        began = min((os.path.getmtime(file) for file in objects if os.path.exists(file)), default=time.time())
        return {"share": share, "seconds_left": (time.time() - began) * (1 - share) / share}
