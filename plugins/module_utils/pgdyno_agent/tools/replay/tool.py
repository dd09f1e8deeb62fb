"""The replay as a trial's load."""

from __future__ import annotations

import math
import re
import struct
import subprocess
from pathlib import Path
from typing import Any

from ...cluster.client import Client, sources_of, spawn_program
from ...cluster.database import SUPERUSER, Database, Session
from ...formats import statements
from ...formats.bundle import Outcome, Replayed, Span, Transactions
from ...formats.errors import LabError
from ...formats.files import Json, fingerprint, last_lines, read_json
from ...formats.redaction import discreet_error
from ...formats.spec import DatasetSpec, TrialSpec, WorkloadSpec
from ...formats.statements import Example
from ...host import inputs
from ...host.lab import Lab
from ..tool import Tool
from . import linking, locks, player, script, sessions, types
from .keys import Keys

PLAYER = sources_of(sessions, locks, player)
SPARE_CONNECTIONS = 3  # For the player's own, and for backends that are still on their way out.
POOLED_CONNECTIONS = 10_000
WRITTEN = re.compile(r'\b(?:insert into|update|delete from|merge into|truncate) (?:only )?(?:"?\w+"?\.)?"?(\w+)', re.I)
ROOM = """
SELECT current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
    - coalesce(current_setting('reserved_connections', true)::int, 0) - 2"""


class ReplayWorkload(WorkloadSpec):
    speed: float | str
    lock_patience_s: float


class Replay(Tool):
    workload: ReplayWorkload
    sees_results = ends_by_itself = True
    _types: dict[str, list[int]]

    @staticmethod
    def load_tables(database: Database, experiment: str, dataset: DatasetSpec, log: Path) -> str:
        return "a replay needs the user's own database"

    @staticmethod
    def wal_ceiling(workload: WorkloadSpec) -> float:
        return math.inf

    @staticmethod
    def against_rests(workload: WorkloadSpec) -> None:
        return None

    @staticmethod
    def roles(lab: Lab, spec: TrialSpec) -> list[str]:
        return _script_of(lab, spec)[2]["roles"] if spec["workload"]["inputs"][0].get("as_logged") else []

    @staticmethod
    def sends(lab: Lab, spec: TrialSpec) -> tuple[list[str], bool]:
        summary = _script_of(lab, spec)[2]
        return [text for text, _ in summary["kinds"]], summary["prepares"]

    def _script(self) -> tuple[str, Path, script.Summary]:
        return _script_of(self.database.job.lab, self.spec)

    def prepare(self) -> None:
        with Session(self.database) as session:
            self._room = session.ask(ROOM) - SPARE_CONNECTIONS
        if self.spec.get("pooler", {}).get("mode") == "transaction":
            self._room = POOLED_CONNECTIONS
        if (most := self._script()[2]["most_sessions"]) > self._room:
            raise LabError(f"the log has {most} sessions at once: set max_connections to {most + 20} or more")
        with Client(self.database) as client:
            self._played = self._linked(client)
            found = ((kind, types.find(client, own[0])) for kind, own in enumerate(self._examples()) if own)
            self._types = {str(kind): oids for kind, oids in found if oids}
        (self.work / player.RESTED_FILE).write_bytes(struct.pack("d", 0))

    def _linked(self, client: Client) -> Path:
        """It depends on the data's keys, so each data set has its own."""
        (_, file, summary), lab = self._script(), self.database.job.lab
        if not any(
            re.match(r"(?!select\b.*\bfrom\b|set\b|show\b|begin|commit|rollback)", text, re.I)
            for text, _ in summary["kinds"]
        ):
            return file
        folder = lab.experiment(self.spec["experiment"]["uid"]) / "scripts"
        folder.mkdir(mode=0o700, exist_ok=True)
        if not (linked := folder / fingerprint([str(file), self.spec["dataset"]])).exists():
            linking.link(Keys(client), file, linked)
        return linked

    def note_rests(self, seconds: float) -> None:
        with (self.work / player.RESTED_FILE).open("r+b") as file:
            file.write(struct.pack("d", seconds))

    def launch(self) -> list[subprocess.Popen[Any]]:
        _, _, summary = self._script()
        texts = [text for text, _ in summary["kinds"]]
        orders = {
            "script": str(self._played),
            "types": self._types,
            "speed": 0 if self.workload["speed"] == "max" else float(self.workload["speed"]),
            "seconds": self.workload["duration_s"] and self.workload["warmup_s"] + self.workload["duration_s"],
            "lock_patience_s": self.workload["lock_patience_s"],
            "most_connections": self._room,
            "window": max(16, 8 * summary["most_sessions"]),
            "deallocating": [n for n, text in enumerate(texts) if re.match(r"deallocate |discard all", text, re.I)],
            "listens": any(re.search(r"\blisten ", text, re.IGNORECASE) for text in texts),
            "roles": self._roles(),
            "superuser": SUPERUSER,
            "checks_results": "results" in self.spec.get("collect", []),
        }
        return [spawn_program(self.database, PLAYER, orders, log=self.log, cwd=self.work)]

    def _roles(self) -> list[str]:
        return self.roles(self.database.job.lab, self.spec) or [self.database.login.user]

    def _examples(self) -> list[list[Example]]:
        """By kind."""
        _, file, summary = self._script()
        names, roles = _names(summary), self._roles()
        return [
            [
                Example(names[kind], text, values, role if role in roles else roles[0], sets)
                for text, values, role, sets in own
            ]
            for kind, own in enumerate(read_json(file.with_name("examples.json")))
        ]

    def examples(self, each: int) -> list[Example]:
        known = getattr(self, "_types", {})  # A driver's host has them instead.
        return [
            example._replace(share=1 / len(own[:each]), types=known.get(str(kind)))
            for kind, own in enumerate(self._examples())
            for example in own[:each]
        ]

    def launch_unmeasured(self, seconds: int, log: Path) -> list[subprocess.Popen[Any]]:
        raise LabError("a log can be played only once on its data")

    def logs(self) -> list[Path]:
        return sorted(self.work.glob("transactions.*"))

    def _outcome(self) -> Json:
        return dict(read_json(self.work / "outcome.json"))

    def window(self, launched: float, ended: float, exit_status: int) -> Span:
        if exit_status:
            raise LabError(f"the replay aborted: {last_lines(self.log.read_text(errors='replace'), 2)}")
        outcome, count_from = self._outcome(), launched + self.workload["warmup_s"]
        if outcome["ended"] <= count_from:
            raise LabError(f"the log was played in {outcome['ended'] - launched:.1f} s, before the warm-up was over")
        return Span(start=max(outcome["began"], count_from), end=outcome["ended"], count_from=count_from, threads=1)

    def reduce(self, window: Span) -> Transactions:
        (content, _, summary), outcome = self._script(), self._outcome()
        if 2 * (sum(outcome["failed"].values()) + outcome["after_failure"]) > outcome["played"]:
            state = max(outcome["failed"], key=outcome["failed"].get, default="25P02")
            raise LabError(
                f"most statements failed that had not in the log, chiefly with SQLSTATE {state}. Check that the dump "
                "and database.user go with the log; server.log has the errors"
            )
        texts = dict(zip(_names(summary), (text for text, _ in summary["kinds"])))
        timed = self.read_logs(window, len(texts), [self.work / "statements"])
        skipped = {**summary["skipped"], "the rest of transactions that had failed": outcome["after_failure"]}
        replayed = Replayed(
            fingerprint=content,
            texts={name: statements.abridged(text).encode(errors="replace").decode() for name, text in texts.items()},
            played=outcome["played"],
            seconds=outcome["ended"] - outcome["began"],
            skipped={reason: count for reason, count in skipped.items() if count},
            failed=outcome["failed"],
            succeeded=outcome["succeeded"],
            cancelled=outcome["cancelled"],
            worst_lag_s=outcome["worst_lag_s"],
            behind_s=outcome["behind_s"],
            behind_cpu_s=outcome["behind_cpu_s"],
            unread=summary["unread"],
            cut=summary["cut"],
            lost_share=summary["lost_share"],
        )
        self.keep_raw_logs(self.logs())
        own: Transactions = {**self.read_logs(window).to_json(), "scripts": timed.by_script(list(texts))}
        return {**own, "replay": replayed, "outcomes": _outcomes(texts, outcome, summary["most_sessions"] > 1)}


