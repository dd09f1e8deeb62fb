"""The `pgdyno` command. Results go to standard output; errors and progress go to standard error."""

import sqlite3
import sys
from importlib import metadata
from typing import Annotated

import typer

from pgdyno import paths
from pgdyno.cli import (
    advising,
    applying,
    configuring,
    drafting,
    engine,
    explaining,
    exporting,
    guest,
    housekeeping,
    importing,
    observing,
    probing,
    reading,
    reporting,
    running,
    serving,
    trends,
)
from pgdyno.cli.output import complain, say
from pgdyno.errors import HomeFull, PgdynoError
from pgdyno.store.database import is_full
from pgdyno_agent.formats.errors import LabError

app = typer.Typer(
    help="A PostgreSQL benchmark lab that recommends settings from what it measured.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (
    drafting,
    running,
    reading,
    advising,
    explaining,
    trends,
    exporting,
    applying,
    observing,
    configuring,
    reporting,
    importing,
    probing,
    housekeeping,
    serving,
):
    app.add_typer(group.app)
app.add_typer(engine.app, name="engine")
app.add_typer(guest.app, name="guest")


def _show_version(asked: bool) -> None:
    if asked:
        say(f"pgdyno {metadata.version('pgdyno')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app()
    except PgdynoError as error:
        complain(f"pgdyno: {error}")
        sys.exit(error.exit_status)
    except (LabError, OSError, sqlite3.OperationalError) as error:
        complain(f"pgdyno: {HomeFull(paths.home()) if is_full(paths.home()) else error}")
        sys.exit(1)
