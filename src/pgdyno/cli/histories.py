"""Prints a server's history, from its log or an observation, and two observations side by side."""

import datetime

from pgdyno.cli.output import moment, print_table, say
from pgdyno.history.checkpoint_history import HistorySummary
from pgdyno.model.words import duration, size
from pgdyno.settings.memory import MB
from pgdyno.views.history import DatedCheckpoint, HistoryDocument
from pgdyno.views.observations import BeforeAndAfter, Shift

ROWS_SHOWN, MOST_SHOWN = 20, 5


def print_history(document: HistoryDocument) -> None:
    if "observation" in document:
        _print_observation(document)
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


def _print_observation(history: HistoryDocument) -> None:
    seen, advice = history["observation"], history["advice"]
    server, began = seen["server"], moment(seen["began"])
    role = "standby" if server["standby"] else "primary"
    say(
        f"{history['name']}: {duration(seen['seconds'])} of {server['address']} from {began}, a {role} on "
        f"{server['version_text']}.\n"
    )
    print_table(["figure", "observed"], [(each["title"], each["in_words"]) for each in seen["figures"]])
    if waits := list(seen["waits"].items())[:MOST_SHOWN]:
        say(f"\nSessions at work were in: {', '.join(f'{wait} {share:.0f}%' for wait, share in waits)}.")
    if statements := seen["statements"][:MOST_SHOWN]:
        say("")
        rows = [
            (
                f"{each['share_pct']:.0f}%",
                f"{each['calls']:,.0f}",
                f"{each['total_ms'] / max(1, each['calls']):,.3f}",
                size(each["temp_bytes"]),
                each["text"][:100],
            )
            for each in statements
        ]
        print_table(["time", "calls", "ms each", "temporary", "statement"], rows)
    say("\nFindings, heaviest first:" if history["findings"] else "\nThere are no findings.")
    for number, finding in enumerate(history["findings"], 1):
        say(f"  {number}. {finding['summary']}")
        for step in finding.get("arithmetic", []):
            say(f"       {step}")
    say(f"\n{advice['summary']}")
    for note in advice["notes"]:
        say(f"  {note}")
    say(f"To test at this rate and size: pgdyno history {history['id']} --matrix > test.yml, then pgdyno run test.yml")
    say(f"For a whole configuration: pgdyno configure --like {history['id']}")


def print_before_and_after(document: BeforeAndAfter) -> None:
    def row(shift: Shift) -> list[object]:
        change = None if shift["change_pct"] is None else f"{shift['change_pct']:+.0f}%"
        return [shift["title"][:100], shift["first"], shift["second"], change]

    names = [document["first"]["name"], document["second"]["name"]]
    if document["differences"]:
        print_table(
            ["setting", *names],
            [
                (each["key"].removeprefix("settings."), each["first"], each["second"])
                for each in document["differences"]
            ],
        )
    for title, shifts in (
        ("figure", document["figures"]),
        ("wait", document["waits"]),
        ("one call of", document["statements"][:MOST_SHOWN]),
    ):
        if shifts:
            say("")
            print_table([title, *names, "change"], map(row, shifts))
    say("")
    for word, findings in (("Gone", document["findings_gone"]), ("New", document["findings_new"])):
        for finding in findings:
            say(f"{word}: {finding}")
    say(" ".join(document["notes"]))
    say(document["summary"])
