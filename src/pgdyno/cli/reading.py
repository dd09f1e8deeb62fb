"""Commands that list and show results."""

import statistics
from typing import Annotated

from pgdyno.cli.commands import Name, command, flag, lab
from pgdyno.cli.histories import print_history
from pgdyno.cli.output import moment, print_json, print_table, say, show, wants_json
from pgdyno.errors import BadInput
from pgdyno.model.factors import describe_factors, short_key
from pgdyno.model.metrics import headline_metrics
from pgdyno.model.records import SEARCH
from pgdyno.model.words import describe_database
from pgdyno.views.summaries import ExperimentDocument, Summary, TrialDocument
from pgdyno.workloads.registry import METRICS
from pgdyno_agent.formats.bundle import Crash

SCRIPT_COLUMNS = ("tps", "mean_ms", "p50_ms", "p99_ms", "max_ms", "failed")


@command(name="list")
def list_experiments(
    search: Annotated[str, flag("Such as a name, #4, jit=off or a verdict.", metavar="WORDS")] = "",
) -> None:
    """List the experiments, newest first."""
    found = lab().experiments(search)
    if wants_json.get():
        print_json({"experiments": found})
    elif found:
        print_table(["id", "name", "state", "trials", "created", "emulated disk"], map(_listed, found))
    else:
        say("No experiment matches." if search else "There are no experiments yet. Try `pgdyno run demo`.")


def _listed(each: Summary) -> list[object]:
    counts = ", ".join(f"{count} {state}" for state, count in each["trial_counts"].items())
    return [
        each["id"],
        each["name"],
        each["state"],
        counts,
        moment(each["created"]),
        "; ".join(each["stand_ins"]) or None,
    ]


@command()
def history(
    name: Name, matrix: Annotated[bool, flag("Write the matrix that would test the advice.", "--matrix")] = False
) -> None:
    """Show an observation, or an imported server log's checkpoints, with advice that has not been measured."""
    document = lab().history(name)
    if matrix and not document["matrix"]:
        raise BadInput(f"there is no change to test. {document['advice']['summary']}")
    show(document, (lambda _: say(str(document["matrix"]).rstrip("\n"))) if matrix else print_history)


@command(name="show")
def show_experiment(name: Name) -> None:
    """Show an experiment's trials and their warnings."""
    show(lab().show(name), _print_experiment)


def _print_experiment(shown: ExperimentDocument) -> None:
    trials = shown["trials"]
    if shown["note"]:
        say(f"Note: {shown['note']}\n")
    say(f"Experiment {shown['id']}, {shown['name']}: {shown['state']}. {shown['error'] or ''}".strip())
    say(*shown["notes"])
    for stand_in in shown["stand_ins"]:
        say(f"Not measured on a real disk: {stand_in}.")
    if shown["paired"]:
        say("The trials of each repeat took turns under load.")
    if shown["lab_settings"]:
        say(f"The lab's own settings, which are in force and never advised: {describe_factors(shown['lab_settings'])}.")
    for own in [trial["database"] for trial in trials if "database" in trial][:1]:
        say(f"The data: {describe_database(own)}.")
    if trials:
        _print_trials(trials, shown["objective"])
        _print_scripts(trials)
    if "history" in shown:
        print_history(shown["history"])


def _print_trials(trials: list[TrialDocument], objective: str) -> None:
    factors = list({key: None for trial in trials for key in trial["factors"]})
    names = headline_metrics(objective, {name for trial in trials for name in trial["metrics"]})
    print_table(
        ["trial", "host", "repeat", *map(short_key, factors), "state", *names],
        (
            [t["id"], t["host"], t["repeat"], *map(t["factors"].get, factors), t["state"], *_figures(t, names)]
            for t in trials
        ),
    )
    remarks: dict[str, list[str]] = {}
    for trial in trials:
        logs = f" (logs: {trial['bundle']})" if trial["bundle"] else ""
        failure = [f"failed: {trial['error']}{logs}"] if trial["error"] else []
        crash = [_crash_text(trial["crash"])] if "crash" in trial else []
        for remark in (*failure, *crash, *trial["warnings"]):
            remarks.setdefault(remark, []).append(str(trial["id"]))
    for remark, ids in remarks.items():
        say(f"Trial {', '.join(ids)}: {remark}")


def _print_scripts(trials: list[TrialDocument]) -> None:
    """Each configuration's median over its trials, since a row for each trial would run to pages."""
    runs: dict[tuple[str, str], list[dict[str, float]]] = {}
    for trial in (trial for trial in trials if trial["stage"] != SEARCH):
        for name, figures in trial["scripts"].items():
            runs.setdefault((name, describe_factors(trial["factors"])), []).append(figures)
    if not runs:
        return

    def median(own: list[dict[str, float]], metric: str) -> str | None:
        values = [each[metric] for each in own if metric in each]
        return METRICS[metric].format(statistics.median(values)) if values else None

    say("\nEach script's figures, as the median of a configuration's trials:")
    metrics = [name for name in SCRIPT_COLUMNS if any(name in each for own in runs.values() for each in own)]
    rows = [
        [name, label or None, *(median(own, each) for each in metrics)] for (name, label), own in sorted(runs.items())
    ]
    print_table(["script", "configuration", *metrics], rows)
    for name, text in sorted({name: text for t in trials for name, text in t.get("statements", {}).items()}.items()):
        say(f"{name}: {text}")


def _crash_text(crash: Crash) -> str:
    consistent = {True: "was consistent", False: "was damaged", None: "could not be checked without amcheck"}
    return f"after the crash the data {consistent[crash['consistent']]}. {crash['proves']}"


def _figures(trial: TrialDocument, names: list[str]) -> list[str | None]:
    return [METRICS[name].format(trial["metrics"][name]) if name in trial["metrics"] else None for name in names]
