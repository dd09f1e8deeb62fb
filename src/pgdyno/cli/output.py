"""How commands print. Users' text is never taken for markup."""

import json
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from pgdyno import paths
from pgdyno.store.home import DATABASE
from pgdyno.store.store import Store


def experiment_names(incomplete: str) -> list[str]:
    """For the shell to complete."""
    if not (paths.home() / DATABASE).exists():
        return []
    with Store(paths.home()) as store:
        return list({name: None for _, name in store.catalogue.newest(1000) if name.startswith(incomplete)})


AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Name = Annotated[
    str,
    typer.Argument(
        metavar="NAME", help="An experiment's id, or a name (its newest experiment).", autocompletion=experiment_names
    ),
]
Inventory = Annotated[
    Path | None, typer.Option("--inventory", "-i", help="An Ansible inventory. Default: this machine.")
]
UNWRAPPED = 100_000


def console(stderr: bool = False) -> Console:
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else UNWRAPPED
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def catch_interrupts() -> Callable[[], bool]:
    """Ctrl-C only sets a flag, so that it cannot land between starting some work and watching it."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    return lambda: bool(signals)


def say(text: str = "") -> None:
    typer.echo(text)


def complain(text: str) -> None:
    typer.echo(text, err=True)


def print_json(document: object) -> None:
    typer.echo(json.dumps(document))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*("-" if cell is None else str(cell) for cell in row))
    console().print(table)
