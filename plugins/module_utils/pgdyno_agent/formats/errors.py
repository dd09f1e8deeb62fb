"""Failures on a host that are reported as a message."""

from __future__ import annotations


class LabError(Exception):
    """The work failed."""


class Refused(LabError):
    """The matrix or the inventory asks for something that this host cannot or must not do."""


class Cancelled(LabError):
    """Somebody asked the job to stop."""


class DeadlinePassed(LabError):
    """The job took too long."""


class ServerGone(LabError):
    """The server no longer answers the lab's own session."""


class Interrupted(LabError):
    """The host, not the configuration, is why there is no result, so it is worth trying again."""


class ServerKilled(Interrupted):
    """Something outside the trial stopped its server."""


class Dropped(LabError):
    """A search's trial was given up, as clearly worse than the best so far."""
