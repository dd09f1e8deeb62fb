"""The DBT-2 workload, driven through the real kit. The kit exits 0 whatever happens, so its work is checked."""

from __future__ import annotations

import contextlib
import math
import os
import subprocess
from pathlib import Path
from typing import Any, Literal, cast

from ..cluster.database import DATABASE, Database, Session
from ..formats.bundle import Span, Transactions
from ..formats.dbt2_log import MixLog, markers
from ..formats.errors import LabError
from ..formats.files import last_lines, sha256_of
from ..formats.spec import DatasetSpec, WorkloadSpec
from ..host.lab import Lab
from ..system import processes
from . import dbt2_kit
from .tool import Tool

ROWS_PER_WAREHOUSE = {"warehouse": 1, "district": 10, "customer": 30_000, "stock": 100_000, "orders": 30_000}
ITEMS = 100_000
TYPE_LETTERS = "dnops"


class Dbt2Workload(WorkloadSpec):
    warehouses: int
    connections: int
    think_time: int | Literal["spec"]


class Dbt2Dataset(DatasetSpec):
    warehouses: int


def _environment(database: Database, kit: dbt2_kit.Kit) -> dict[str, str]:
    environment = database.environment()
    return {**environment, **kit["environment"], "PATH": f"{database.engine.facts['bindir']}:{environment['PATH']}"}


