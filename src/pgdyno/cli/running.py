"""Commands that plan, run and stop experiments."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pgdyno import paths
from pgdyno.cli.output import AsJson, Inventory, Name, catch_interrupts, complain, print_json, print_table, say
from pgdyno.cli.verdicts import print_next_step, print_recommendation
from pgdyno.cli.watching import watch
from pgdyno.errors import BadInput, PgdynoError
from pgdyno.execution import experiments
from pgdyno.model.factors import short_key
from pgdyno.model.records import Experiment
from pgdyno.model.states import SEARCH
from pgdyno.model.words import duration
from pgdyno.store.store import Store
from pgdyno.tuning import planning
from pgdyno.views import summaries
from pgdyno.views.outlook import outlook_of

if TYPE_CHECKING:
    from pgdyno.views.recommendations import Recommendations

app = typer.Typer()
MatrixFile = Annotated[str, typer.Argument(metavar="MATRIX", help="A YAML file, or a shipped matrix such as demo.")]
MOST_TRIALS_LISTED = 200


@app.command()
def plan(matrix: MatrixFile, as_json: AsJson = False, inventory: Inventory = None) -> None:
    """Check a matrix, list its trials, and say how long they take and what gain they can show. Changes nothing."""
    _, planned = experiments.read_matrix(matrix, planning.plan_either)
    outlook = outlook_of(paths.home(), planned, experiments.usable_inventory(inventory))
    for doubt in outlook["doubts"]:
        complain(f"Warning: {doubt}")
    if "tuning" in planned and not as_json:
        for note in planned["tuning"]["notes"]:
            say(note)
        search, count = planned["tuning"], planned["tuning"]["expected_trials"]
        length = duration(planned["expected_s"])
        say(f"The search varies {', '.join([*search['own'], *search['names']])}, as far as the host allows.")
        say(f"{planned['name']}: with `pgdyno tune`, up to {count:,} trials, about {length} on one host.")
        return
    if as_json:
        print_json({**planned, "outlook": outlook})
        return
    trials = planned["trials"]
    rows = [[int(t["key"]), t["repeat"], *t["factors"].values()] for t in trials[:MOST_TRIALS_LISTED]]
    print_table(["trial", "repeat", *map(short_key, trials[0]["factors"])], rows)
    if len(trials) > len(rows):
        say(f"... and {len(trials) - len(rows):,} more, which --json lists.")
    length = " to begin with, and up to" if "budget_s" in planned else ", about"
    say(f"\n{planned['name']}: {len(trials):,} trials{length} {duration(planned['expected_s'])} on one host.")
    for note in outlook["notes"]:
        say(note)
    if "build" in planned["needs"]:
        say("An engine that is not cached yet takes a few minutes more to build.")


@app.command()
def run(matrix: MatrixFile, inventory: Inventory = None, as_json: AsJson = False) -> None:
    """Run a matrix and print the advice. Ctrl-C cancels it; finished trials are kept."""
    content, planned = experiments.read_matrix(matrix)
    hosts = experiments.usable_inventory(inventory)
    with Store(paths.home()) as store:
        _follow(store, lambda: experiments.submit(store, content, planned, hosts), as_json)


@app.command()
def tune(
    matrix: MatrixFile,
    inventory: Inventory = None,
    trials: Annotated[int | None, typer.Option(help="The search's budget. Default: tune.trials, or 30.")] = None,
    time: Annotated[str | None, typer.Option(help="A budget such as 8h, confirmation included.")] = None,
    conf: Annotated[Path | None, typer.Option(help="A postgresql.conf to take as the baseline.")] = None,
    as_json: AsJson = False,
) -> None:
    """Search for better settings, then confirm the winner against the baseline and pgtune's rules."""
    overrides = {"trials": trials, "time": time, "conf": conf and str(conf.absolute())}
    content, planned = experiments.read_matrix(
        matrix, lambda text, folder: planning.plan_tuning(text, folder, overrides)
    )
    hosts = experiments.usable_inventory(inventory)
    for note in planned["tuning"]["notes"]:
        complain(note)
    complain(
        f"Up to {planned['tuning']['expected_trials']} trials, about {duration(planned['expected_s'])} on one host."
    )
    with Store(paths.home()) as store:
        _follow(store, lambda: experiments.submit(store, content, planned, hosts), as_json)


