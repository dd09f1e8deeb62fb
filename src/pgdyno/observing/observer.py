"""Reads a server again and again, and keeps what happened in between."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any, cast

from pgdyno.errors import BadInput
from pgdyno.model.hosts import Hardware
from pgdyno.model.words import duration
from pgdyno.observing import counting, queries, redaction
from pgdyno.observing.connection import Connection, Declined, Lost
from pgdyno.observing.records import OBSERVATION_FORMAT, Observation, ObservedSetting, OwnSetting
from pgdyno.observing.statements import Statements
from pgdyno.settings.catalogue import OLDEST_VERSION

MOST_INTERRUPTIONS = 200
MOST_NAMED = 10


class Observer:
    """Making one takes the first reading, and raises if the server cannot be observed."""

    def __init__(self, connection: Connection, asked_s: float, hardware: Hardware) -> None:
        self._connection, self._statements = connection, Statements(connection)
        self._identity = connection.ask(queries.IDENTITY)[0]
        if self._identity["version"] < OLDEST_VERSION:
            raise BadInput(
                f"the server is PostgreSQL {self._identity['version']}, and observing needs {OLDEST_VERSION} or later"
            )
        if not self._identity["may_monitor"]:
            role = self._identity["role"]
            raise BadInput(f'the role {role} cannot see the server\'s activity. Run: GRANT pg_monitor TO "{role}"')
        self._readings: dict[str, counting.Reading] = {}
        self._read_at = time.monotonic()
        self._looks: list[tuple[int, int]] = []
        self._lost_at: float | None = None
        self.observation: Observation = {
            "format": OBSERVATION_FORMAT,
            "server": {
                "address": connection.address,
                "version": self._identity["version"],
                "version_text": self._identity["version_text"],
                "standby": self._identity["standby"],
            },
            "hardware": hardware,
            "began": time.time(),
            "ended": time.time(),
            "asked_s": asked_s,
            "settings": {},
            "own_settings": [],
            "sizes": {},
            "stretches": [],
            "activity": {
                "looks": 0,
                "waits": {},
                "most_connections": 0,
                "most_active": 0,
                "longest_transaction_s": 0,
                "longest_idle_in_transaction_s": 0,
            },
            "statements": [],
            "interruptions": [],
            "missing": {},
        }
        self.read_sizes()
        self.read_settings_and_statements()
        self.count()
        self.observation["began"] = time.time()

    def _note(self, what: str) -> None:
        if len(self.observation["interruptions"]) < MOST_INTERRUPTIONS:
            self.observation["interruptions"].append({"at": time.time(), "what": what})

    @contextlib.contextmanager
    def surviving(self) -> Iterator[None]:
        """The next query connects again."""
        try:
            yield
        except (Lost, Declined) as error:
            if self._lost_at is None:
                self._lost_at = time.monotonic()
                self._note(f"The connection was lost: {error}.")
        else:
            if self._lost_at is not None:
                self._note(f"The connection was back after {duration(time.monotonic() - self._lost_at)}.")
            self._lost_at = None

    @contextlib.contextmanager
    def _optional(self, part: str) -> Iterator[None]:
        """A managed service keeps some things to itself."""
        try:
            yield
        except Declined as error:
            self.observation["missing"][part] = str(error)

    def look(self) -> None:
        rows, activity = self._connection.ask(queries.ACTIVITY), self.observation["activity"]
        working = [row for row in rows if row["state"] == "active"]
        connections = sum(row["sessions"] for row in rows if row["is_client"])
        self._looks.append((connections, active := sum(row["sessions"] for row in working)))
        activity["looks"] += 1
        for row in working:
            activity["waits"][row["wait"]] = activity["waits"].get(row["wait"], 0) + row["sessions"]
        idle = [row["state_s"] for row in rows if (row["state"] or "").startswith("idle in transaction")]
        activity["most_connections"] = max(activity["most_connections"], connections)
        activity["most_active"] = max(activity["most_active"], active)
        activity["longest_transaction_s"] = max(
            [activity["longest_transaction_s"], *(row["transaction_s"] for row in rows)]
        )
        activity["longest_idle_in_transaction_s"] = max([activity["longest_idle_in_transaction_s"], *idle])

    def count(self) -> None:
        """A stretch in which a counter was reset does not count towards that counter's rate."""
        identity, now = self._connection.ask(queries.IDENTITY)[0], time.monotonic()
        readings: dict[str, counting.Reading] = {}
        for part, query in queries.counters(identity["version"], identity["standby"]).items():
            with self._optional(part):
                readings[part] = self._connection.ask(query)
        earlier = self._readings
        if identity["started"] != self._identity["started"]:
            self._note("The server was restarted, or another took its place. No rate counts the time around that.")
            earlier = {}
        elif identity["standby"] != self._identity["standby"]:
            self._note("The standby was promoted. No rate counts the time around that.")
            earlier = {}
        risen = {part: counting.rise(earlier[part], rows) for part, rows in readings.items() if part in earlier}
        if reset := [part for part, figures in risen.items() if figures is None]:
            self._note(f"There was a reset of {', '.join(reset)}. Their rates leave out the time around it.")
        if self._readings:
            looks = self._looks or [(0, 0)]
            self.observation["stretches"].append(
                {
                    "at": time.time(),
                    "seconds": now - self._read_at,
                    "counted": {name: value for figures in risen.values() for name, value in (figures or {}).items()},
                    "connections": max(connections for connections, _ in looks),
                    "active": sum(active for _, active in looks) / len(looks),
                }
            )
        self._identity, self._readings, self._read_at, self._looks = identity, readings, now, []
        self.observation["ended"] = time.time()

    def read_settings_and_statements(self) -> None:
        settings = {row["name"]: _setting(row) for row in self._connection.ask(queries.SETTINGS, is_limited=False)}
        earlier = self.observation["settings"]
        changed = [
            f"{name} to {row['value']}"
            for name, row in settings.items()
            if earlier.get(name, row)["value"] != row["value"]
        ]
        if changed:
            self._note(
                f"A change of {', '.join(changed[:MOST_NAMED])} was seen, so the earlier figures are of other settings."
            )
        self.observation["settings"] = settings
        with self._optional("the roles' and databases' own settings"):
            rows = self._connection.ask(queries.OWN_SETTINGS)
            self.observation["own_settings"] = [
                OwnSetting(
                    owner=row["owner"] or "every role",
                    name=row["name"],
                    value=redaction.setting(row["name"], row["value"], True),
                )
                for row in rows
            ]
        with self._optional("the statements"):
            if self._statements.read(self._identity["version"]):
                self._note("There was a reset of pg_stat_statements, so its totals lack some calls.")
            self.observation["statements"] = self._statements.top()

    def read_sizes(self) -> None:
        for part, query in queries.SIZES.items():
            with self._optional(f"the sizes ({part.replace('_', ' ')})"):
                rows = [row for row in self._connection.ask(query) if None not in row.values()]
                is_one = "AS value" in query
                cast(dict[str, object], self.observation["sizes"])[part] = (
                    sum(row["value"] for row in rows) if is_one else rows
                )


def _setting(row: dict[str, Any]) -> ObservedSetting:
    value, setting = (
        redaction.setting(row["name"], row[key], row["vartype"] == "string") for key in ("value", "setting")
    )
    return {
        "value": value,
        "setting": setting,
        "unit": row["unit"],
        "source": row["source"],
        "is_default": bool(row["is_default"]),
        "pending_restart": row["pending_restart"],
    }
