"""Failures that a user is told about in a sentence, without a traceback."""


class PgdynoError(Exception):
    """The work failed."""

    exit_status = 1


class BadInput(PgdynoError):
    """What the user gave cannot be used."""

    exit_status = 2


class NotFound(BadInput):
    """The user named a result that is not stored."""
