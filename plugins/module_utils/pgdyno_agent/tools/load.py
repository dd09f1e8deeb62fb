"""What every workload provides. A new one is a subclass, listed in workloads.py."""

from __future__ import annotations

import abc
import gzip
import os
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

from ..cluster.database import Database
from ..formats.files import Json

MOST_WAL_PER_CPU_SECOND = 12 << 20


def cpus() -> int:
    return len(os.sched_getaffinity(0))


class Load(abc.ABC):
    """One trial's load, on the host that generates it. `work` is thrown away; `bundle` is kept."""

    def __init__(self, database: Database, spec: Json, work: Path, bundle: Path) -> None:
        self.database = database
        self.spec = spec
        self.workload: Json = spec["workload"]
        self.work = work
        self.bundle = bundle
        self.log = bundle / "load.log"

    @staticmethod
    @abc.abstractmethod
    def expected_size(dataset: Json) -> int:
        """The bytes that the tables will take."""

    @staticmethod
    @abc.abstractmethod
    def load_tables(database: Database, experiment: str, dataset: Json, log: Path) -> str | None:
        """Returns what is wrong with the loaded data, if anything. Trials on it then fail with that cause."""

    @staticmethod
    def wal_ceiling(workload: Json) -> float:
        """The most WAL that the workload can be expected to write; infinite if nothing is known."""
        return float(MOST_WAL_PER_CPU_SECOND * cpus() * (workload["warmup_s"] + workload["duration_s"]))

    @staticmethod
    def imbalance_query(workload: Json) -> str | None:
        """A query that gives 0 for as long as every transaction is there whole or not at all."""
        return None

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
    @abc.abstractmethod
    def latency_ms(line: bytes) -> float:
        """Raises ValueError or IndexError for a line that has none."""

    def tend(self) -> None:  # noqa: B027
        """Called every second of the measured run."""

    @abc.abstractmethod
    def window(self, launched: float, ended: float, exit_status: int) -> Json:
        """The measured `start` and `end`, `count_from` and `threads`. Raises if there is no result."""

    @abc.abstractmethod
    def reduce(self, window: Json) -> Json:
        """The bundle's `transactions` part. Raises if the logs show that there is no result."""

    def keep_raw_logs(self, logs: list[Path]) -> None:
        for log in logs if self.workload["keep_log"] else []:
            with log.open("rb") as raw, gzip.open(self.bundle / f"{log.name}.gz", "wb", compresslevel=1) as kept:
                shutil.copyfileobj(raw, kept)
