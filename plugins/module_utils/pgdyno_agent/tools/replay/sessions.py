"""A replayed session, and the statements that it has to run."""

from __future__ import annotations

from collections import deque
from typing import Any, TypedDict


class Links(TypedDict):
    """A statement comes `after` each of those sessions has run that many. See linking.py for tokens.

    It `uses` one in a parameter, or with -1 in its text, between two places. It `gives` one in a column and a row.
    """

    after: list[tuple[int, int]]
    uses: list[tuple[int, int, int, int]]
    gives: list[tuple[str, int, int]]


class Statement:
    """With no `fields`, it is the end of its session. Its `number` counts those of its kind."""

    __slots__ = ("due", "fields", "is_done", "number", "session")

    def __init__(self, due: float, session: int, fields: list[Any], number: int) -> None:
        self.due, self.session, self.fields, self.number, self.is_done = due, session, fields, number, False


class Session:
    def __init__(self, number: int, login: bytes) -> None:
        self.number, self.login = number, login
        self.waiting: deque[Statement] = deque()
        self.current: Statement | None = None
        self.connection: int | None = None
        self.socket = -1
        self.is_connecting = self.is_queued = self.is_preparing = self.has_failed = False
        self.prepared: dict[str, tuple[str, bytes]] = {}
        self.error: bytes | None = None
        self.sent = self.spent = self.setting_up = self.held_since = 0.0
        self.finished = 0
        self.awaits: Session | None = None
        self.awaited_by: list[Session] = []
