"""How commands print. Users' text is never taken for markup."""

import contextvars
import json
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import typer
from rich import box
from rich.console import Console
from rich.table import Table

UNWRAPPED = 100_000
T = TypeVar("T")
wants_json = contextvars.ContextVar("wants_json", default=False)


def console(stderr: bool = False) -> Console:
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else UNWRAPPED
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def say(*lines: str) -> None:
    for line in lines:
        typer.echo(line)


def complain(*lines: str) -> None:
    for line in lines:
        typer.echo(line, err=True)


def print_json(document: object) -> None:
    typer.echo(json.dumps(document))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], of: int = 0) -> None:
    """`of` is how many there are, if these rows are only the first."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*("-" if cell is None else str(cell) for cell in row))
    console().print(table)
    if of > table.row_count:
        say(f"... and {of - table.row_count:,} more, which --json lists.")


def show(document: T, for_people: Callable[[T], None]) -> None:
    (print_json if wants_json.get() else for_people)(document)


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
