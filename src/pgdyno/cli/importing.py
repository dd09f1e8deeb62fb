"""The command that takes in results."""

from pathlib import Path
from typing import Annotated

import typer

from pgdyno import paths
from pgdyno.cli import history
from pgdyno.cli.history import print_history
from pgdyno.cli.output import AsJson, Name, complain, print_json, print_table, say
from pgdyno.model.records import Json
from pgdyno.store.store import Store

app = typer.Typer()
app.add_typer(history.app)
LISTS = {
    "runs": ("tps", "notpm", "clients", "scale", "transactions", "latency_avg_ms", "failed", "aborted"),
    "logs": ("format", "tps", "transactions", "mean_ms", "p99_ms", "max_ms", "failed", "skipped"),
    "dbt2_runs": ("notpm", "transactions", "duration_s", "aborted"),
    "fsync_runs": ("verdict", "wal_sync_method", "reason"),
}


@app.command("import")
def import_results(
    sources: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Files, folders, archives, or - for standard input.")
    ],
    name: Annotated[
        str | None, typer.Option(help="The experiment to make or add to. Default: the file's name.")
    ] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="What the files do not state: host, variant, settings.NAME, disk..."),
    ] = None,
    objective: Annotated[str | None, typer.Option(metavar="METRIC", help="What advice should aim for.")] = None,
    extra_column: Annotated[str | None, typer.Option(help="A pgbench log's seventh column: lag or retries.")] = None,
    sampling_rate: Annotated[float | None, typer.Option(help="The one that pgbench logged with.")] = None,
    decimal: Annotated[str | None, typer.Option(help="A CSV's decimal mark, if unclear: point or comma.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Read the files, and store nothing.")] = False,
    as_json: AsJson = False,
    into: Annotated[str | None, typer.Option(metavar="ID", help="The imported experiment to add to.")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="These settings, logs and labels take the place of the stored ones.")
    ] = False,
) -> None:
    """Take in a benchmark's or pg_test_fsync's output, a server's logs or settings, a table of results, or bundles.

    An import is all or nothing, and importing twice stores once.
    """
    # The readers take a while to import, which other commands should not pay.
    from pgdyno.importing import pipeline
    from pgdyno.importing.arguments import as_files

    labels = pipeline.labels_from(label or [])
    options = pipeline.Options(name, labels, None, objective, extra_column, sampling_rate, decimal, into, replace)
    with as_files(sources) as files:
        if dry_run:
            outcome = pipeline.inspect(files, options)
        else:
            with Store(paths.home()) as store:
                outcome = pipeline.import_paths(store, files, options)
    if as_json:
        print_json(outcome)
        return
    (_print_inspection if dry_run else _print_outcome)(outcome)
    for warning in outcome["warnings"]:
        complain(f"Warning: {warning}")


@app.command()
def relabel(
    name: Name,
    key: Annotated[str, typer.Argument(help="A label's key, such as settings.max_wal_sise.")],
    new: Annotated[
        str | None, typer.Argument(metavar="[NEW]", help="The right key. Without it, the label goes.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Correct or remove the key of a label that an import was given."""
    from pgdyno.importing import labelling

    with Store(paths.home()) as store:
        keys = labelling.relabel(store, store.experiments.find(name), key, new)
    if as_json:
        print_json({"labels": keys})
    else:
        say(f"Its labels are now: {', '.join(keys) or 'none'}.")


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
    for title, count in counts.items():
        if count:
            say(f"{title}: {count}")


def _cell(value: object) -> object:
    return ("no", "yes")[value] if isinstance(value, bool) else round(value, 3) if isinstance(value, float) else value


def _print_any_history(experiment_id: int) -> None:
    from pgdyno.views.history import history_of

    with Store(paths.home()) as store:
        document = history_of(store, store.experiments.find(experiment_id))
    if document and document["summary"]["completed"]:
        print_history(document)


def _print_outcome(outcome: Json) -> None:
    from pgdyno.importing.readers.kinds import CONF, COUNTS, SERVER_LOG

    say(
        f"Read as {', '.join(outcome['kinds'])}. "
        f"Imported {outcome['imported']}; {outcome['already_stored']} stored already."
    )
    for each in outcome["experiments"]:
        say(f"Experiment {each['id']}, {each['name']}")
        if {SERVER_LOG, COUNTS, CONF} & set(outcome["kinds"]):
            _print_any_history(each["id"])
        for other in outcome["comparable"][-1:]:
            say(f"Experiment {other['id']} has the same workload. Try: pgdyno compare {other['id']} {each['id']}")
    if outcome["probes"]:
        from pgdyno.cli.probing import print_probes

        print_probes(outcome["probes"])
