"""A trial on its host, and the parts that it is made of: nodes, steps and one load."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..cluster.database import Database, Session
from ..cluster.sampler import Sampler
from ..cluster.server import Server
from ..collecting.collectors import Collectors
from ..engines import engine
from ..formats.bundle import SettingRow
from ..formats.errors import Cancelled, DeadlinePassed, LabError
from ..formats.spec import TrialSpec
from ..host.job import Job
from ..storage.volumes import Volume
from ..tools.registry import TOOLS
from ..tools.tool import Tool
from . import dataset
from .trial_folder import TrialFolder

log = logging.getLogger(__name__)


class Trial:
    """What its parts share. The server's node makes the first five, and the instruments the others."""

    volumes: list[Volume]
    server: Server
    session: Session
    settings: dict[str, SettingRow]
    entrance: Database  # Where the load connects.
    collectors: Collectors
    sampler: Sampler

    def __init__(self, job: Job, folder: TrialFolder, spec: TrialSpec) -> None:
        self.job, self.folder, self.spec = job, folder, spec
        experiment = spec["experiment"]["uid"]
        self.engine = engine.load(job.lab, experiment, spec["engine"])
        self.client = engine.load(job.lab, experiment, spec["client_engine"])
        self.dataset = dataset.load(job.lab, experiment, spec["dataset"])
        self.own_roles = TOOLS[spec["workload"]["tool"]].roles(job.lab, spec)
        self.roles = self.own_roles or [self.dataset.login.user]
        self.parts: list[Part] = []
        self.confines: list[Callable[[], object]] = []  # The server's.
        self.resting: list[int] = []  # The nodes' first processes, which rest with their children between turns.
        self.prepared_s = 0.0  # It counts against the deadline.
        self.error: LabError | OSError | None = None

    def server_on(self, data: Path, log_name: str) -> Server:
        is_cut_off = bool(self.dataset.database) and not self.spec.get("allow_outbound")
        server = Server(self.job, self.engine, data, self.folder.bundle / log_name, is_cut_off)
        server.confines[:0] = self.confines
        return server

    @functools.cached_property
    def tool(self) -> Tool:
        database = Database(self.job, self.client, self.entrance.host, self.entrance.port).logged_in(self.dataset.login)
        return TOOLS[self.spec["workload"]["tool"]](database, self.spec, self.folder.work, self.folder.bundle)

    def attempt(self, work: Callable[..., None], *arguments: object) -> None:
        """A failure ends this trial, and no other that shares its job."""
        try:
            if not self.error:
                work(*arguments)
        except (Cancelled, DeadlinePassed):
            raise
        except (LabError, OSError) as error:
            log.info("trial %s failed", self.spec["key"], exc_info=not self.dataset.database)
            self.error = next(filter(None, (part.blame(error) for part in self.parts)), error)
            for part in reversed(self.parts):
                part.let_go()
                part.stop()


class Part:
    """`set_up`, `start` and `check` are called in the order of the parts, and after the load the others in reverse."""

    key = ""  # The key of a matrix that asks for it.
    is_slow = False  # Progress counts the load's seconds from Ansible's next task, which must then wait for `start`.

    def __init__(self, trial: Trial) -> None:
        self.trial, self.job, self.folder, self.spec = trial, trial.job, trial.folder, trial.spec

    @staticmethod
    def is_in(spec: TrialSpec) -> bool:
        return True

    @staticmethod
    def against(spec: TrialSpec) -> str | None:
        """Why it cannot be combined with the rest of that trial. The controller asks this too, as it plans."""

    def set_up(self) -> None:
        """No server is up yet."""

    def start(self) -> None:
        """The parts before it have started."""

    def check(self) -> None:
        """Reads back what it has set up. All parts have started, so the nodes may be at rest."""

    def finish(self) -> None:
        """The nodes are still up."""

    def stop(self) -> None:
        """Also after a failure, at whichever point."""

    def let_go(self) -> None:
        """Comes before `stop`, and also if the job is cancelled. It must wait for nothing."""

    def blame(self, error: LabError | OSError) -> LabError | None:
        """The real cause of an error, if this part knows it."""


class Load(Part):
    """It leaves the bundle's `window`, and the tool's logs."""

    activity = "measuring"
    lengths = 1.0  # How many times the workload's length it takes.
    has_partners = False  # Whether the trials of a repeat run as one job.

    @classmethod
    def measure(cls, loads: Sequence[Any]) -> None:
        """`loads` has that of each trial in the job."""
        for load in loads:
            load.trial.attempt(load.run)

    def run(self) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        self.trial.sampler.take_last()
