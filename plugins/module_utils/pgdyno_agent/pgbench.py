"""The pgbench workload: its tables, its command line and its logs."""

from __future__ import annotations

import gzip
import math
import os
import re
import shutil
from pathlib import Path

from .engine import Engine
from .files import Json
from .pgbench_log import TransactionLog
from .server import DATABASE, Server

BYTES_PER_SCALE = 16 << 20
EMPTY_CLUSTER_BYTES = 64 << 20
# A built-in transaction that has to log a whole image of every page that it touches.
MOST_WAL_PER_TRANSACTION = 32 << 10
MOST_WAL_PER_CPU_SECOND = 12 << 20


def expected_size(scale: int) -> int:
    return scale * BYTES_PER_SCALE + EMPTY_CLUSTER_BYTES


def load_tables(server: Server, dataset: Json, log: Path) -> None:
    command = [server.engine.program("pgbench"), "--initialize", "--quiet", f"--scale={dataset['scale']}"]
    command.append(f"--partitions={dataset['partitions']}")
    server.job.run([*command, *server.connection(), DATABASE], log)
    if dataset["setup"]:
        server.execute(dataset["setup"], log, scale=dataset["scale"])


def keeps_balances(workload: Json) -> bool:
    """The built-in scripts write each change to an account into the history as well."""
    return all("builtin" in script for script in workload["scripts"]) and not (workload["setup"] or workload["prepare"])


def wal_ceiling(workload: Json) -> float:
    """The most WAL that the workload can be expected to write; infinite if nothing is known."""
    builtins = {script.get("builtin") for script in workload["scripts"]}
    if None in builtins or workload["prepare"]:
        return math.inf
    if builtins == {"select-only"}:
        return 0
    per_second = MOST_WAL_PER_CPU_SECOND * len(os.sched_getaffinity(0))
    if workload["rate"]:
        per_second = min(per_second, workload["rate"] * MOST_WAL_PER_TRANSACTION)
    counted = (workload["transactions"] or 0) * workload["clients"] * MOST_WAL_PER_TRANSACTION
    return float(per_second * (workload["warmup_s"] + (workload["duration_s"] or 0)) + counted)


class Pgbench:
    def __init__(self, client: Engine, server: Server, workload: Json, seed: int, folder: Path) -> None:
        self._folder = folder
        # Half of the CPUs at most: the server needs the rest.
        self.threads = min(workload["clients"], workload["threads"] or max(1, len(os.sched_getaffinity(0)) // 2))
        self._seed = seed
        self._command: list[object] = [
            client.program("pgbench"),
            "--no-vacuum",
            f"--client={workload['clients']}",
            f"--jobs={self.threads}",
            f"--protocol={workload['protocol']}",
            f"--define=scale={workload['scale']}",
            *server.connection(),
        ]
        for option, key in (
            ("rate", "rate"),
            ("latency-limit", "latency_limit_ms"),
            ("max-tries", "max_tries"),
        ):
            if workload[key]:
                self._command.append(f"--{option}={workload[key]}")
        for number, script in enumerate(workload["scripts"]):
            if "builtin" in script:
                self._command.append(f"--builtin={script['builtin']}@{script['weight']}")
            else:
                file = folder / f"script-{number + 1}.sql"
                file.write_text(script["sql"], encoding="utf-8")
                self._command.append(f"--file={file}@{script['weight']}")

    def command(self, seconds: float | None, transactions: int | None = None, logged: bool = False) -> list[object]:
        length = f"--transactions={transactions}" if transactions else f"--time={math.ceil(seconds or 0)}"
        logging = ["--log", f"--log-prefix={self._folder / 'transactions'}"] if logged else []
        # An unmeasured run has its own seed, or the measured one would touch the very same rows.
        return [*self._command, length, f"--random-seed={self._seed + (not logged)}", *logging, DATABASE]


def own_duration(output: str) -> float | None:
    """How long pgbench says that it ran, which leaves out starting and connecting."""
    done = re.search(r"^number of transactions actually processed: (\d+)", output, re.MULTILINE)
    tps = re.search(r"^tps = ([\d.]+)", output, re.MULTILINE)
    return int(done[1]) / float(tps[1]) if done and tps and float(tps[1]) > 0 else None


def reduce_logs(folder: Path, start: float, keep_in: Path | None) -> Json:
    log = TransactionLog(round(start * 1_000_000))
    for file in sorted(folder.glob("transactions.*")):
        with file.open("rb") as lines:
            log.read(lines)
            if keep_in:
                lines.seek(0)
                with gzip.open(keep_in / f"{file.name}.gz", "wb", compresslevel=1) as kept:
                    shutil.copyfileobj(lines, kept)
    return log.to_json()
