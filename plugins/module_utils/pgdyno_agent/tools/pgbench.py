"""The pgbench workload: its tables, its command line and its logs."""

from __future__ import annotations

import contextlib
import math
import re
import signal
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from ..cluster.database import Database
from ..cluster.sampler import STATISTICS_DELAY_S
from ..engines import engine as engines
from ..formats.bundle import Span, Transactions
from ..formats.errors import Interrupted, LabError
from ..formats.files import last_lines
from ..formats.pgbench_log import HISTOGRAM, counted_outcomes
from ..formats.spec import DatasetSpec, WorkloadSpec
from ..formats.statements import LONE_SCRIPT, Example
from ..system import commands
from .tool import MOST_WAL_PER_CPU_SECOND, Tool, cpus

# A built-in transaction that has to log a whole image of every page that it touches.
MOST_WAL_PER_TRANSACTION = 32 << 10
HISTOGRAM_OPTION = "--log-histogram"
SLEEP = re.compile(r"^[ \t]*\\sleep\b|\bpg_sleep\w*\s*\(", re.IGNORECASE | re.MULTILINE)
SENT = re.compile(r"^pgbench: client 0 sending (.*?)\n(?=pgbench: )", re.MULTILINE | re.DOTALL)
ONE_CLIENT = {"clients": 1, "protocol": "simple", "rate": None, "latency_limit_ms": None}
PATIENCE_FOR_AN_EXAMPLE_S = 2
IMBALANCE = """
SELECT (SELECT sum(abalance) FROM pgbench_accounts) - (SELECT coalesce(sum(delta), 0) FROM pgbench_history)"""


class PgbenchWorkload(WorkloadSpec):
    threads: int | None
    protocol: str
    latency_limit_ms: float | None
    max_tries: int | None


class PgbenchDataset(DatasetSpec):
    partitions: int


def _is_built_in(workload: WorkloadSpec) -> bool:
    return all("builtin" in script for script in workload["scripts"]) and not workload["prepare"]


