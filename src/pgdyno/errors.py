"""Failures that a user is told about in a sentence, without a traceback."""

from pathlib import Path


class PgdynoError(Exception):
    """The work failed."""

    exit_status = 1


class BadInput(PgdynoError):
    """What the user gave cannot be used."""

    exit_status = 2


class NotFound(BadInput):
    """The user named a result that is not stored."""


class DamagedBundle(BadInput):
    """A bundle's files are not what a trial writes."""

    def __init__(self, folder: Path, problem: str) -> None:
        super().__init__(f"the bundle {folder} is damaged: {problem}")


class HomeUnwritable(PgdynoError):
    """The results can be read, and no more."""


class HomeReadOnly(HomeUnwritable):
    def __init__(self, home: Path) -> None:
        super().__init__(f"pgdyno's home, {home}, is read-only for you. Make it writable, or set PGDYNO_HOME")


class HomeFull(HomeUnwritable):
    def __init__(self, home: Path) -> None:
        super().__init__(
            f"the disk under pgdyno's home, {home}, is full. Free some space there, as `pgdyno prune` and "
            "`pgdyno delete` do, and try again or resume"
        )
