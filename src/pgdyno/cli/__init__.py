"""The `pgdyno` command. Results go to standard output; errors and progress go to standard error."""

import atexit
import gc
import sqlite3
import sys
from collections.abc import Iterable
from importlib import import_module, metadata
from typing import Annotated

import typer

from pgdyno import paths
from pgdyno.cli.output import complain, say
from pgdyno.errors import PgdynoError
from pgdyno.store.home import obstacle
from pgdyno_agent.formats import passwords
from pgdyno_agent.formats.errors import LabError

GROUPS = (
    *("drafting", "running", "reading", "advising", "explaining", "trends", "exporting", "applying", "observing"),
    *("configuring", "reporting", "importing", "probing", "housekeeping", "serving", "engine", "guest"),
)
WITH_SUBCOMMANDS = ("engine", "guest")


def _show_version(asked: bool) -> None:
    if asked:
        say(f"pgdyno {metadata.version('pgdyno')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def _app_of(groups: Iterable[str]) -> typer.Typer:
    made = typer.Typer(
        help="A PostgreSQL benchmark lab that recommends settings from what it measured.",
        callback=_options,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for group in groups:
        made.add_typer(import_module(f"{__name__}.{group}").app, name=group if group in WITH_SUBCOMMANDS else None)
    return made


def __getattr__(name: str) -> typer.Typer:
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _app_of(GROUPS)


def _hide_passwords() -> None:
    """Anybody on the machine can read a command line."""
    if any(map(passwords.is_in, sys.argv)):
        from setproctitle import setproctitle

        setproctitle(" ".join(["pgdyno", *(passwords.shown("", word) for word in sys.argv[1:])]))


def main() -> None:
    _hide_passwords()
    atexit.register(gc.freeze)  # Python's last collections would take a sixth of a short command's time.
    try:
        # Loading the other commands would take as long as importing three million lines.
        _app_of(["importing"] if sys.argv[1:2] == ["import"] else GROUPS)()
    except PgdynoError as error:
        complain(f"pgdyno: {error}")
        sys.exit(error.exit_status)
    except (LabError, OSError, sqlite3.Error) as error:
        complain(f"pgdyno: {obstacle(paths.home()) or error}")
        sys.exit(1)
