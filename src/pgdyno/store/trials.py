"""Stored trials. The table is also the queue."""

import dataclasses
import json
import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from pydantic_core import from_json

from pgdyno.errors import NotFound
from pgdyno.model.plans import ImportedSpec
from pgdyno.model.records import COMPARE, Caveat, Result, Trial
from pgdyno.model.setups import Details, Work
from pgdyno.store.database import transaction
from pgdyno_agent.formats.spec import TrialSpec
from pgdyno_agent.trial.life_cycle import load_of

COLUMNS = ", ".join(field.name for field in dataclasses.fields(Trial))


class Trials:
    def __init__(self, connection: sqlite3.Connection, home: Path) -> None:
        self._connection = connection
        self._sql = connection.execute
        self._home = home

    def _trial(self, row: sqlite3.Row) -> Trial:
        decoded = {name: json.loads(row[name]) for name in ("factors", "metrics", "setup")}
        decoded["warnings"] = [Caveat(**warning) for warning in json.loads(row["warnings"])]
        decoded["bundle"] = row["bundle"] and str(self._home / row["bundle"])
        return Trial(**{**row, **decoded})

    def append(
        self, experiment_id: int, spec: TrialSpec | ImportedSpec, host_kind: str | None = None, host: str | None = None
    ) -> int:
        """Queues a trial. This is allowed while the experiment runs."""
        place = spec.get("stage", COMPARE), spec["block"], spec["repeat"], spec["combination"]
        what = json.dumps(spec["factors"]), spec["storage"]["stand_in"], spec["expected_s"]
        with transaction(self._connection):
            trial_id = self._sql(
                "INSERT INTO trials (experiment_id, stage, block, repeat, combination, factors, stand_in, expected_s,"
                " host_kind, host) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (experiment_id, *place, *what, host_kind, host),
            ).lastrowid
            self._sql("INSERT INTO trial_documents (trial_id, spec) VALUES (?, ?)", (trial_id, json.dumps(spec)))
        assert trial_id
        return trial_id

    def of(self, experiment_id: int) -> list[Trial]:
        """SQLite would sort large rows in a temporary file."""
        rows = self._sql(f"SELECT {COLUMNS} FROM trials WHERE experiment_id = ?", (experiment_id,))
        return sorted(map(self._trial, rows), key=lambda trial: trial.id)

    def running(self, experiment_id: int) -> list[Trial]:
        query = f"SELECT {COLUMNS} FROM trials WHERE experiment_id = ? AND state = 'running' ORDER BY id"
        return [self._trial(row) for row in self._sql(query, (experiment_id,))]

    def power_cuts(self) -> list[Trial]:
        query = (
            f"SELECT {COLUMNS} FROM trials WHERE state = 'done' AND json_extract(setup, '$.crash.kind') = 'power_cut'"
        )
        return [self._trial(row) for row in self._sql(query)]

    def experiments_with_engine(self, name: str) -> list[int]:
        query = (
            "SELECT DISTINCT experiment_id FROM trials"
            " WHERE ? COLLATE NOCASE IN (json_extract(setup, '$.engine.name'), json_extract(factors, '$.engine'))"
        )
        return [number for (number,) in self._sql(query, (name.encode(errors="replace").decode(),))]

    def get(self, trial_id: int) -> Trial:
        if not (row := self._sql(f"SELECT {COLUMNS} FROM trials WHERE id = ?", (trial_id,)).fetchone()):
            raise NotFound(f"there is no trial {trial_id}")
        return self._trial(row)

    def counts(self, experiment_id: int) -> dict[str, int]:
        query = "SELECT state, count(*) FROM trials WHERE experiment_id = ? GROUP BY state"
        return dict(self._sql(query, (experiment_id,)).fetchall())

    def stand_ins(self, experiment_id: int) -> list[str]:
        query = "SELECT DISTINCT stand_in FROM trials WHERE experiment_id = ? AND stand_in IS NOT NULL"
        return [stand_in for (stand_in,) in self._sql(query, (experiment_id,))]

    def expected_seconds(self, experiment_id: int) -> float:
        """The work that is left, corrected by how long the finished trials really took."""
        left, planned = self._sql(
            "SELECT total(expected_s) FILTER (WHERE state IN ('queued', 'running')),"
            " total(expected_s) FILTER (WHERE state = 'done') FROM trials WHERE experiment_id = ?",
            (experiment_id,),
        ).fetchone()
        return float(left * (self.spent_seconds(experiment_id, ["done"]) / planned if planned else 1))

    def spent_seconds(self, experiment_id: int, states: Sequence[str] = ("done", "failed"), stage: str = "") -> float:
        """The hosts' time that trials took. Those that took turns started together, and count once."""
        query = (
            "SELECT total(taken) FROM (SELECT max(finished) - started AS taken FROM trials WHERE experiment_id = ?"
            f" AND ? IN ('', stage) AND state IN ({', '.join('?' * len(states))}) GROUP BY host, started)"
        )
        return float(self._sql(query, (experiment_id, stage, *states)).fetchone()[0])

    def next_block(self, experiment_id: int) -> int:
        query = "SELECT coalesce(max(block) + 1, 0) FROM trials WHERE experiment_id = ?"
        return int(self._sql(query, (experiment_id,)).fetchone()[0])

    def spec(self, trial_id: int) -> TrialSpec:
        """An imported trial's has only the keys that a `TrialSpec` shares with an `ImportedSpec`."""
        return cast(TrialSpec, json.loads(self._document("spec", trial_id)))

    def work(self, trial_id: int) -> Work:
        return cast(Work, self._part(trial_id, "work"))

    def plans(self, trial_id: int) -> dict[str, list[str]]:
        return cast(dict[str, list[str]], self._part(trial_id, "plans"))

    def _part(self, trial_id: int, name: str) -> object:
        """Without the series beside it in the details."""
        query = f"SELECT json_extract(details, '$.{name}') FROM trial_documents WHERE trial_id = ?"
        return from_json(self._sql(query, (trial_id,)).fetchone()[0] or "{}")

    def details(self, trial_id: int) -> Details:
        """pydantic's parser takes a third of the time that the standard one does over a long trial."""
        return cast(Details, from_json(self._document("details", trial_id)))

    def _document(self, column: str, trial_id: int) -> bytes:
        query = f"SELECT CAST({column} AS BLOB) FROM trial_documents WHERE trial_id = ?"
        if (row := self._sql(query, (min(trial_id, 2**62),)).fetchone()) is None:
            raise NotFound(f"there is no trial {trial_id}")
        return bytes(row[0])

    def has_bundle(self, bundle_id: str) -> bool:
        return self._sql("SELECT 1 FROM trials WHERE bundle_id = ?", (bundle_id,)).fetchone() is not None

    def share_out(self, experiment_id: int, host_kinds: list[str]) -> None:
        """Each kind of host gets all the repeats. The kinds are known only once the hosts have answered."""
        with transaction(self._connection):
            query = "UPDATE trials SET host_kind = ? WHERE experiment_id = ? AND host_kind IS NULL"
            self._sql(query, (host_kinds[0], experiment_id))
            query = "SELECT id, host_kind FROM trials WHERE experiment_id = ? AND state != 'superseded' ORDER BY id"
            rows = self._sql(query, (experiment_id,)).fetchall()
            for kind in sorted(set(host_kinds) - {row["host_kind"] for row in rows}):
                for row in rows:
                    if row["host_kind"] == rows[0]["host_kind"]:
                        self.append(experiment_id, self.spec(row["id"]), kind)

    def claim(self, experiment_id: int, host: str, host_kind: str) -> Trial | None:
        """The host's next trial. A host that takes one trial of a block takes the whole block."""
        with transaction(self._connection):
            row = self._sql(
                "SELECT id, block FROM trials WHERE experiment_id = ? AND state IN ('queued', 'running')"
                " AND host_kind = ? AND (host = ? OR host IS NULL) ORDER BY host IS NULL, id LIMIT 1",
                (experiment_id, host_kind, host),
            ).fetchone()
            if row is None:
                return None
            self._sql(
                "UPDATE trials SET host = ? WHERE experiment_id = ? AND state = 'queued' AND host_kind = ?"
                " AND block = ? AND host IS NULL",
                (host, experiment_id, host_kind, row["block"]),
            )
            self._sql("UPDATE trials SET state = 'running', started = ? WHERE id = ?", (time.time(), row["id"]))
            self.set_phase(row["id"], "starting")
            return self.get(row["id"])

    def of_block(self, trial_id: int) -> list[Trial]:
        """The trial and the others of its repeat on its host, without those that were run again."""
        query = (
            f"SELECT {COLUMNS} FROM trials WHERE state != 'superseded' AND (experiment_id, block, host, stage) ="
            " (SELECT experiment_id, block, host, stage FROM trials WHERE id = ?) ORDER BY id"
        )
        return [self._trial(row) for row in self._sql(query, (trial_id,))]

    def with_partners(self, trial: Trial) -> list[Trial]:
        """The trials that run as one job with it."""
        return self.of_block(trial.id) if load_of(self.spec(trial.id)).has_partners else [trial]

    def start_with(self, trial: Trial, partners: list[Trial]) -> None:
        with transaction(self._connection):
            for partner in partners:
                self._sql("UPDATE trials SET state = 'running', started = ? WHERE id = ?", (trial.started, partner.id))
                self.set_phase(partner.id, "starting")

    def unfinished_blocks(self, experiment_id: int, host_kind: str) -> list[tuple[int, str]]:
        """Each block that a host has taken and not finished, with that host."""
        query = (
            "SELECT DISTINCT block, host FROM trials WHERE experiment_id = ? AND host_kind = ?"
            " AND state IN ('queued', 'running') AND host IS NOT NULL ORDER BY block"
        )
        return [(block, host) for block, host in self._sql(query, (experiment_id, host_kind))]

    def release_block(self, experiment_id: int, block: int, host: str) -> None:
        """Queues a block again, whole and for any like host. What `host` made of it is kept as superseded."""
        own = "experiment_id = ? AND block = ? AND host = ? AND state != 'superseded'"
        with transaction(self._connection):
            rows = self._sql(f"SELECT id, started FROM trials WHERE {own} ORDER BY id", (experiment_id, block, host))
            for trial_id, started in rows.fetchall():
                self.queue_again(experiment_id, self.get(trial_id), host=None)
                if started is None:
                    self._sql("DELETE FROM trial_documents WHERE trial_id = ?", (trial_id,))
                    self._sql("DELETE FROM trials WHERE id = ?", (trial_id,))

    def queue_again(self, experiment_id: int, trial: Trial, host: str | None) -> None:
        with transaction(self._connection):
            self._sql("UPDATE trials SET state = 'superseded', phase = NULL WHERE id = ?", (trial.id,))
            self.append(experiment_id, self.spec(trial.id), trial.host_kind, host)

    def run_again(self, experiment_id: int, trial: Trial) -> None:
        """On the same host. A trial means nothing without its partners, so they run again too."""
        with transaction(self._connection):
            if self.get(trial.id).state != "superseded":
                for each in self.with_partners(trial):
                    self.queue_again(experiment_id, each, each.host)

    def set_phase(self, trial_id: int, phase: str) -> None:
        self._sql("UPDATE trials SET phase = ?, phase_since = ? WHERE id = ?", (phase, time.time(), trial_id))

    def discard_queued(self, experiment_id: int) -> None:
        own = "SELECT id FROM trials WHERE experiment_id = ? AND state = 'queued'"
        self._sql(f"DELETE FROM trial_documents WHERE trial_id IN ({own})", (experiment_id,))
        self._sql(f"DELETE FROM trials WHERE id IN ({own})", (experiment_id,))

    def next_for(self, experiment_id: int, host: str, host_kind: str) -> tuple[float, bool] | None:
        """The expected seconds of the host's next repeat, and whether the host has begun it."""
        row = self._sql(
            "SELECT total(expected_s), host IS NOT NULL FROM trials WHERE experiment_id = ? AND host_kind = ?"
            " AND state IN ('queued', 'running') AND (host = ? OR host IS NULL) GROUP BY block, host"
            " ORDER BY host IS NULL, min(id) LIMIT 1",
            (experiment_id, host_kind, host),
        ).fetchone()
        return (row[0], bool(row[1])) if row else None

    def requeue_running(self, experiment_id: int) -> None:
        query = "UPDATE trials SET state = 'queued', phase = NULL WHERE experiment_id = ? AND state = 'running'"
        self._sql(query, (experiment_id,))

    def fail(self, trial_id: int, error: str) -> None:
        query = "UPDATE trials SET state = 'failed', error = ?, phase = NULL, finished = ? WHERE id = ?"
        self._sql(query, (error, time.time(), trial_id))

    def record(self, trial_id: int, result: Result, bundle: Path) -> None:
        """The bundle's place is kept relative to the home, so that a home can be moved."""
        warnings = [dataclasses.asdict(warning) for warning in result.warnings]
        outcome = result.state, result.error, str(bundle.relative_to(self._home)), result.bundle_id
        documents = [json.dumps(part, allow_nan=False) for part in (result.metrics, warnings, result.setup)]
        with transaction(self._connection):
            self._sql(
                "UPDATE trials SET state = ?, error = ?, bundle = ?, bundle_id = ?, metrics = ?, warnings = ?,"
                " setup = ?, phase = NULL, finished = iif(started IS NULL, ?, ?), started = coalesce(started, ?)"
                " WHERE id = ?",
                (*outcome, *documents, result.finished, time.time(), result.started, trial_id),
            )
            query = "UPDATE trial_documents SET details = ? WHERE trial_id = ?"
            self._sql(query, (json.dumps(result.details), trial_id))
