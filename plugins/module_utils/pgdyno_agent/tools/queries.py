"""A suite of queries: its tables, and the log of its passes. The load in trial/loads/passes.py drives it."""

from __future__ import annotations

import math
import re
import subprocess
import time
from pathlib import Path
from typing import Any, cast

from ..cluster.client import Client, settings_as_sql
from ..cluster.database import Database
from ..cluster.runner import Answer
from ..formats.bundle import Outcome, Span, Transactions
from ..formats.errors import LabError
from ..formats.redaction import discreet_error
from ..formats.spec import DatasetSpec, WorkloadSpec
from ..formats.statements import Example
from ..host import inputs
from .pgbench import Pgbench
from .tool import Tool

WRITES = re.compile(r"\b(insert|update|delete|merge|call|copy|refresh)\b", re.IGNORECASE)
UTF8 = "SET LOCAL client_encoding = 'UTF8'"
WARMING_S = 1  # A query that takes longer gains little from a warm cache.


class QueriesWorkload(WorkloadSpec):
    """Whole passes go on for `least_s`, after passes of at least `warming_s` that are not measured."""

    timeout_s: float
    least_s: int
    warming_s: int


class QueriesDataset(DatasetSpec):
    suite: str | None


class Queries(Tool):
    workload: QueriesWorkload
    sees_results = True
    client: Client

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.queries = self.examples(1)
        self._outcomes: dict[str, Outcome] = {each.name: {} for each in self.queries}
        self._digests: dict[str, list[str | None]] = {}
        self._lines: list[str] = []

    @staticmethod
    def load_tables(database: Database, experiment: str, dataset: DatasetSpec, log: Path) -> None:
        if not (suite := cast(QueriesDataset, dataset)["suite"]):
            scale = {"scale": math.ceil(dataset["scale"] or 1), "partitions": 0}
            return Pgbench.load_tables(database, experiment, cast(DatasetSpec, {**dataset, **scale}), log)
        with open(inputs.load(database.job.lab, experiment, f"{suite}-{dataset['scale']:g}")["path"], "rb") as tables:
            return database.job.run(database.psql(), log, env=database.environment(), stdin=tables)

    @staticmethod
    def wal_ceiling(workload: WorkloadSpec) -> float:
        return math.inf if any(WRITES.search(each["sql"]) for each in workload["scripts"]) else 0

    @staticmethod
    def against_rests(workload: WorkloadSpec) -> None:
        return None

    def examples(self, each: int) -> list[Example]:
        own = self.spec.get("per_query", {})
        return [
            Example(query["name"], query["sql"], preamble=[UTF8, *settings_as_sql(own.get(query["name"], {}))])
            for query in self.workload["scripts"]
        ]

    def launch(self) -> list[subprocess.Popen[Any]]:
        self.client = Client(self.database)
        return [self.client.process]

    def launch_unmeasured(self, seconds: int, log: Path) -> list[subprocess.Popen[Any]]:
        raise LabError("a suite's queries are rolled back, so a crash could lose nothing of them")

    def warm_up(self) -> None:
        until = time.monotonic() + self.workload["warming_s"]
        while self.workload["cache"] != "cold":
            for query in self.queries:
                self._answer(query, min(WARMING_S, self.workload["timeout_s"]))
            if time.monotonic() > until:
                return

    def _answer(self, query: Example, timeout_s: float) -> Answer:
        """Two digests that differ show a result that is not determined, whatever its text says."""
        seen = self._digests.setdefault(query.name, [])
        is_checked = "results" in self.spec.get("collect", []) and len(seen) < 2
        answer = self.client.run(query, timeout_s, wants="digest" if is_checked else "time")
        if "digest" in answer:
            seen.append(answer["digest"])
            self._outcomes[query.name]["digests"] = [seen[0] if seen[0] == seen[-1] else None]
        return answer

    def run(self, number: int) -> list[str]:
        """Returns what the log is to say of it. One that fails also counts as having taken the whole timeout."""
        query, timeout_s = self.queries[number], self.workload["timeout_s"]
        outcome = self._outcomes[query.name]
        answer = self._answer(query, timeout_s)
        if "timed_out" in answer:
            outcome["error"] = f"it timed out after {timeout_s:g} s"
        elif "error" in answer:
            state, message = answer["error"]
            is_private = self.spec.get("is_private")
            outcome["error"] = discreet_error(state, message) if is_private else f"{message} (SQLSTATE {state})"
        else:
            return [str(max(1, round(1000 * answer["ms"])))]
        return [str(round(1e6 * timeout_s)), "failed"]

    def note(self, number: int, results: list[str], moment: float) -> None:
        second, microsecond = divmod(round(1e6 * moment), 10**6)
        self._lines += [f"0 0 {result} {number} {second} {microsecond}\n" for result in results]

    def logs(self) -> list[Path]:
        (log := self.work / "transactions.1").write_text("".join(self._lines))
        return [log]

    def window(self, launched: float, ended: float, exit_status: int) -> Span:
        if all("error" in each and "timed out" not in each["error"] for each in self._outcomes.values()):
            name, outcome = next(iter(self._outcomes.items()))
            raise LabError(f"every query failed, such as {name}: {outcome['error']}")
        return Span(start=launched, end=ended, count_from=launched, threads=1)

    def reduce(self, window: Span) -> Transactions:
        log = self.read_logs(window, len(self.queries))
        self.keep_raw_logs(self.logs())
        outcomes = {name: each for name, each in self._outcomes.items() if each}
        return {**log.to_json(), "scripts": log.by_script(list(self._outcomes)), "outcomes": outcomes}
