"""Which experiments the changes on production servers rest on. The servers keep the record itself."""

import sqlite3
from typing import TypedDict, cast


class Citation(TypedDict):
    """`applied` is in seconds since the epoch."""

    inventory: str
    host: str
    change: str
    applied: float


class Citations:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection.execute

    def of(self, experiment_id: int) -> list[Citation]:
        query = "SELECT inventory, host, change, applied FROM citations WHERE experiment_id = ? ORDER BY applied, host"
        return [cast(Citation, dict(row)) for row in self._sql(query, (experiment_id,))]

    def add(self, experiment_id: int, citation: Citation) -> None:
        query = "INSERT OR IGNORE INTO citations VALUES (:experiment, :inventory, :host, :change, :applied)"
        self._sql(query, {"experiment": experiment_id, **citation})

    def remove(self, host: str, change: str) -> None:
        self._sql("DELETE FROM citations WHERE host = ? AND change = ?", (host, change))
