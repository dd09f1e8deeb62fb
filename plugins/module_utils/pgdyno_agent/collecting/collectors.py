"""The collectors that a trial's spec asks for, driven together."""

from __future__ import annotations

from collections.abc import Callable
from typing import cast

from ..cluster.database import Login, Session
from ..cluster.server import Server
from ..formats.collected import Collected
from ..formats.errors import Cancelled, DeadlinePassed, LabError, ServerGone
from ..formats.spec import TrialSpec
from ..tools.registry import TOOLS
from .collector import Collector
from .profile import Stacks
from .statements import StatementTimes
from .waits import Waits

KINDS: dict[str, type[Collector]] = {"waits": Waits, "statements": StatementTimes, "profile": Stacks}


class Collectors:
    def __init__(self, server: Server, session: Session, spec: TrialSpec, login: Login) -> None:
        workload = spec["workload"]
        # A counted load warms up in a run of its own.
        self._warmup_s = 0 if workload.get("transactions") else workload["warmup_s"]
        self._last_second = "turns" in spec and workload["duration_s"] and workload["warmup_s"] + workload["duration_s"]
        self._missing: dict[str, str] = {}
        self._working: dict[str, Collector] = {}
        self._now = 0.0
        if "results" in spec.get("collect", []) and not TOOLS[workload["tool"]].sees_results:
            self._missing["results"] = f"{workload['tool']} does not hand its rows over"
        for name in filter(KINDS.__contains__, spec.get("collect", [])):
            made = self._unless_it_fails(name, KINDS[name], server, session, spec)
            if isinstance(made, Collector):
                made.login, self._working[name] = login, made

    def _unless_it_fails(self, name: str, step: Callable[..., object], *arguments: object) -> object:
        try:
            return step(*arguments)
        except (Cancelled, DeadlinePassed):
            raise
        except (LabError, OSError) as error:
            if isinstance(error, ServerGone) and name != "waits":
                raise
            self._missing[name] = " ".join(str(error).split())
            self._working.pop(name, None)
            return None

    def on_sample(self, second: int, now: float) -> None:
        self._now = now
        for name, each in list(self._working.items()):
            self._unless_it_fails(name, each.each_second, now)
            if second in (0, self._warmup_s):
                self._unless_it_fails(name, each.open_window, now)
        if second and second == self._last_second:
            self.close_window(now)

    def close_window(self, now: float) -> None:
        for name, each in list(self._working.items()):
            self._unless_it_fails(name, each.close_window, now)

    def within_a_turn(self, now: float) -> None:
        for name, each in list(self._working.items()):
            self._unless_it_fails(name, each.within_a_turn, now)

    def close(self) -> Collected:
        parts = {name: self._unless_it_fails(name, each.close, self._now) for name, each in list(self._working.items())}
        return cast(
            Collected, {**{name: part for name, part in parts.items() if part is not None}, "missing": self._missing}
        )
