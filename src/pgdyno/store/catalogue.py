"""The queries that browsing needs. None reads more than one experiment's trials."""

import json
import sqlite3
from collections.abc import Iterator
from typing import TypedDict, cast

from pgdyno.errors import NotFound
from pgdyno.model.factors import Factors
from pgdyno.model.records import ExperimentState, Json, Named
from pgdyno_agent.formats.spec import EngineSpec

MATCHES = """(
    name LIKE :pattern ESCAPE '!' OR note LIKE :pattern ESCAPE '!' OR id = :text
    OR (SELECT CAST(matrix AS TEXT) FROM plans WHERE experiment_id = experiments.id) LIKE :pattern ESCAPE '!'
    OR (SELECT factors FROM trials WHERE experiment_id = experiments.id LIMIT 1) LIKE :pattern ESCAPE '!')"""
RAN_ON = "id IN (SELECT experiment_id FROM hosts WHERE hosts.name = :host)"
CRASHED = "state = 'done' AND json_extract(setup, '$.crash.kind') IS NOT NULL"  # As the index crash_tests has it.


class SeenHost(TypedDict):
    name: str
    kind: str | None
    facts: Json  # A host that was only probed has none.
    experiments: int
    last_experiment: int | None


class Catalogue:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection.execute

    def matching(self, text: str = "", host: str = "") -> dict[int, ExperimentState]:
        """Each experiment's stored state, newest first. `text` is sought in its name, note and matrix."""
        pattern = "%" + "".join(f"!{letter}" if letter in "!%_" else letter for letter in text) + "%"
        where = " AND ".join(["true", *(clause for clause, given in ((MATCHES, text), (RAN_ON, host)) if given)])
        query = f"SELECT id, state FROM experiments WHERE {where} ORDER BY id DESC"
        return dict(self._sql(query, {"pattern": pattern, "text": text, "host": host}).fetchall())

    def revision(self, experiment_id: int) -> int:
        """Rises with every change to the experiment's trials or imports, and to any probe."""
        query = "SELECT total(number) FROM revisions WHERE experiment_id IN (0, ?)"
        return int(self._sql(query, (experiment_id,)).fetchone()[0])

    def whole_revision(self) -> int:
        """Rises with every change to any experiment."""
        return int(self._sql("SELECT total(number) FROM revisions").fetchone()[0])

    def factors_of(self, experiment_id: int) -> list[Factors]:
        rows = self._sql("SELECT DISTINCT factors FROM trials WHERE experiment_id = ?", (experiment_id,))
        return [json.loads(factors) for (factors,) in rows]

    def engines_tried(self, inventory: str, most: int) -> Iterator[tuple[int, list[EngineSpec]]]:
        """The newest experiments on an inventory, each with the engines of its plan."""
        query = (
            "SELECT id, json_extract(plan, '$.engines') FROM experiments JOIN plans ON experiment_id = id"
            " WHERE inventory = ? ORDER BY id DESC LIMIT ?"
        )
        return ((number, json.loads(engines)) for number, engines in self._sql(query, (inventory, most)).fetchall())

    def trial_on(self, experiment_id: int, engine: str) -> int | None:
        query = (
            "SELECT id FROM trials WHERE experiment_id = ? AND state = 'done'"
            " AND json_extract(setup, '$.engine.name') = ? LIMIT 1"
        )
        return next((int(number) for (number,) in self._sql(query, (experiment_id, engine)).fetchall()), None)

    def experiment_of(self, trial_id: int) -> int:
        row = self._sql("SELECT experiment_id FROM trials WHERE id = ?", (trial_id,)).fetchone()
        if row is None:
            raise NotFound(f"there is no trial {trial_id}")
        return int(row[0])

    def newest(self, most: int, kind: str = "") -> list[tuple[int, str]]:
        query = "SELECT id, name FROM experiments WHERE ? IN ('', kind) ORDER BY id DESC LIMIT ?"
        return list(map(tuple, self._sql(query, (kind, most))))

    def newest_matrices(self, most: int) -> list[Named]:
        query = (
            "SELECT max(id) AS id, name FROM experiments JOIN plans ON experiment_id = id"
            " GROUP BY name ORDER BY id DESC LIMIT ?"
        )
        return [Named(id=row["id"], name=row["name"]) for row in self._sql(query, (most,))]

    def on_like_hosts(self, inventory: str, most: int) -> tuple[list[str], list[int]]:
        """The kinds of host that an inventory had when it was last used, and the newest experiments on those kinds."""
        kinds = (
            "SELECT DISTINCT kind FROM hosts WHERE experiment_id ="
            " (SELECT max(id) FROM experiments JOIN hosts ON experiment_id = id WHERE inventory = :inventory)"
        )
        query = f"SELECT DISTINCT experiment_id FROM hosts WHERE kind IN ({kinds}) ORDER BY 1 DESC LIMIT :most"
        values = {"inventory": inventory, "most": most}
        return [kind for (kind,) in self._sql(kinds, values)], [number for (number,) in self._sql(query, values)]

    def host_names(self) -> list[str]:
        return [name for (name,) in self._sql("SELECT DISTINCT name FROM hosts ORDER BY name")]

    def hosts(self) -> list[SeenHost]:
        """Each host as its newest experiment found it."""
        query = (
            "SELECT name, kind, facts, count(*) AS experiments, max(experiment_id) AS last_experiment"
            " FROM hosts GROUP BY name ORDER BY name"
        )
        return [cast(SeenHost, {**row, "facts": json.loads(row["facts"])}) for row in self._sql(query)]

    def newest_crash_tests(self, host: str, most: int) -> list[int]:
        query = f"SELECT id FROM trials WHERE host = ? AND {CRASHED} ORDER BY id DESC LIMIT ?"
        return [trial_id for (trial_id,) in self._sql(query, (host, most))]
