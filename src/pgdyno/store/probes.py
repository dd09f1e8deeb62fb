"""Stored probes. Their verdicts are not stored: a later power cut can change one."""

import json
import sqlite3
import time
from pathlib import Path

from pgdyno.model.records import Json


class Probes:
    def __init__(self, connection: sqlite3.Connection, home: Path) -> None:
        self._sql = connection.execute
        self._home = home

    def has_bundle(self, bundle_id: str) -> bool:
        return self._sql("SELECT 1 FROM probes WHERE bundle_id = ?", (bundle_id,)).fetchone() is not None

    def add(self, manifest: Json, bundle: Path, findings: Json) -> int:
        place = manifest["id"], str(bundle.relative_to(self._home)), manifest["host"], manifest["started"]
        query = "INSERT INTO probes (bundle_id, bundle, host, created, findings) VALUES (?, ?, ?, ?, ?)"
        return int(self._sql(query, (*place, json.dumps(findings))).lastrowid or 0)

    def add_imported(self, key: str, host: str, findings: Json) -> int:
        """Another tool's output has no bundle."""
        return self.add({"id": key, "host": host, "started": time.time()}, self._home, findings)

    def imported(self, key: str) -> Json | None:
        row = self._sql("SELECT id, findings FROM probes WHERE bundle_id = ?", (key,)).fetchone()
        return {"id": row["id"], **json.loads(row["findings"])} if row else None

    def revise(self, probe_id: int, host: str, findings: Json) -> None:
        self._sql("UPDATE probes SET host = ?, findings = ? WHERE id = ?", (host, json.dumps(findings), probe_id))

    def all(self) -> list[Json]:
        return [
            {key: row[key] for key in ("id", "host", "created")}
            | {"bundle": None if row["bundle"] == "." else str(self._home / row["bundle"])}
            | json.loads(row["findings"])
            for row in self._sql("SELECT * FROM probes ORDER BY id")
        ]
