"""Shows a server's checkpoint history, and the advice from it."""

from __future__ import annotations

import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from pgdyno import paths
from pgdyno.cli.observations import print_observation
from pgdyno.cli.output import AsJson, Name, print_json, print_table, say
from pgdyno.errors import BadInput
from pgdyno.model.words import duration
from pgdyno.store.store import Store

if TYPE_CHECKING:
    from pgdyno.history.checkpoint_history import HistorySummary
    from pgdyno.views.history import DatedCheckpoint, HistoryDocument

app = typer.Typer()
ROWS_SHOWN = 20
MB = 1 << 20


@app.command()
def history(
    name: Name,
    matrix: Annotated[bool, typer.Option("--matrix", help="Write the matrix that would test the advice.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show an observation, or an imported server log's checkpoints, with advice that has not been measured."""
    from pgdyno.views.history import history_of

    with Store(paths.home()) as store:
        document = history_of(store, store.experiments.find(name))
    if document is None:
        raise BadInput(
            f"{name} has no server log; `pgdyno import LOG CONF --name NAME` takes one in, and `pgdyno observe` "
            "reads a live server"
        )
    if matrix and not document["matrix"]:
        raise BadInput(f"there is no change to test. {document['advice']['summary']}")
    if as_json:
        print_json(document)
    elif matrix and document["matrix"]:
        typer.echo(document["matrix"].encode(), nl=False)
    else:
        print_history(document)


def print_history(document: HistoryDocument) -> None:
    if "observation" in document:
        print_observation(document)
        return
    advice = document["advice"]
    if document["checkpoints"]:
        _print_checkpoints(document["checkpoints"], document["summary"])
    elif document["summary"]["completed"]:
        _print_counts(document["summary"])
    else:
        print_table(["setting", "value"], document["settings"].items())
    say(f"\n{advice['summary']}")
    for number, step in enumerate(advice["arithmetic"], 1):
        say(f"  {number}. {step}")
    for note in advice["notes"]:
        say(f"  {note}")
    if document["matrix"]:
        say(f"To test it: pgdyno history {document['id']} --matrix > test.yml, then pgdyno run test.yml")


def _print_checkpoints(rows: list[DatedCheckpoint], summary: HistorySummary) -> None:
    if len(rows) > ROWS_SHOWN:
        say(f"The last {ROWS_SHOWN} checkpoints; --json has all.")
    headings = ["started (UTC)", "cause", "after", "buffers", "WAL MB", "MB/s", "write s", "sync s", ""]
    print_table(headings, map(_row, rows[-ROWS_SHOWN:]))
    _print_counts(summary)


def _print_counts(summary: HistorySummary) -> None:
    rarer = {
        "requested": summary["requested"],
        "at a shutdown or start": summary["shutdown"],
        "of unknown cause": summary["unknown"],
    }
    usual = {"timed": summary["timed"], "forced by WAL": summary["forced"]}
    is_logged = summary["longest_sync_s"] is not None  # Otherwise a count of 0 is only not known.
    counts = [f"{n:,} {cause}" for cause, n in (usual | rarer).items() if n or (is_logged and cause in usual)]
    stalls = f" Sync stalls: {summary['sync_stalls']:,}." * is_logged
    say(f"\nCheckpoints: {', '.join(counts)}.{stalls}")
    if summary["wal_bytes_per_s"] is not None:
        mean, peak = ((summary[key] or 0) / MB for key in ("wal_bytes_per_s", "peak_wal_bytes_per_s"))
        say(f"WAL: {mean:,.3f} MB/s on average, and {peak:,.3f} MB/s at most between two checkpoints.")


def _row(row: DatedCheckpoint) -> list[object]:
    started = None if row["at_s"] is None else f"+{duration(row['at_s'])}"
    if row["start"] is not None:
        started = f"{datetime.datetime.fromtimestamp(row['start'], datetime.UTC):%Y-%m-%d %H:%M:%S}"
    after = row["interval_s"] and duration(row["interval_s"])
    wal = [None if each is None else f"{each / MB:,.2f}" for each in (row["wal_bytes"], row["wal_bytes_per_s"])]
    return [
        started,
        row["cause"],
        after,
        f"{row['buffers']:,}",
        *wal,
        row["write_s"],
        row["sync_s"],
        "stall" * row["stall"],
    ]
