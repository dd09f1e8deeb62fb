"""The `pgdyno` command. Results go to standard output; errors and progress go to standard error."""

import atexit
import gc
import sys
from importlib import import_module, metadata
from typing import Annotated

import typer

from pgdyno.cli.commands import Verbose, app, be_verbose
from pgdyno.cli.output import say
from pgdyno_agent.formats import passwords

# In the order of `--help`.
for group in (
    "running",
    "reading",
    "advising",
    "production",
    "capturing",
    "importing",
    "probing",
    "housekeeping",
    "sharing",
    "serving",
):
    import_module(f"{__name__}.{group}")
for group in ("engine", "guest"):
    app.add_typer(import_module(f"{__name__}.{group}").group, name=group)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"pgdyno {metadata.version('pgdyno')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
    verbose: Verbose = False,
) -> None:
    if verbose:
        be_verbose()


def main() -> None:
    if any(map(passwords.is_in, sys.argv)):  # Anybody on the machine can read a command line.
        from setproctitle import setproctitle

        setproctitle(" ".join(["pgdyno", *(passwords.shown("", word) for word in sys.argv[1:])]))
    atexit.register(gc.freeze)  # Python's last collections would take a sixth of a short command's time.
    app()
