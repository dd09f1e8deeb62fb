"""The command that takes in results."""

from pathlib import Path
from typing import Annotated, cast

import typer

from pgdyno.cli.commands import Name, Text, Texts, command, flag, lab
from pgdyno.cli.histories import print_history
from pgdyno.cli.output import complain, print_table, say, show
from pgdyno.cli.probing import print_probes
from pgdyno.importing.readers.kinds import CONF, COUNTS, SERVER_LOG
from pgdyno.model.records import Json

LISTS = {
    "runs": ("tps", "notpm", "clients", "scale", "transactions", "latency_avg_ms", "failed", "aborted"),
    "logs": ("format", "tps", "transactions", "mean_ms", "p99_ms", "max_ms", "failed", "skipped"),
    "dbt2_runs": ("notpm", "transactions", "duration_s", "aborted"),
    "fsync_runs": ("verdict", "wal_sync_method", "reason"),
}


@command(name="import")
def import_results(
    sources: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, directories, archives, or -.")],
    name: Annotated[Text, flag("The experiment to make or add to. Default: the file's name.")] = None,
    labels: Annotated[
        Texts, flag("What the files do not state, such as a setting.", "--label", metavar="KEY=VALUE")
    ] = None,
    objective: Annotated[Text, flag("What advice should aim for.", metavar="METRIC")] = None,
    extra_column: Annotated[Text, flag("A pgbench log's seventh column: lag or retries.")] = None,
    sampling_rate: Annotated[float | None, flag("The one that pgbench logged with.")] = None,
    decimal: Annotated[Text, flag("A CSV's decimal mark, if unclear: point or comma.")] = None,
    dry_run: Annotated[bool, flag("Read the files, and store nothing.", "--dry-run")] = False,
    into: Annotated[Text, flag("The imported experiment to add to.", metavar="ID")] = None,
    replace: Annotated[bool, flag("These settings, logs and labels replace the stored ones.", "--replace")] = False,
) -> None:
    """Take in a benchmark's or pg_test_fsync's output, a server's logs or settings, a table of results, or bundles."""
    options = {key: value for key, value in locals().items() if key != "sources"}
    show(cast(Json, lab().import_files(*sources, **options)), _print_inspection if dry_run else _print_outcome)


@command()
def relabel(
    name: Name,
    key: Annotated[str, typer.Argument(help="A label's key, such as settings.max_wal_sise.")],
    new: Annotated[Text, typer.Argument(metavar="[NEW]", help="The right key. Without it, the label goes.")] = None,
) -> None:
    """Correct or remove the key of a label that an import was given."""
    show(lab().relabel(name, key, new), lambda now: say(f"Its labels are now: {', '.join(now['labels']) or 'none'}."))


def _print_inspection(found: Json) -> None:
    say(f"Read as {', '.join(found['kinds'])}. Nothing was stored.")
    for key, columns in LISTS.items():
        if key in found:
            shown = [column for column in columns if any(column in row for row in found[key])]
            print_table(shown, ([_cell(row.get(column)) for column in shown] for row in found[key]))
    counts = {
        name: found.get(key) for name, key in (("Trials", "trials"), ("Probes", "probes"), ("Checkpoints", "completed"))
    }
    counts |= {"Settings": len(found.get("settings", {}))}
    counts |= {f"Checkpoints {cause}": found.get(f"checkpoints_{cause}") for cause in ("timed", "requested")}
    counts |= {"Checkpoints that came too frequently": len(found.get("too_frequent_s", []))}
    listed = {"Factors": "factors", "Metrics": "metrics", "Columns read under other names": "read_as"}
    counts |= {title: ", ".join(found.get(key, [])) for title, key in listed.items()}
    say(*(f"{title}: {count}" for title, count in counts.items() if count))
    complain(*(f"Warning: {warning}" for warning in found["warnings"]))


def _cell(value: object) -> object:
    return ("no", "yes")[value] if isinstance(value, bool) else round(value, 3) if isinstance(value, float) else value


def _print_outcome(outcome: Json) -> None:
    kinds = ", ".join(outcome["kinds"])
    say(f"Read as {kinds}. Imported {outcome['imported']}; {outcome['already_stored']} stored already.")
    for each in outcome["experiments"]:
        say(f"Experiment {each['id']}, {each['name']}")
        history = lab().show(each["id"]).get("history") if {SERVER_LOG, COUNTS, CONF} & {*outcome["kinds"]} else None
        if history and history["summary"]["completed"]:
            print_history(history)
        for other in outcome["comparable"][-1:]:
            say(f"Experiment {other['id']} has the same workload. Try: pgdyno compare {other['id']} {each['id']}")
    if outcome["probes"]:
        print_probes(outcome["probes"])
    complain(*(f"Warning: {warning}" for warning in outcome["warnings"]))