def _script_of(lab: Lab, spec: TrialSpec) -> tuple[str, Path, script.Summary]:
    (wanted,) = spec["workload"]["inputs"]
    log = inputs.load(lab, spec["experiment"]["uid"], wanted["key"])
    folder = script.folder_of(lab, log, wanted)
    return log["fingerprint"], folder / "script", read_json(folder / "summary.json")


def _names(summary: script.Summary) -> list[str]:
    """Of each kind, by its number."""
    names: dict[str, None] = {}
    for number, (text, _) in enumerate(summary["kinds"]):
        name = "others" if text == script.OTHERS else statements.name_of(text)
        names[f"{name}_{number}" if name in names else name] = None
    return list(names)


def _outcomes(texts: dict[str, str], played: Json, is_concurrent: bool) -> dict[str, Outcome]:
    written = {table.lower() for text in texts.values() for table in WRITTEN.findall(text)}
    found: dict[str, Outcome] = {}
    for kind, (name, text) in enumerate(texts.items()):
        if error := played["errors"].get(str(kind)):
            found[name] = {"error": discreet_error(*error)}
        if digests := {int(number): each for number, each in played["digests"].get(str(kind), {}).items()}:
            own = found.setdefault(name, {})
            own["digests"] = [digests.get(number) for number in sorted(player.CHECKED) if number <= max(digests)]
            own["races"] = is_concurrent and not written.isdisjoint(re.findall(r"\w+", text.lower()))
    return found
