"""Stored probes. Their verdicts are not stored: a later power cut can change one."""

import json
import sqlite3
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

    def all(self) -> list[Json]:
        return [
            {key: row[key] for key in ("id", "host", "created")}
            | {"bundle": str(self._home / row["bundle"]), **json.loads(row["findings"])}
            for row in self._sql("SELECT * FROM probes ORDER BY id")
        ]
