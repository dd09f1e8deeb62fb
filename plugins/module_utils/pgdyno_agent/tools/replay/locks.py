"""Keeps a replay from standing still on locks that its sessions took in another order than the log's."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable
from typing import Any

from ...cluster.libpq import login_as
from .sessions import Session

WAITING = "FROM pg_catalog.pg_stat_activity WHERE wait_event_type = 'Lock'"


class Locks:
    def __init__(self, pq: Any, superuser: str) -> None:
        self.pq, self.superuser = pq, superuser

    def break_circles(self, held: list[Session], connected: Iterable[Session]) -> None:
        """A session that took a lock out of the log's order must not wait for one that waits for that lock."""
        by_pid = {self.pq.backendPID(each.connection): each for each in connected}
        blockers = self._ask(f"SELECT json_object_agg(pid, pg_blocking_pids(pid)) {WAITING}") or {}
        waits_for = {by_pid.get(int(pid)): [by_pid.get(each) for each in own] for pid, own in blockers.items()}
        waits_for |= {each: [each.awaits] for each in by_pid.values() if each.held_since}
        for session in held:
            reached = [session.awaits]
            for each in reached:
                reached += [other for other in waits_for.get(each, []) if other not in reached]
            if session in reached and self.pq.transactionStatus(session.connection):
                session.held_since, waits_for[session] = -math.inf, []

    def cancel_waits(self, slow: list[Session]) -> int:
        """Says how many of them were waiting for a lock."""
        pids = [self.pq.backendPID(each.connection) for each in slow]
        return self._ask(f"SELECT count(pg_catalog.pg_cancel_backend(pid)) {WAITING} AND pid = ANY(ARRAY{pids})") or 0

    def _ask(self, query: str) -> Any:
        """On a connection of its own. The answer is one value of JSON."""
        connection = self.pq.connectdb(login_as(self.superuser))
        result = self.pq.exec(connection, query.encode())
        answer = self.pq.getvalue(result, 0, 0) if self.pq.ntuples(result) else None
        self.pq.clear(result)
        self.pq.finish(connection)
        return json.loads(answer or "null")
