"""Commands that read, export and import results."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pgdyno import paths
from pgdyno.cli.output import AsJson, Name, complain, print_json, print_table, say
from pgdyno.errors import BadInput
from pgdyno.model.metrics import METRICS, headline_metrics
from pgdyno.model.records import Json, describe_factors, short_key
from pgdyno.store.store import Store
from pgdyno.usecases import export as exports
from pgdyno.usecases import importing, results

if TYPE_CHECKING:
    from pgdyno.analysis.advice import Advice

app = typer.Typer()
Objective = Annotated[str | None, typer.Option(metavar="METRIC", help="Default: the matrix's objective.")]


@app.command("list")
def list_experiments(as_json: AsJson = False) -> None:
    """List the experiments, newest first."""
    with Store(paths.home()) as store:
        listing = results.listing(store)
    if as_json:
        print_json(listing)
    elif not listing["experiments"]:
        say("There are no experiments yet. Try `pgdyno run demo`.")
    else:
        print_table(["id", "name", "state", "trials", "created", "stand-in"], map(_listed, listing["experiments"]))


def _listed(experiment: Json) -> list[object]:
    counts = ", ".join(f"{count} {state}" for state, count in experiment["trial_counts"].items())
    created = time.strftime("%Y-%m-%d %H:%M", time.localtime(experiment["created"]))
    return [
        experiment["id"],
        experiment["name"],
        experiment["state"],
        counts,
        created,
        "; ".join(experiment["stand_ins"]) or None,
    ]


@app.command()
def show(name: Name, as_json: AsJson = False) -> None:
    """Show an experiment's trials and their warnings."""
    with Store(paths.home()) as store:
        shown = results.show(store, store.experiments.find(name))
    if as_json:
        print_json(shown)
        return
    trials = shown["trials"]
    say(f"Experiment {shown['id']}, {shown['name']}: {shown['state']}. {shown['error'] or ''}".strip())
    for note in shown["notes"]:
        say(note)
    for stand_in in shown["stand_ins"]:
        say(f"Measured on a stand-in: {stand_in}.")
    names = headline_metrics(shown["objective"], {name for trial in trials for name in trial["metrics"]})
    print_table(
        ["trial", "host", "repeat", *map(short_key, trials[0]["factors"]), "state", *names],
        ([t["id"], t["host"], t["repeat"], *t["factors"].values(), t["state"], *_figures(t, names)] for t in trials),
    )
    remarks: dict[str, list[str]] = {}
    for trial in trials:
        failure = [f"failed: {trial['error']} (logs: {trial['bundle']})"] if trial["error"] else []
        crash = [_crash_text(trial["crash"])] if "crash" in trial else []
        for remark in (*failure, *crash, *trial["warnings"]):
            remarks.setdefault(remark, []).append(str(trial["id"]))
    for remark, ids in remarks.items():
        say(f"Trial {', '.join(ids)}: {remark}")


def _crash_text(crash: Json) -> str:
    consistent = {True: "was consistent", False: "was damaged", None: "could not be checked without amcheck"}
    return f"after the crash the data {consistent[crash['consistent']]}. {crash['proves']}"


def _figures(trial: Json, names: list[str]) -> list[str | None]:
    return [METRICS[name].format(trial["metrics"][name]) if name in trial["metrics"] else None for name in names]


@app.command()
def recommend(name: Name, objective: Objective = None, as_json: AsJson = False) -> None:
    """Compare each configuration with the baseline, and advise: change, keep or inconclusive."""
    with Store(paths.home()) as store:
        advice = results.advice_for(store, store.experiments.find(name), objective)
    if as_json:
        print_json({"recommendations": [results.advice_document(each) for each in advice]})
    else:
        print_advice(advice)


def print_advice(advice: list["Advice"]) -> None:
    for each in advice:
        say()
        if each.condition.given:
            say(f"Given {describe_factors(each.condition.given)}:")
        rows = []
        for row in each.rows:
            gain = "baseline" if row is each.rows[0] else None if row.gain_pct is None else f"{row.gain_pct:+.1f}%"
            interval = "{:+.1f}% to {:+.1f}%".format(*row.interval_pct) if row.interval_pct else None
            mean = None if row.mean is None else each.metric.format(row.mean)
            rows.append([*row.choices.values(), len(row.configuration.measured), mean, gain, interval])
        print_table([*map(short_key, each.rows[0].choices), "trials", each.metric.name, "gain", "95% interval"], rows)
        say(f"\n{each.summary}")
        for row in each.rows:
            if row.excluded:
                say(f"  Excluded {describe_factors(row.choices)}: {'; '.join(row.excluded)}.")
        for note in each.notes:
            say(f"  {note}")


@app.command()
def export(
    name: Name,
    form: Annotated[str, typer.Option("--format", help=" | ".join(exports.FORMATS))] = "conf",
    where: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Picks among conditions.")] = None,
    objective: Objective = None,
) -> None:
    """Write the advised configuration to standard output; without a `change` verdict, the baseline."""
    if form.lower() not in exports.FORMATS:
        raise BadInput(f"--format: {form!r} is not one of {', '.join(exports.FORMATS)}")
    with Store(paths.home()) as store:
        text, advice = exports.export(store, store.experiments.find(name), where or [], objective)
    if advice.verdict != "change":
        complain(f"This is the baseline. {advice.summary}")
    typer.echo(text.encode(), nl=False)


@app.command("import")
def import_results(
    sources: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Bundles, or folders that hold them.")],
    name: Annotated[str | None, typer.Option(help="A name for the experiment. Default: the matrix's.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Read the files, and store nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Take in bundles. Importing one twice stores it once."""
    if dry_run:
        outcome = importing.inspect(sources)
        lines = [
            f"{outcome['trials']} trials and {outcome['probes']} probes can be imported.",
            *outcome["warnings"],
        ]
    else:
        with Store(paths.home()) as store:
            outcome = importing.import_bundles(store, sources, name)
        lines = [f"Imported {outcome['imported']} bundles; {outcome['already_stored']} were stored already."]
        lines += [f"Experiment {each['id']}, {each['name']}" for each in outcome["experiments"]]
    if as_json:
        print_json(outcome)
    else:
        say("\n".join(lines))
