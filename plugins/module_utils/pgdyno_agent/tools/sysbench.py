"""sysbench's OLTP scripts, run as they are installed."""

from __future__ import annotations

import re
import subprocess
from pathlib import Path
from typing import Any, TypedDict, cast

from ..cluster.database import DATABASE, SUPERUSER, Database
from ..formats.bundle import Span, Transactions
from ..formats.errors import Interrupted, LabError
from ..formats.files import last_lines
from ..formats.spec import DatasetSpec, TrialSpec, WorkloadSpec
from ..host.lab import Lab, safe_name
from ..system import commands
from .tool import Tool, cpus

CLIENT_LOG, STOP_FILE = "transactions", "stop"
# sysbench itself reports one percentile and no worst response for a second. So this times each transaction, from its
# first try, and logs it as pgbench does. A thread ends when its event returns true.
TIMED_SCRIPT = """
require("{script}")

local ffi = require("ffi")
ffi.cdef("int clock_gettime(int, void *);")
local clock, log, began, count, looked = ffi.new("long[2]"), nil, nil, 0, 0
local untimed_init, untimed_event, untimed_done = thread_init, event, thread_done

local function now_us()
    ffi.C.clock_gettime(0, clock)
    return tonumber(clock[0]) * 1e6 + tonumber(clock[1] / 1000)
end

function thread_init(thread)
    log = assert(io.open("{log}." .. thread, "w"))
    untimed_init(thread)
end

function event(thread)
    began = began or now_us()
    untimed_event(thread)
    local ended = now_us()
    count = count + 1
    log:write(string.format("%d %d %d 0 %d %d\\n", thread, count, ended - began, math.floor(ended / 1e6), ended % 1e6))
    began = nil
    if ended - looked > 1e5 then
        looked = ended
        return io.open("{stop}") ~= nil
    end
end

function thread_done(thread)
    log:close()
    untimed_done(thread)
end
"""


class Tables(TypedDict):
    tables: int
    table_size: int


class SysbenchWorkload(WorkloadSpec, Tables):
    script: str


def _command(database: Database, script: object, size: Tables, *options: str) -> list[object]:
    server = {"host": database.host, "port": database.port, "user": SUPERUSER, "db": DATABASE}
    command = ["sysbench", script, "--db-driver=pgsql", *(f"--pgsql-{key}={value}" for key, value in server.items())]
    return [*command, f"--tables={size['tables']}", f"--table-size={size['table_size']}", *options]


def _ended(line: bytes) -> float:
    *_, second, microsecond = line.split()
    return int(second) + int(microsecond) / 1e6


class Sysbench(Tool):
    workload: SysbenchWorkload

    @staticmethod
    def load_tables(database: Database, experiment: str, dataset: DatasetSpec, log: Path) -> None:
        """Every OLTP script has the same tables."""
        size = cast(Tables, dataset)
        options = [f"--threads={min(cpus(), size['tables'])}", "--rand-seed=1", "prepare"]
        database.run(_command(database, "oltp_read_write", size, *options), log)

    @staticmethod
    def edition(lab: Lab, experiment: str) -> str:
        return commands.run(["sysbench", "--version"])

    @staticmethod
    def against_rests(workload: WorkloadSpec) -> None:
        return None

    @staticmethod
    def sends(lab: Lab, spec: TrialSpec) -> tuple[list[str], bool]:
        return [], True

    def _spawn(self, script: object, seconds: int, seed: int, log: Path) -> list[subprocess.Popen[Any]]:
        # A seed of 0 would be taken from the clock.
        options = [f"--threads={self.workload['clients']}", f"--time={seconds}", f"--rand-seed={seed or 1}", "run"]
        command = _command(self.database, script, self.workload, *options)
        return [self.database.job.spawn(command, log, env=self.database.environment(), cwd=self.work)]

    def launch(self) -> list[subprocess.Popen[Any]]:
        script = self.work / "timed.lua"
        script.write_text(
            TIMED_SCRIPT.format(script=safe_name(self.workload["script"]), log=CLIENT_LOG, stop=STOP_FILE)
        )
        return self._spawn(script, self.seconds, self.spec["seed"], self.log)

    def launch_unmeasured(self, seconds: int, log: Path) -> list[subprocess.Popen[Any]]:
        return self._spawn(safe_name(self.workload["script"]), seconds, self.spec["seed"] // 2, log)

    def finish(self, clients: list[subprocess.Popen[Any]]) -> None:
        (self.work / STOP_FILE).touch()

    def logs(self) -> list[Path]:
        return sorted(self.work.glob(f"{CLIENT_LOG}.*"))

    def window(self, launched: float, ended: float, exit_status: int) -> Span:
        """sysbench's clock starts once every client has connected, as the first transaction does."""
        output = self.log.read_text(errors="replace")
        length = re.search(r"total time: +([\d.]+)s", output)
        if exit_status != 0 or not length:
            causes = re.findall(r"^FATAL: (.*)", output, re.MULTILINE)
            raise LabError(f"sysbench aborted: {' '.join(causes[:2]) or last_lines(output, 3)}")
        beginnings = []
        for file in self.logs():
            with file.open("rb") as log:
                first = log.readline()
            beginnings += [_ended(first) - self.latency_ms(first) / 1000] if first.endswith(b"\n") else []
        began, count_from = min(beginnings, default=launched), launched + self.workload["warmup_s"]
        end = began + float(length[1])
        return Span(start=max(began, count_from), end=end, count_from=count_from, threads=self.workload["clients"])

    def reduce(self, window: Span) -> Transactions:
        log = self.read_logs(window)
        logged = sum(count for count, _, _ in log.seconds.values())
        done = re.findall(r"total number of events: +(\d+)", self.log.read_text(errors="replace"))[-1]
        if logged < int(done):
            raise Interrupted(f"sysbench logged {logged} of {done} transactions; the disk was probably full")
        self.keep_raw_logs(self.logs())
        return log.to_json()
