"""The command that takes a live server's traffic and data."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from pgdyno.capturing.request import Captured
from pgdyno.cli.commands import command, flag, lab
from pgdyno.cli.output import complain, say, show
from pgdyno.errors import BadInput, PgdynoError
from pgdyno.model.records import Json
from pgdyno.model.words import duration, size


@command("cpus", "memory")
def capture(
    keys: Json,
    dsn: Annotated[str, typer.Argument(metavar="DSN", help="Such as postgresql://postgres@db1/shop.")],
    output: Annotated[Path, flag("A new directory for the dump, the log and the matrix.", "--output", "-o")],
    period: Annotated[str, flag("From 1s to 1d.", "--for", metavar="TIME")] = "5m",
    sample: Annotated[bool, flag("Build a workload from pg_stat_statements, and change nothing.", "--sample")] = False,
    max_size: Annotated[str, flag("Stop logging at this much.", metavar="SIZE")] = "1GB",
    yes: Annotated[bool, flag("Do not ask.", "--yes", "-y")] = False,
) -> None:
    """Log a server's traffic, dump the data that goes with it, and write a matrix that runs as it is."""
    keys |= {"period": period, "sample": sample, "max_size": max_size}
    complain(*(planned := lab().plan_capture(dsn, **keys))["summary"])
    if planned["changes"] and not yes:
        if not sys.stdin.isatty():
            raise BadInput("there is nobody to ask, so nothing was changed. Give --yes to go ahead")
        if not typer.confirm("Go ahead?", err=True):
            raise PgdynoError("nothing was changed")
    show(lab(True).capture(dsn, output, **keys), _print)


def _print(done: Captured) -> None:
    covered = "" if done["covered_pct"] is None else f" It covers {done['covered_pct']:.1f}% of the statements' time."
    say(f"Captured {duration(done['seconds'])}, in {size(done['log_bytes'])} of log.{covered}", *done["notes"])
    say(f"It holds your data, and only you can read it. Next: pgdyno run {done['matrix']}")
