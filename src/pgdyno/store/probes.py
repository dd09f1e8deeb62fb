"""Stored probes. Their verdicts are not stored: a later power cut can change one."""

import json
import sqlite3
import time
from pathlib import Path
from typing import cast

from pgdyno.model.volumes import Probe, ProbeFindings
from pgdyno_agent.formats.bundle import Manifest


class Probes:
    def __init__(self, connection: sqlite3.Connection, home: Path) -> None:
        self._sql = connection.execute
        self._home = home

    def has_bundle(self, bundle_id: str) -> bool:
        return self._sql("SELECT 1 FROM probes WHERE bundle_id = ?", (bundle_id,)).fetchone() is not None

    def add(self, manifest: Manifest, bundle: Path, findings: ProbeFindings) -> int:
        return self._insert(manifest["id"], bundle, manifest["host"], manifest["started"], findings)

    def _insert(self, key: str, bundle: Path, host: str, created: float, findings: ProbeFindings) -> int:
        place = key, str(bundle.relative_to(self._home)), host, created
        query = "INSERT INTO probes (bundle_id, bundle, host, created, findings) VALUES (?, ?, ?, ?, ?)"
        return int(self._sql(query, (*place, json.dumps(findings))).lastrowid or 0)

    def add_imported(self, key: str, host: str, findings: ProbeFindings) -> int:
        """Another tool's output has no bundle."""
        return self._insert(key, self._home, host, time.time(), findings)

    def imported(self, key: str) -> Probe | None:
        row = self._sql("SELECT id, findings FROM probes WHERE bundle_id = ?", (key,)).fetchone()
        return cast(Probe, {"id": row["id"], **json.loads(row["findings"])}) if row else None

    def revise(self, probe_id: int, host: str, findings: ProbeFindings) -> None:
        self._sql("UPDATE probes SET host = ?, findings = ? WHERE id = ?", (host, json.dumps(findings), probe_id))

    def all(self) -> list[Probe]:
        return [
            {key: row[key] for key in ("id", "host", "created")}
            | {"bundle": None if row["bundle"] == "." else str(self._home / row["bundle"])}
            | json.loads(row["findings"])
            for row in self._sql("SELECT * FROM probes ORDER BY id")
        ]