class Dbt2(Tool):
    workload: Dbt2Workload
    _drivers: list[subprocess.Popen[Any]]
    _unpinned = False

    @staticmethod
    def load_tables(database: Database, experiment: str, dataset: DatasetSpec, log: Path) -> str | None:
        kit, warehouses = dbt2_kit.load(database.job.lab, experiment), cast(Dbt2Dataset, dataset)["warehouses"]
        command = [kit["program"], "pgsql-build-db", "-w", warehouses, "-l", database.port]
        command += ["-i", kit["sql_dir"], "-s", "plpgsql", DATABASE]
        database.job.run(command, log, env=_environment(database, kit), cwd=database.job.temporary_folder())
        expected = {"item": ITEMS, **{table: rows * warehouses for table, rows in ROWS_PER_WAREHOUSE.items()}}
        with Session(database) as session:
            found = {table: session.ask(f"SELECT count(*) FROM {table}") for table in expected}
        short = [
            f"{table} has {found[table]} of {rows} rows" for table, rows in expected.items() if found[table] != rows
        ]
        return f"DBT-2 reported success but its load is incomplete: {', '.join(short)}" if short else None

    @staticmethod
    def edition(lab: Lab, experiment: str) -> object:
        kit = dbt2_kit.load(lab, experiment)
        return [kit["version"], [sha256_of(file) for file in sorted(Path(kit["sql_dir"]).glob("*.sql"))]]

    def get_ready(self, notice_s: float = 0) -> float:
        """The kit logs whole seconds, so it starts on one, and the samples fall on its window's edges."""
        return math.ceil(super().get_ready(notice_s))

    def _terminals(self, number: int) -> list[object]:
        """Which terminals one of the connections serves."""
        warehouses, connections = self.workload["warehouses"], self.workload["connections"]
        think = self.workload["think_time"]
        options: list[object] = []
        if think != "spec":
            options += [word for t in TYPE_LETTERS for word in (f"-kt{t}", 0, f"-tt{t}", 1000 * think)]
        if not think:
            return [*options, "-altered", 1]  # As the kit's own runs do: any warehouse in each transaction.
        # With think times the number of terminals is the load, so they are shared out, ten to a warehouse.
        return [
            *options,
            "-wmin",
            number * warehouses // connections + 1,
            "-wmax",
            (number + 1) * warehouses // connections,
        ]

    def _spawn(self, seconds: int, folder: Path, log: Path) -> list[subprocess.Popen[Any]]:
        """The kit's `run` picks its own number of connections, so each gets a driver of its own."""
        database, job = self.database, self.database.job
        kit = dbt2_kit.load(job.lab, self.spec["experiment"]["uid"])
        job.lab.private_folder(folder)
        command = [kit["program"], "driver3", "-a", "pgsql", "-b", DATABASE, "-d", database.host, "-P", database.port]
        command += ["-w", self.workload["warehouses"], "-l", seconds, "-L", 1, "-sleep", 0, "-outdir", "."]
        return [
            job.spawn([*command, *self._terminals(number)], log, env=_environment(database, kit), cwd=folder)
            for number in range(self.workload["connections"])
        ]

    def launch(self) -> list[subprocess.Popen[Any]]:
        self._drivers = self._spawn(self.seconds, self.work, self.log)
        return self._drivers

    def launch_unmeasured(self, seconds: int, log: Path) -> list[subprocess.Popen[Any]]:
        return self._spawn(seconds, self.work / "unmeasured", log)

    def tend(self) -> None:
        # A driver that cannot connect tries again for ever.
        if any("Connection to database" in text for text in self._error_logs()):
            raise LabError(f"DBT-2 cannot connect: {self._errors()}")
        # Every driver pins itself to the same CPU, which would make that CPU the limit.
        if not self._unpinned:
            self._unpinned = True
            for process in (member for driver in self._drivers for member in processes.family(driver.pid)):
                with contextlib.suppress(ProcessLookupError):
                    os.sched_setaffinity(process["pid"], os.sched_getaffinity(0))

    def logs(self) -> list[Path]:
        return sorted(self.work.glob("mix-*.log"))

    @staticmethod
    def latency_ms(line: bytes) -> float:
        return 1000 * float(line.split(b",")[3])

    def _error_logs(self) -> list[str]:
        """Only their beginnings: they can grow by megabytes a second."""
        logged = []
        for file in sorted(self.work.glob("error*.log")):
            with file.open(errors="replace") as log:
                logged.append(log.read(4000))
        return logged

    def _errors(self) -> str:
        """Keeps the kit's error logs, and gives the first cause in them."""
        logged = self._error_logs()
        (self.bundle / "dbt2-errors.log").write_text("\n".join(logged))
        lines = [line for text in logged for line in text.splitlines()]
        # One New Order in a hundred is meant to fail with an ERROR, so a FATAL says more.
        causes = [line for level in ("FATAL", "ERROR") for line in lines if level in line]
        return causes[0].strip() if causes else last_lines(self.log.read_text(errors="replace"), 2)

    def window(self, launched: float, ended: float, exit_status: int) -> Span:
        found = []
        for file in self.logs():
            with file.open("rb") as log:
                head = log.readline()
                log.seek(max(0, file.stat().st_size - 200))
                found.append(markers([head, *log.readlines()[1:]]))
        complete = [each for each in found if len(each) == 2]
        if (missing := self.workload["connections"] - len(complete)) > 0:
            raise LabError(f"{missing} of DBT-2's connections did not run to the end: {self._errors()}")
        start = max(each[b"START"] for each in complete) + self.workload["warmup_s"] + 1
        end = min(each[b"TERMINATED"] for each in complete)
        if end <= start:
            raise LabError("DBT-2's window is empty: it counts only the whole seconds between its start and its end")
        return {"start": start, "end": end, "count_from": start, "threads": self.workload["connections"]}

    def reduce(self, window: Span) -> Transactions:
        mix = MixLog(round(window["start"]) - 1, round(window["end"]))
        for file in self.logs():
            with file.open("rb") as lines:
                mix.read(lines)
        self.keep_raw_logs(self.logs())
        kit = dbt2_kit.load(self.database.job.lab, self.spec["experiment"]["uid"])
        reduced, errors = mix.to_json() | {"kit_version": kit["version"]}, self._errors()
        # The kit logs an SQL error as a rollback, and counts it towards NOTPM.
        for name, each in reduced["types"].items():
            if each["rollbacks"] > max(5, each["count"] / 2):
                raise LabError(
                    f"DBT-2 rolled back {each['rollbacks']} of {each['count']} {name} transactions: {errors}"
                )
        if not reduced["histogram"]["count"]:
            raise LabError(f"DBT-2 finished no transaction: {errors}")
        return reduced
