"""What every process of the server is doing, ten times a second."""

from __future__ import annotations

import contextlib
import random
import threading
import time

from ..cluster.database import Session
from ..cluster.server import Server
from ..formats.collected import ON_CPU, Looks
from ..formats.errors import LabError
from ..formats.spec import TrialSpec
from .collector import Collector

EVERY_S = 0.1
# A client that is idle between transactions is not at work, and neither is a process in its main loop's sleep.
LOOK = f"""
PREPARE look AS SELECT coalesce(json_agg(json_build_array(backend_type, wait, sessions))::jsonb, '[]') FROM (
    SELECT backend_type, coalesce(wait_event_type || ': ' || wait_event, '{ON_CPU}') AS wait, count(*) AS sessions
    FROM pg_stat_get_activity(NULL)
    WHERE pid NOT IN (pg_backend_pid(), {{lab}}) AND state IS DISTINCT FROM 'idle'
        AND wait_event_type IS DISTINCT FROM 'Activity' AND wait_event IS DISTINCT FROM 'CheckpointWriteDelay'
    GROUP BY 1, 2) grouped;
SELECT 1"""
UNTRACKED = "SELECT to_json(set_config('pg_stat_statements.track', 'none', false))"


class Waits(Collector):
    """It has a session of its own, since the lab's can be stuck in the very stall that is to be seen."""

    def __init__(self, server: Server, session: Session, spec: TrialSpec) -> None:
        super().__init__(server, session, spec)
        self._own = Session(server)
        self._own.ask(UNTRACKED)
        self._own.ask(LOOK.format(lab=session.ask("SELECT pg_backend_pid()")))
        self._seconds: list[Looks] = []
        self._current, self._due = Looks(time=0, looks=0, counts={}), 0.0
        self._is_over, self._lock = threading.Event(), threading.Lock()
        self._looker = threading.Thread(target=self._keep_looking, daemon=True)
        if "turns" not in spec:
            self._looker.start()

    def _keep_looking(self) -> None:
        """At a random moment of each tenth, or it would keep step with a process that has the same period."""
        with contextlib.suppress(LabError, ValueError):  # The server, or the session, has gone.
            while not self._is_over.wait(EVERY_S * (1 + random.random()) - (time.time() % EVERY_S)):
                self._look()

    def within_a_turn(self, now: float) -> None:
        if now >= self._due:
            self._due = now - now % EVERY_S + EVERY_S
            self._look()

    def _look(self) -> None:
        seen = self._own.ask("EXECUTE look")
        with self._lock:
            self._current["looks"] += 1
            for process, wait, sessions in seen:
                counts = self._current["counts"].setdefault(process, {})
                counts[wait] = counts.get(wait, 0) + sessions

    def each_second(self, now: float) -> None:
        with self._lock:
            self._seconds.append({**self._current, "time": now})
            self._current = Looks(time=0, looks=0, counts={})

    def close(self, now: float) -> list[Looks]:
        self._is_over.set()
        if self._looker.is_alive():
            self._looker.join()
        with self._own:
            return self._seconds
