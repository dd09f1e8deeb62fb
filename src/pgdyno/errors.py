"""Failures that a user is told about in a sentence, without a traceback."""

import contextlib
import contextvars
import difflib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

MOST_FAULTS_SHOWN = 20
in_a_form = contextvars.ContextVar("in_a_form", default=False)


class PgdynoError(Exception):
    """The work failed. `key` is the key of a matrix or the argument at fault, and `value` the one of its values.

    Of a file, it also has the `file` and the `line`.
    """

    code, exit_status = "failed", 1

    def __init__(self, problem: str, key: str | None = None, value: object = None, line: int | None = None) -> None:
        super().__init__(problem)
        self.problem, self.key, self.value, self.line = problem, key, value, line
        self.file: Path | None = None
        self.others: list[PgdynoError] = []

    def in_words(self, names: Mapping[str, str]) -> str:
        """`names` has what the reader calls a key, such as a flag or a form's field."""
        own = ": ".join(map(str, filter(None, [self.file, self.key and names.get(self.key, self.key), self.problem])))
        return "\n".join([own, *(each.in_words(names) for each in self.others)])

    def __str__(self) -> str:
        return self.in_words({})


class BadInput(PgdynoError):
    """What the user gave cannot be used."""

    code, exit_status = "bad_input", 2


class NotFound(BadInput):
    """The user named a result that is not stored."""

    code = "not_found"


class NotOffered(BadInput):
    """A request named something that the operator has not offered."""

    code = "not_offered"


class Forbidden(BadInput):
    """Whoever asks may not do that."""

    code = "forbidden"


class Unreachable(PgdynoError):
    """A host does not answer."""


class TooLarge(BadInput):
    code = "too_large"


class Busy(PgdynoError):
    """The same request can work later."""

    code = "busy"


class DamagedBundle(BadInput):
    def __init__(self, folder: Path, problem: str) -> None:
        super().__init__(f"the bundle {folder} is damaged: {problem}")


class HomeReadOnly(PgdynoError):
    code = "home_unwritable"

    def __init__(self, home: Path) -> None:
        super().__init__(f"pgdyno's home, {home}, is read-only for you. Make it writable, or set PGDYNO_HOME")


class HomeFull(PgdynoError):
    code = "home_unwritable"

    def __init__(self, home: Path) -> None:
        super().__init__(
            f"the disk under pgdyno's home, {home}, is full. Free some space there, as `pgdyno prune` and "
            "`pgdyno delete` do, and try again or resume"
        )


def raise_any(faults: Iterable[PgdynoError]) -> None:
    if found := list(faults)[:MOST_FAULTS_SHOWN]:
        found[0].others = found[1:]
        raise found[0]


@contextlib.contextmanager
def about(key: str) -> Iterator[None]:
    """Makes the ValueError of a value's reader an error of that key."""
    try:
        yield
    except ValueError as error:
        raise BadInput(str(error), key) from None


def option(name: str, value: object = None) -> str:
    """How a message tells its reader to give an argument."""
    if in_a_form.get():
        return f"the field {name}" if value is None else f"the field {name} set to {value}"
    return f"--{name.replace('_', '-')} {'' if value is None else value}".strip()


def nearest(word: str, valid: Iterable[str]) -> str:
    by_lower_case = {each.lower(): each for each in valid}
    return by_lower_case[difflib.get_close_matches(word.lower(), by_lower_case, 1, 0)[0]]


def likely(word: str, valid: Iterable[str]) -> str | None:
    """Only one that is near enough to have been meant."""
    return next(iter(difflib.get_close_matches(word.lower(), list(valid), 1, 0.85)), None)


def unknown(what: str, word: str, valid: Iterable[str]) -> str:
    return f"unknown {what} {word!r}; the nearest valid one is {nearest(word, valid)}"


def unknown_key(key: str, valid: Iterable[str], place: str = "") -> BadInput:
    hint = f"the nearest valid one is {nearest(key, names)}" if (names := list(valid)) else "this takes none"
    return BadInput(f"unknown key; {hint}", place + key[:200])