@app.command()
def resume(name: Name, inventory: Inventory = None, as_json: AsJson = False) -> None:
    """Finish an experiment that was stopped, or join one that is still running."""
    with Store(paths.home()) as store:
        _follow(store, lambda: experiments.resume(store, store.experiments.find(name), inventory), as_json)


@app.command()
def extend(
    name: Name,
    repeats: Annotated[int | None, typer.Option(help="How many. Default: as many as the advice asks for.")] = None,
    time: Annotated[str | None, typer.Option(help="As many as fit in this time, such as 20m.")] = None,
    inventory: Inventory = None,
    as_json: AsJson = False,
) -> None:
    """Add repeats to an experiment, with fresh seeds, and print the advice from all of them."""
    with Store(paths.home()) as store:
        _follow(
            store, lambda: experiments.extend(store, store.experiments.find(name), repeats, time, inventory), as_json
        )


def _follow(store: Store, begin: Callable[[], Experiment], as_json: bool) -> None:
    interrupted = catch_interrupts()
    experiment = begin()
    complain(f"Experiment {experiment.id}, {experiment.name}. Logs and bundles: {store.folder(experiment.id)}")
    watch(store, experiment, interrupted)
    if interrupted():
        complain("Cancelling, and cleaning up the hosts.")
        experiments.cancel(store, experiment)
    experiment = experiments.current(store, experiment)
    # A search is meant to find configurations that do not work.
    failed = [trial for trial in store.trials.of(experiment.id) if trial.state == "failed" and trial.stage != SEARCH]
    if as_json:
        print_json({**summaries.show(store, experiment), **_advice(store, experiment)})
    elif experiment.state == "done":
        advice = _advice(store, experiment)
        print_recommendation(advice | {"notes": []})
        print_next_step(experiment, advice)
    for note in experiment.notes:
        complain(note)
    if experiment.error:
        raise (BadInput if experiment.bad_input else PgdynoError)(experiment.error)
    if experiment.state != "done":
        store.require_room()  # The worker may have had no room to say so.
        raise PgdynoError(f"{experiment.state}; `pgdyno resume {experiment.id}` runs the trials that are left")
    if failed:
        raise PgdynoError(f"{len(failed)} of the trials failed; `pgdyno show {experiment.id}` says why")


def _advice(store: Store, experiment: Experiment) -> "Recommendations":
    from pgdyno.views import recommendations

    return recommendations.recommend(store, experiment)


@app.command()
def cancel(name: Name, as_json: AsJson = False) -> None:
    """Stop an experiment and clean up its hosts. It can be resumed."""
    with Store(paths.home()) as store:
        experiment = store.experiments.find(name)
        stopped = experiments.cancel(store, experiment)
        summary = summaries.summary(store, experiment)
    if as_json:
        print_json(summary)
    else:
        say(f"Experiment {experiment.id} is {'now' if stopped else 'already'} {summary['state']}.")


@app.command()
def clean(
    inventory: Inventory = None,
    everything: Annotated[bool, typer.Option("--all", help="Also stop and remove other people's experiments.")] = False,
    as_json: AsJson = False,
) -> None:
    """Stop your experiments on the hosts, and undo whatever a killed run left there."""
    with Store(paths.home()) as store:
        outcome = experiments.clean(store, inventory, everything)
    if as_json:
        print_json(outcome)
        return
    for name in outcome["cancelled"]:
        say(f"Cancelled {name}; it can be resumed.")
    for host, cleaned in outcome["hosts"].items():
        say(f"{host}: {'undid ' + ', '.join(cleaned['undone']) if cleaned['undone'] else 'nothing to undo'}")
        if cleaned["busy"]:
            say(f"{host}: somebody else's job is running there; --all would stop it")
