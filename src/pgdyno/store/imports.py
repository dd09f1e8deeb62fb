"""What was imported into each experiment, so that nothing is stored twice and later imports can join it."""

import dataclasses
import json
import sqlite3
from dataclasses import dataclass

from pgdyno.model.plans import ImportedSpec
from pgdyno.model.records import OBSERVATION, Goal, Json, Trial
from pgdyno.model.setups import Details

RUN, CONF, SERVER_LOG = "run", "conf", "checkpoint-log"  # The kinds of entry, beside OBSERVATION.


@dataclass(frozen=True)
class Entry:
    id: int
    kind: str
    key: str
    trial_id: int | None
    document: Json


class Imports:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection.execute

    def add(self, experiment_id: int, kind: str, key: str, document: Json, trial_id: int | None = None) -> None:
        query = "INSERT INTO imports (experiment_id, kind, key, trial_id, document) VALUES (?, ?, ?, ?, ?)"
        self._sql(query, (experiment_id, kind, key, trial_id, json.dumps(document)))

    def revise(self, entry_id: int, document: Json) -> None:
        self._sql("UPDATE imports SET document = ? WHERE id = ?", (json.dumps(document), entry_id))

    def remove(self, experiment_id: int, kind: str) -> None:
        self._sql("DELETE FROM imports WHERE experiment_id = ? AND kind = ?", (experiment_id, kind))

    def get(self, entry_id: int) -> Entry:
        row = self._sql("SELECT id, kind, key, trial_id, document FROM imports WHERE id = ?", (entry_id,)).fetchone()
        return Entry(**{**row, "document": json.loads(row["document"])})

    def of(self, experiment_id: int, *kinds: str) -> list[Entry]:
        query = "SELECT id, kind, key, trial_id, document FROM imports WHERE experiment_id = ?"
        query += f" AND kind IN ({', '.join('?' * len(kinds))})" if kinds else ""
        rows = self._sql(f"{query} ORDER BY id", (experiment_id, *kinds))
        return [Entry(**{**row, "document": json.loads(row["document"])}) for row in rows]

    def newest_with(self, kind: str, most: int) -> list[int]:
        query = "SELECT DISTINCT experiment_id FROM imports WHERE kind = ? ORDER BY 1 DESC LIMIT ?"
        return [number for (number,) in self._sql(query, (kind, most))]

    def holder(self, key: str, name: str | None = None) -> int | None:
        """The newest experiment that has this, among those of that name if there is one."""
        query = (
            "SELECT max(experiment_id) FROM imports JOIN experiments ON experiments.id = experiment_id"
            " WHERE key = ? AND name = coalesce(?, name)"
        )
        (experiment_id,) = self._sql(query, (key, name)).fetchone()
        return None if experiment_id is None else int(experiment_id)

    def open_to_more(self, name: str) -> int | None:
        """The newest experiment of that name, unless the lab ran or observed it."""
        query = (
            "SELECT max(experiment_id) FROM imports"
            " WHERE experiment_id = (SELECT max(id) FROM experiments WHERE name = ?) AND kind <> ?"
        )
        (experiment_id,) = self._sql(query, (name, OBSERVATION)).fetchone()
        return None if experiment_id is None else int(experiment_id)

    def set_goal(self, experiment_id: int, goal: Goal) -> None:
        self._sql("UPDATE experiments SET goal = ? WHERE id = ?", (json.dumps(goal.as_spec()), experiment_id))

    def record(self, trial: Trial, details: Details) -> None:
        """The outcome of a trial that has no bundle."""
        warnings = json.dumps([dataclasses.asdict(warning) for warning in trial.warnings])
        self._sql(
            "UPDATE trials SET state = ?, error = ?, started = ?, finished = ?, metrics = ?, warnings = ? WHERE id = ?",
            (trial.state, trial.error, trial.started, trial.finished, json.dumps(trial.metrics), warnings, trial.id),
        )
        self._sql("UPDATE trial_documents SET details = ? WHERE trial_id = ?", (json.dumps(details), trial.id))

    def place(self, trial_id: int, spec: ImportedSpec) -> None:
        """A trial's factors depend on the others in its experiment, so each import places them all again."""
        values = [spec[key] for key in ("block", "repeat", "combination", "host", "host_kind")]
        self._sql(
            "UPDATE trials SET block = ?, repeat = ?, combination = ?, host = ?, host_kind = ?, stand_in = ?,"
            " factors = ?, setup = ? WHERE id = ?",
            (*values, spec["storage"]["stand_in"], json.dumps(spec["factors"]), json.dumps(spec["setup"]), trial_id),
        )
        self._sql("UPDATE trial_documents SET spec = ? WHERE trial_id = ?", (json.dumps(spec), trial_id))
