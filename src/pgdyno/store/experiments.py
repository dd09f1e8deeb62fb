"""Stored experiments, with their plans and hosts."""

import json
import sqlite3
import time
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from pgdyno.errors import NotFound
from pgdyno.model.plans import Plan, SearchPlan
from pgdyno.model.records import IMPORT, Experiment, ExperimentState, Goal
from pgdyno_agent.formats.bundle import HostFacts
from pgdyno_agent.formats.spec import DatasetSpec, EngineSpec, ExperimentSpec


@dataclass(frozen=True)
class Host:
    name: str
    kind: str
    facts: HostFacts
    engines: dict[str, str]  # The id of each engine's build by name, and each input's fingerprint by `input KEY`.

    @property
    def with_helpers(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.name, self.facts.get("driver"), self.facts.get("standby")])))


def _experiment(row: sqlite3.Row) -> Experiment:
    return Experiment(**{**row, "goal": Goal(**json.loads(row["goal"])), "notes": json.loads(row["notes"])})


class Experiments:
    def __init__(self, connection: sqlite3.Connection, folders: Path, owner: str | None) -> None:
        self._sql, self._folders, self._owner = connection.execute, folders, owner

    def add(
        self, header: ExperimentSpec, state: ExperimentState, kind: str = IMPORT, inventory: str | None = None
    ) -> Experiment:
        """Its id is past every folder's, since a database that was lost or put back from a backup knows too few."""
        names = [each.name for each in self._folders.glob("[0-9]*")]
        taken = max((int(name) for name in names if name.isdecimal() and len(name) < 19), default=0)
        row = self._sql(
            "INSERT INTO experiments (id, uid, name, state, created, goal, inventory, kind, owner) VALUES (1 + max(?,"
            " (SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'experiments')), ?, ?, ?, ?, ?, ?, ?, ?)"
            " RETURNING *",
            (
                taken,
                header["uid"],
                header["name"],
                state,
                time.time(),
                json.dumps(header["goal"]),
                inventory,
                kind,
                self._owner,
            ),
        ).fetchall()[0]
        return _experiment(row)

    def find(self, name: str | int) -> Experiment:
        """By id, or the newest of that name."""
        text = str(name)
        column = "id" if text.isascii() and text.isdigit() and len(text) < 19 else "name"
        stored = text.encode(errors="replace").decode()
        row = self._sql(f"SELECT * FROM experiments WHERE {column} = ? ORDER BY id DESC", (stored,)).fetchone()
        if row is None:
            raise NotFound(f"there is no experiment {text!r}; `pgdyno list` shows those there are")
        return _experiment(row)

    def with_uid(self, uid: str) -> Experiment | None:
        row = self._sql("SELECT * FROM experiments WHERE uid = ?", (uid,)).fetchone()
        return _experiment(row) if row else None

    def newest_first(self) -> list[Experiment]:
        return [_experiment(row) for row in self._sql("SELECT * FROM experiments ORDER BY id DESC")]

    def named(self, name: str, most: int) -> list[Experiment]:
        """The newest of that name, oldest first."""
        rows = self._sql("SELECT * FROM experiments WHERE name = ? ORDER BY id DESC LIMIT ?", (name, most))
        return sorted(map(_experiment, rows), key=lambda experiment: experiment.id)

    def set_state(
        self, experiment_id: int, state: ExperimentState, error: str | None = None, bad_input: bool = False
    ) -> None:
        self._sql(
            "UPDATE experiments SET state = ?, error = ?, bad_input = ?, phase = NULL, phase_share = NULL WHERE id = ?",
            (state, error, bad_input, experiment_id),
        )

    def set_phase(self, experiment_id: int, phase: str | None, share: float | None = None) -> None:
        self._sql("UPDATE experiments SET phase = ?, phase_share = ? WHERE id = ?", (phase, share, experiment_id))

    def set_cancel_requested(self, experiment_id: int, requested: bool) -> None:
        self._sql("UPDATE experiments SET cancel_requested = ? WHERE id = ?", (requested, experiment_id))

    def add_note(self, experiment_id: int, note: str) -> None:
        self._sql("UPDATE experiments SET notes = json_insert(notes, '$[#]', ?) WHERE id = ?", (note, experiment_id))

    def describe(self, experiment_id: int, name: str, note: str | None) -> None:
        self._sql("UPDATE experiments SET name = ?, note = ? WHERE id = ?", (name, note, experiment_id))

    def stored_bytes(self, experiment_id: int) -> int:
        """Of its large values in the database."""
        query = (
            "SELECT (SELECT total(length(details) + length(spec) + length(setup)) FROM trials JOIN trial_documents"
            " ON trial_id = id WHERE experiment_id = ?1)"
            " + (SELECT total(length(document)) FROM imports WHERE experiment_id = ?1)"
        )
        return int(self._sql(query, (experiment_id,)).fetchone()[0])

    def delete(self, experiment_id: int) -> None:
        """Within a transaction. Its power cuts may have settled a probe, so all advice is worked out anew."""
        self._sql("DELETE FROM imports WHERE experiment_id = ?", (experiment_id,))
        own = "SELECT id FROM trials WHERE experiment_id = ?"
        self._sql(f"DELETE FROM trial_documents WHERE trial_id IN ({own})", (experiment_id,))
        for table in ("trials", "hosts", "plans", "citations", "bookings"):
            self._sql(f"DELETE FROM {table} WHERE experiment_id = ?", (experiment_id,))
        self._sql("DELETE FROM experiments WHERE id = ?", (experiment_id,))
        self._sql("INSERT INTO revisions (experiment_id) VALUES (0) ON CONFLICT DO UPDATE SET number = number + 1")

    def set_inventory(self, experiment_id: int, inventory: str) -> None:
        self._sql("UPDATE experiments SET inventory = ? WHERE id = ?", (inventory, experiment_id))

    def save_plan(self, experiment_id: int, matrix: bytes, plan: Plan) -> None:
        self._sql("INSERT INTO plans VALUES (?, ?, ?)", (experiment_id, matrix, json.dumps(plan)))

    def add_to_plan(self, experiment_id: int, engines: list[EngineSpec], datasets: list[DatasetSpec]) -> None:
        for key, part in (*(("engines", each) for each in engines), *(("datasets", each) for each in datasets)):
            query = f"UPDATE plans SET plan = json_insert(plan, '$.{key}[#]', json(?)) WHERE experiment_id = ?"
            self._sql(query, (json.dumps(part), experiment_id))

    def plan(self, experiment_id: int) -> Plan:
        row = self._sql("SELECT plan FROM plans WHERE experiment_id = ?", (experiment_id,)).fetchone()
        return cast(Plan, json.loads(row["plan"]))

    def matrix(self, experiment_id: int) -> bytes | None:
        """An import has none."""
        row = self._sql("SELECT matrix FROM plans WHERE experiment_id = ?", (experiment_id,)).fetchone()
        return bytes(row[0]) if row else None

    def tuning(self, experiment_id: int) -> SearchPlan | None:
        """The part of its plan that makes an experiment a tuning run."""
        query = "SELECT json_extract(plan, '$.tuning') FROM plans WHERE experiment_id = ?"
        row = self._sql(query, (experiment_id,)).fetchone()
        return cast(SearchPlan, json.loads(row[0])) if row and row[0] else None

    def budget_s(self, experiment_id: int) -> int | None:
        """Only an experiment with automatic repeats has one."""
        query = "SELECT json_extract(plan, '$.budget_s') FROM plans WHERE experiment_id = ?"
        row = self._sql(query, (experiment_id,)).fetchone()
        return int(row[0]) if row and row[0] else None

    def add_host(self, experiment_id: int, host: Host) -> None:
        values = experiment_id, host.name, host.kind, json.dumps(host.facts), json.dumps(host.engines)
        self._sql(
            "INSERT INTO hosts VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET engines = excluded.engines", values
        )

    def hosts(self, experiment_id: int) -> dict[str, Host]:
        rows = self._sql("SELECT * FROM hosts WHERE experiment_id = ? ORDER BY rowid", (experiment_id,))
        return {r["name"]: Host(r["name"], r["kind"], json.loads(r["facts"]), json.loads(r["engines"])) for r in rows}