class Pgbench(Tool):
    workload: PgbenchWorkload

    @staticmethod
    def load_tables(database: Database, experiment: str, dataset: DatasetSpec, log: Path) -> None:
        partitions = cast(PgbenchDataset, dataset)["partitions"]
        options = ["--initialize", "--quiet", f"--scale={dataset['scale']}", f"--partitions={partitions}"]
        database.run([database.engine.program("pgbench"), *options], log)

    @staticmethod
    def wal_ceiling(workload: WorkloadSpec) -> float:
        if not _is_built_in(workload):
            return math.inf
        if all(script["builtin"] == "select-only" for script in workload["scripts"]):
            return 0
        per_second = min(MOST_WAL_PER_CPU_SECOND * cpus(), (workload["rate"] or math.inf) * MOST_WAL_PER_TRANSACTION)
        counted = (workload["transactions"] or 0) * workload["clients"] * MOST_WAL_PER_TRANSACTION
        return float(per_second * (workload["warmup_s"] + (workload["duration_s"] or 0)) + counted)

    @staticmethod
    def against_rests(workload: WorkloadSpec) -> str | None:
        if workload["transactions"]:
            return "each configuration must get the same time, so give workload.duration and not workload.transactions"
        if workload["rate"] or "rate_limits" in workload:
            return "the schedule of a workload.rate or of max_rate runs on while a server rests"
        if workload.get("latency_limit_ms") and workload.get("max_tries"):
            return "a workload.latency_limit runs on while a server rests, and would cut its retries short"
        if any(SLEEP.search(script.get("sql", "")) for script in workload["scripts"]):
            return "a script sleeps, and would sleep for nothing while its server rests"
        return None

    @staticmethod
    def imbalance_query(workload: WorkloadSpec) -> str | None:
        return IMBALANCE if _is_built_in(workload) and not workload["setup"] else None

    @property
    def _threads(self) -> int:
        """By default half of the CPUs at most: the server needs the rest."""
        return int(min(self.workload["clients"], self.workload["threads"] or max(1, cpus() // 2)))

    def _spawn(self, options: list[str], seed: int, log: Path) -> list[subprocess.Popen[Any]]:
        workload = self.workload
        command = [str(self.database.engine.program("pgbench")), "--no-vacuum", *options, f"--random-seed={seed}"]
        command += [f"--client={workload['clients']}", f"--jobs={self._threads}", f"--protocol={workload['protocol']}"]
        command += [f"--define=scale={workload['scale']}"] if "scale" in workload else []
        pacing = {
            "rate": workload["rate"],
            "latency-limit": workload["latency_limit_ms"],
            "max-tries": workload["max_tries"],
        }
        command += [f"--{option}={value}" for option, value in pacing.items() if value]
        for number, script in enumerate(workload["scripts"], 1):
            if "builtin" in script:
                command.append(f"--builtin={script['builtin']}@{script['weight']}")
            else:
                # pgbench reads past the end of a script whose last word is a variable.
                (self.work / f"script-{number}.sql").write_text(script["sql"] + "\n", encoding="utf-8")
                command.append(f"--file=script-{number}.sql@{script['weight']}")
        return [self.database.job.spawn(command, log, env=self.database.environment(), cwd=self.work)]

    def get_ready(self, notice_s: float = 0) -> float:
        """A timed load warms up in the same run, so that new connections do not show in the worst latencies."""
        if self.workload["transactions"] and self.workload["warmup_s"]:
            log = self.bundle / "warmup.log"
            if self.launch_unmeasured(self.workload["warmup_s"], log)[0].wait() != 0:
                raise LabError(f"pgbench aborted in the warm-up: {_complaint(log)}")
            time.sleep(STATISTICS_DELAY_S)
        self.logs_histograms = self._may_log_histograms()
        return super().get_ready(notice_s)

    def _may_log_histograms(self) -> bool:
        """Only if every engine's pgbench can, so that none is favoured. Turns need each transaction's own time."""
        if self.is_open_ended or self.workload["keep_log"]:
            return False
        lab = self.database.job.lab
        return all(
            HISTOGRAM_OPTION in commands.run([each.program("pgbench"), "--help"], **lab.credentials())
            for each in [self.database.engine, *engines.all_of(lab, self.spec["experiment"]["uid"])]
        )

    def launch(self) -> list[subprocess.Popen[Any]]:
        count = self.workload["transactions"]
        length = f"--transactions={count}" if count else f"--time={self.seconds}"
        counting = [f"{HISTOGRAM_OPTION}={time.time_ns() // 1000}"] * self.logs_histograms
        return self._spawn([length, "--log", "--log-prefix=transactions", *counting], self.spec["seed"], self.log)

    def latencies_ms(self, line: bytes) -> Mapping[float, int]:
        if not line.startswith(HISTOGRAM):
            return super().latencies_ms(line)
        return {int(latency) / 1000: times for latency, times in counted_outcomes(line).items()}

    def launch_unmeasured(self, seconds: int, log: Path) -> list[subprocess.Popen[Any]]:
        # With the same seed, the measured run would touch the very rows that the warm-up did.
        return self._spawn([f"--time={seconds}"], self.spec["seed"] + 1, log)

    def examples(self, each: int) -> list[Example]:
        """pgbench says what it sends, with the values filled in, as it runs each script a few more times."""
        found, job = [], self.database.job
        for number, script in enumerate(self.workload["scripts"] if self.workload["duration_s"] else (), 1):
            if not (script["weight"] and ("sql" in script or "search" in self.spec)):
                continue
            alone = {**self.workload, **ONE_CLIENT, "scripts": [script]}
            log = job.temporary_folder() / "debug.log"
            tool = cast(Pgbench, self.altered({"workload": alone}))
            (client,) = tool._spawn([f"--transactions={each}", "--debug"], self.spec["seed"] + 1 + number, log)
            with contextlib.suppress(subprocess.TimeoutExpired):
                client.wait(each * PATIENCE_FOR_AN_EXAMPLE_S)
            job.end(client)
            said = log.read_text(errors="surrogateescape")
            share = 1 / max(1, said.count(" executing script "))
            found += [Example(script.get("name", LONE_SCRIPT), text, share=share) for text in SENT.findall(said)]
        return found

    def finish(self, clients: list[subprocess.Popen[Any]]) -> None:
        """pgbench times its run with an alarm."""
        for client in clients:
            client.send_signal(signal.SIGALRM)

    def logs(self) -> list[Path]:
        return sorted(self.work.glob("transactions.*"))

    def _summary(self, label: str) -> float | None:
        match = re.search(rf"^{label} ([\d.]+)", self.log.read_text(errors="replace"), re.MULTILINE)
        return float(match[1]) if match else None

    def window(self, launched: float, ended: float, exit_status: int) -> Span:
        """A load that lost some clients still has a result, with a warning. One that was cut short has none."""
        counted = self.workload["transactions"]
        count_from = start = launched + (0 if counted else self.workload["warmup_s"])
        if exit_status != 0 and (counted or ended - start < 0.9 * (self.workload["duration_s"] or 0)):
            raise LabError(f"pgbench aborted: {_complaint(self.log)}")
        done, tps = self._summary("number of transactions actually processed:"), self._summary("tps =")
        if count_from == launched and done and tps:
            start = ended - done / tps  # As pgbench has it, without starting and connecting.
        return {"start": start, "end": ended, "count_from": count_from, "threads": self._threads}

    def reduce(self, window: Span) -> Transactions:
        names = [script["name"] for script in self.workload["scripts"] if "name" in script]
        self.logs_histograms = self._may_log_histograms()  # Another object may have launched the load.
        log = self.read_logs(window, len(names))
        # pgbench does not notice when it cannot write its log. It logs nothing that ends after its time is up.
        logged = sum(count for count, _, _ in log.seconds.values())
        done = self._summary("number of transactions actually processed:") or 0
        if logged < done - self.workload["clients"]:
            raise Interrupted(f"pgbench logged {logged} of {done:.0f} transactions; the disk was probably full")
        self.keep_raw_logs(self.logs())
        reduced = log.to_json()
        if names:
            reduced["scripts"] = log.by_script(names)
        if self.logs_histograms:
            reduced["logged_as"] = "histograms"
        return reduced


def _complaint(log: Path) -> str:
    output = log.read_text(errors="replace")
    errors = [line.partition("error: ")[2] for line in output.splitlines() if "error: " in line]
    return errors[0] if errors else last_lines(output, 3)
