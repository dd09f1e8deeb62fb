"""What every collector does. One that fails is named, and its trial stands."""

from __future__ import annotations

from ..cluster.database import Login, Session
from ..cluster.server import Server
from ..formats.spec import TrialSpec


class Collector:
    """It is made just before the load, once the server is up. `session` is the lab's own, and `login` is the load's."""

    login = Login()

    def __init__(self, server: Server, session: Session, spec: TrialSpec) -> None:
        self.server, self.session, self.spec = server, session, spec

    def open_window(self, now: float) -> None:
        """The warm-up is over. A search for the highest rate opens it again for each run."""

    def each_second(self, now: float) -> None:
        pass

    def within_a_turn(self, now: float) -> None:
        """At a random moment of each turn of a paired trial."""

    def close_window(self, now: float) -> None:
        """A paired trial's last turn is ending, and it may rest for long before it is closed."""

    def close(self, now: float) -> object:
        """Returns its part of the bundle. The server is still up."""
        raise NotImplementedError
