"""A replayed session, and the statements that it has to run."""

from __future__ import annotations

from collections import deque
from typing import TypedDict


class Links(TypedDict):
    """A statement comes `after` each of those sessions has run that many. See linking.py for tokens.

    It `uses` one in a parameter, or with -1 in its text, between two places. It `gives` one in a column and a row.
    """

    after: list[tuple[int, int]]
    uses: list[tuple[int, int, int, int]]
    gives: list[tuple[str, int, int]]


class Statement:
    """A line of the script. With no `sql`, it is the end of its session. Its `number` counts those of its kind."""

    def __init__(
        self,
        due: float,
        session: int,
        kind: int | None = None,
        sql: str | None = None,
        parameters: list[str | None] | None = None,
        name: str | None = None,
        had_failed: bool = False,
        logged_s: float | None = None,
        role: str | None = None,
        links: Links | None = None,
    ) -> None:
        self.due, self.session, self.kind = due, session, kind
        self.sql, self.is_end = sql or "", sql is None
        self.parameters, self.name, self.had_failed = parameters, name, had_failed
        self.logged_s, self.role, self.links = logged_s, role, links
        self.number, self.is_done = 0, False


class Session:
    def __init__(self, number: int, login: bytes) -> None:
        self.number, self.login = number, login
        self.waiting: deque[Statement] = deque()
        self.current: Statement | None = None
        self.connection: int | None = None
        self.socket = -1
        self.is_connecting = self.is_queued = self.is_preparing = self.has_failed = False
        self.prepared: dict[str | None, tuple[str, bytes]] = {}
        self.error: bytes | None = None
        self.sent = self.spent = self.setting_up = self.held_since = 0.0
        self.finished = 0
        self.awaits: Session | None = None
        self.awaited_by: list[Session] = []
