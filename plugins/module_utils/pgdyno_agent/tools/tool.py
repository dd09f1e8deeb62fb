"""What every tool does on a host. A new one is a subclass, listed in registry.py."""

from __future__ import annotations

import abc
import gzip
import os
import shutil
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from ..cluster.database import Database
from ..formats.bundle import Span, Transactions
from ..formats.files import Json
from ..formats.own_clock import OwnClock
from ..formats.pgbench_log import TransactionLog
from ..formats.spec import DatasetSpec, TrialSpec, WorkloadSpec
from ..formats.statements import Example
from ..host.lab import Lab

MOST_WAL_PER_CPU_SECOND = 12 << 20
OPEN_ENDED_S = 10**8


def cpus() -> int:
    return len(os.sched_getaffinity(0))


class Tool(abc.ABC):
    """One trial's clients, on the host that runs them. `work` is thrown away; `bundle` is kept."""

    logs_histograms = sees_results = False
    ends_by_itself = False  # In turns it then keeps its own clock, by `note_rests`.
    is_open_ended = False  # It then runs until `finish` ends it.

    def __init__(self, database: Database, spec: TrialSpec, work: Path, bundle: Path) -> None:
        self.database = database
        self.spec = spec
        self.workload = spec["workload"]
        self.work = work
        self.bundle = bundle
        self.log = bundle / "load.log"
        self.clock: OwnClock | None = None  # A paired trial's, once its turns are over.

    def altered(self, keys: Json) -> Tool:
        return type(self)(self.database, cast(TrialSpec, {**self.spec, **keys}), self.work, self.bundle)

    @property
    def seconds(self) -> int:
        """The length of a timed load, warm-up included."""
        return OPEN_ENDED_S if self.is_open_ended else self.workload["warmup_s"] + (self.workload["duration_s"] or 0)

    @staticmethod
    @abc.abstractmethod
    def load_tables(database: Database, experiment: str, dataset: DatasetSpec, log: Path) -> str | None:
        """Returns what is wrong with the loaded data, if anything. Trials on it then fail with that cause."""

    @staticmethod
    def edition(lab: Lab, experiment: str) -> object:
        """What its tables depend on, apart from the engine and the matrix."""
        return None

    @staticmethod
    def against_rests(workload: WorkloadSpec) -> str | None:
        """Why its clients cannot be stopped and woken. Those that can have `finish`, and log as pgbench does."""
        return f"{workload['tool']} does not log when each transaction ended exactly enough to leave the rests out"

    @staticmethod
    def wal_ceiling(workload: WorkloadSpec) -> float:
        """The most WAL that the workload can be expected to write; infinite if nothing is known."""
        return float(MOST_WAL_PER_CPU_SECOND * cpus() * (workload["warmup_s"] + (workload["duration_s"] or 0)))

    @staticmethod
    def imbalance_query(workload: WorkloadSpec) -> str | None:
        """A query that gives 0 for as long as every transaction is there whole or not at all."""
        return None

    @staticmethod
    def roles(lab: Lab, spec: TrialSpec) -> list[str]:
        """Those that it logs in as, if they are not just the data set's own."""
        return []

    @staticmethod
    def sends(lab: Lab, spec: TrialSpec) -> tuple[list[str], bool]:
        """The statements that only the host knows of, and whether it prepares any by name."""
        return [], spec["workload"].get("protocol") == "prepared"

    def prepare(self) -> None:  # noqa: B027
        """Long work that needs the server, and does not count against the load's deadline."""

    def get_ready(self, notice_s: float = 0) -> float:
        """Does whatever must come before the measured run. Says when to launch it, at least `notice_s` from now."""
        return time.time() + notice_s

    @abc.abstractmethod
    def launch(self) -> list[subprocess.Popen[Any]]:
        """Starts the measured run, warm-up included."""

    @abc.abstractmethod
    def launch_unmeasured(self, seconds: int, log: Path) -> list[subprocess.Popen[Any]]:
        """Starts the same load without keeping its results, for a crash test."""

    @abc.abstractmethod
    def logs(self) -> list[Path]:
        """The measured run's logs, which have a line for each transaction."""

    @staticmethod
    def latency_ms(line: bytes) -> float:
        """Raises ValueError or IndexError for a line that has none. By default the logs have pgbench's format."""
        return int(line.split()[2]) / 1000

    def latencies_ms(self, line: bytes) -> Mapping[float, int]:
        """Each with how often it occurred."""
        return {self.latency_ms(line): 1}

    def examples(self, each: int) -> list[Example]:
        """Up to that many executions of each of the user's own statements. It is asked after the load."""
        return []

    def tend(self) -> None:  # noqa: B027
        """Called every second of the measured run."""

    def note_rests(self, seconds: float) -> None:  # noqa: B027
        """Called before each turn, with how long its clients have been stopped in all."""

    def finish(self, clients: list[subprocess.Popen[Any]]) -> None:
        """Has the measured run end as if its time were up. A tool needs this to take turns."""
        raise NotImplementedError

    @abc.abstractmethod
    def window(self, launched: float, ended: float, exit_status: int) -> Span:
        """What was measured. Raises if there is no result."""

    @abc.abstractmethod
    def reduce(self, window: Span) -> Transactions:
        """The bundle's `transactions` part. Raises if the logs show that there is no result."""

    def read_logs(self, window: Span, scripts: int = 0, files: list[Path] | None = None) -> TransactionLog:
        """For logs in pgbench's format. That many `scripts` get figures of their own."""
        log = TransactionLog(round(window["count_from"] * 1_000_000), clock=self.clock)
        log.scripts = {number: TransactionLog(0) for number in range(scripts)}
        if self.clock:
            log.length_s = round(window["end"] - window["count_from"])
        for file in files or self.logs():
            with file.open("rb") as lines:
                log.read(log.without_histograms(lines) if self.logs_histograms else lines)
        return log

    def keep_raw_logs(self, logs: list[Path]) -> None:
        for log in logs if self.workload["keep_log"] else []:
            with log.open("rb") as raw, gzip.open(self.bundle / f"{log.name}.gz", "wb", compresslevel=1) as kept:
                shutil.copyfileobj(raw, kept)
