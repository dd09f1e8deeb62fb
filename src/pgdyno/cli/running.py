"""Commands that write, plan, run and stop experiments."""

import itertools
from pathlib import Path
from typing import Annotated

import typer

from pgdyno.cli.commands import Inventory, Name, Text, command, flag, lab
from pgdyno.cli.output import complain, print_json, print_table, say, show, wants_json
from pgdyno.cli.verdicts import print_next_step, print_recommendation
from pgdyno.cli.watching import raise_unless_done, watch
from pgdyno.errors import PgdynoError
from pgdyno.lab import Lab
from pgdyno.matrix.drafts import QUESTIONS
from pgdyno.model.factors import brief, short_key
from pgdyno.model.records import SEARCH, Json
from pgdyno.model.words import duration, plural
from pgdyno.settings.catalogue import KNOWN_NAMES
from pgdyno.views.bisections import Bisection
from pgdyno.views.outlook import PlanWithOutlook
from pgdyno.views.summaries import Summary

MatrixFile = Annotated[str, typer.Argument(metavar="MATRIX", help="A YAML file, or a shipped matrix such as demo.")]
Search = Annotated[bool | None, flag("Default: if the matrix has a tune section.", "--tune/--no-tune")]
MOST_TRIALS_LISTED = 200


def _setting_names(incomplete: str) -> list[str]:
    return sorted(name for name in KNOWN_NAMES if name.startswith(incomplete))


@command()
def draft(
    question: Annotated[str, typer.Argument(help=f"{', '.join(QUESTIONS)}.", autocompletion=lambda: list(QUESTIONS))],
    setting: Annotated[Text, typer.Option(help="The one to compare.", autocompletion=_setting_names)] = None,
    values: Annotated[Text, flag("Its values, with commas. The first is the baseline.")] = None,
    patch: Annotated[Text, flag("The patch to test against stock.", metavar="FILE")] = None,
    limit: Annotated[Text, flag("The p99 that capacity must keep. Default: 50ms.")] = None,
    space: Annotated[
        Text, flag("What to tune: indexes, statistics, plans, write, read, memory, planner or pooler, with commas.")
    ] = None,
    capture: Annotated[Text, flag("What `capture` wrote: data, traffic and settings.", metavar="DIRECTORY")] = None,
    dump: Annotated[Text, flag("Your own database.", metavar="FILE")] = None,
    globals: Annotated[Text, flag("Its roles, from `pg_dumpall -g`.", metavar="FILE")] = None,
    migration: Annotated[Text, flag("The schema change to check.", "--migration", "--schema", metavar="FILE")] = None,
    current: Annotated[Text, flag("The engine that you run now, for those two checks. Default: system.")] = None,
    script: Annotated[Text, flag("A built-in script or a file. Default: tpcb-like.")] = None,
    log: Annotated[Text, flag("A statement log, in place of a script.", metavar="FILE")] = None,
    files: Annotated[Text, flag("A directory of queries, in place of a script.", metavar="DIRECTORY")] = None,
    scale: Annotated[int | None, flag("pgbench's scale factor. Default: 10.")] = None,
    clients: Annotated[int | None, flag("Default: 8.")] = None,
    duration: Annotated[Text, flag("Of each trial. Default: 20s.")] = None,
    objective: Annotated[Text, flag("Default: tps.", metavar="METRIC")] = None,
    name: Annotated[Text, flag("The experiment's.")] = None,
    engine: Annotated[Text, flag("patched, stock or system. Default: a capture's, or else patched.")] = None,
    inventory: Inventory = None,
) -> None:
    """Write a matrix from a question."""
    show(lab().draft(**locals()), lambda drafted: say(drafted["matrix"].rstrip("\n")))


@command()
def settings(
    containing: Annotated[str, typer.Argument(metavar="[TEXT]", help="A part of the name.")] = "",
    engine: Annotated[str, flag("patched, stock or system.")] = "patched",
    inventory: Inventory = None,
) -> None:
    """List an engine's settings, with their units, ranges and defaults."""
    found = lab().settings(containing, engine, inventory)
    rows = [[each["name"], each["takes"], each["usually"]] for each in found["settings"]]
    show(
        found,
        lambda _: (
            print_table(["setting", "takes", "default"], rows) if rows else say("No setting has that in its name.")
        ),
    )


@command()
def plan(matrix: MatrixFile, inventory: Inventory = None, tune: Search = None) -> None:
    """Check a matrix, list its trials, and say how long they take and what gain they can detect. Changes nothing."""
    planned = lab().plan(matrix, inventory, tune=tune)
    for doubt in planned["outlook"]["doubts"]:
        complain(f"Warning: {doubt}")
    show(planned, _print_plan)


def _print_plan(planned: PlanWithOutlook) -> None:
    trials, length = planned["trials"], f"{duration(planned['expected_s'])} on one host"
    if bisection := planned.get("bisect"):
        say(
            f"{planned['name']}: a bisection of {len(bisection['commits']) - 1:,} commits, about {length}.",
            "Each step also takes a build.",
        )
        return
    if search := planned.get("tuning"):
        names = ["the settings that the baseline's waits point to"] if search.get("follows_waits") else search["names"]
        varied = ", ".join([*search.get("kinds", []), *search["own"], *names])
        say(*search["notes"], f"The search varies {varied}, as far as the host allows.")
        say(f"{planned['name']}: up to {search['expected_trials']:,} trials, about {length}.")
        return
    rows = [
        [int(t["key"]), t["repeat"], *itertools.starmap(brief, t["factors"].items())]
        for t in trials[:MOST_TRIALS_LISTED]
    ]
    print_table(["trial", "repeat", *map(short_key, trials[0]["factors"])], rows, len(trials))
    about = " to begin with, and up to" if "budget_s" in planned else ", about"
    say(f"\n{planned['name']}: {len(trials):,} trials{about} {length}.", *planned["outlook"]["notes"])
    if any(need.startswith("build") for need in planned["needs"]):
        say("An engine that is not cached yet takes a few minutes more to build.")


@command()
def run(matrix: MatrixFile, inventory: Inventory = None, tune: Search = None) -> None:
    """Run a matrix and print the advice. Ctrl-C cancels it; finished trials are kept."""
    _follow(lab(True).start(matrix, inventory, tune=tune))


@command()
def tune(
    matrix: MatrixFile,
    inventory: Inventory = None,
    trials: Annotated[int | None, flag("The search's budget. Default: tune.trials, or 30.")] = None,
    time: Annotated[Text, flag("A budget such as 8h, confirmation included.")] = None,
    conf: Annotated[Path | None, flag("A postgresql.conf to take as the baseline.")] = None,
) -> None:
    """Search for indexes, statistics and settings, then confirm the winner against the baseline and pgtune's rules."""
    _follow(lab(True).tune(matrix, inventory, trials, time, conf, wait=False))


@command()
def bisect(
    matrix: MatrixFile,
    good: Annotated[str, flag("A commit from before the change.", metavar="REF")],
    bad: Annotated[str, flag("A later one, from after it.", metavar="REF")],
    inventory: Inventory = None,
) -> None:
    """Find the commit of the matrix's git engine at which the objective changed."""
    _follow((own := lab(True)).describe(own.bisect(matrix, good, bad, inventory, wait=False)["id"]))


def _print_bisection(found: Bisection) -> None:
    rows = [
        [
            each["purpose"],
            each["commit"][:12],
            each["against"][:12],
            each["repeats"],
            each["in_words"],
            each["outcome"],
            each["subject"][:60],
        ]
        for each in found["steps"]
    ]
    print_table(["step", "commit", "against", "repeats", found["objective"], "outcome", "subject"], rows)
    say("", found["summary"])


@command()
def resume(name: Name, inventory: Inventory = None) -> None:
    """Finish an experiment that was stopped, or join one that is still running."""
    _follow(lab(True).resume(name, inventory, wait=False))


@command()
def extend(
    name: Name,
    repeats: Annotated[int | None, flag("How many. Default: as many as the advice asks for.")] = None,
    time: Annotated[Text, flag("As many as fit in this time, such as 20m.")] = None,
    inventory: Inventory = None,
) -> None:
    """Add repeats to an experiment, with fresh seeds, and print the advice from all of them."""
    cost = lab().plan_extension(name, repeats, time)
    complain(f"That is {plural(cost['trials'], 'more trial')}, and about {duration(cost['expected_s'])}.")
    _follow(lab(True).extend(name, repeats, time, inventory, wait=False))


def _follow(started: Summary) -> None:
    number, own = started["id"], Lab()
    complain(f"Experiment {number}, {started['name']}. Logs and bundles: {own.home / 'experiments' / str(number)}")
    ended = watch(own, number)
    if ended["kind"] == "bisect":
        show(own.bisection(number), _print_bisection)
    elif wants_json.get():
        print_json({**ended, **own.recommend(number)})
    elif ended["state"] == "done":
        print_recommendation((advice := own.recommend(number)) | {"notes": []})
        print_next_step(ended, advice)
    complain(*ended["notes"])
    raise_unless_done(ended)
    # A search is meant to find configurations that do not work.
    if failed := sum(trial["state"] == "failed" and trial["stage"] != SEARCH for trial in ended["trials"]):
        raise PgdynoError(f"{failed} of the trials failed; `pgdyno show {number}` says why")


@command()
def cancel(
    name: Name,
    discard: Annotated[bool, flag("Drop the trials that are left, so that it is done.", "--discard")] = False,
) -> None:
    """Stop an experiment and clean up its hosts. It can be resumed."""
    before = lab().progress(name)["state"]
    show(
        lab().cancel(name, discard),
        lambda e: say(f"Experiment {e['id']} is {'already' if e['state'] == before else 'now'} {e['state']}."),
    )


@command()
def clean(
    inventory: Inventory = None,
    everything: Annotated[
        bool, flag("Also other people's experiments, and the data that the hosts keep.", "--all")
    ] = False,
) -> None:
    """Stop your experiments on the hosts, and undo whatever a killed run left there."""
    show(lab().clean(inventory, everything), _print_cleaned)


def _print_cleaned(outcome: Json) -> None:
    say(*(f"Cancelled {name}; it can be resumed." for name in outcome["cancelled"]))
    for host, cleaned in outcome["hosts"].items():
        say(f"{host}: {'undid ' + ', '.join(cleaned['undone']) if cleaned['undone'] else 'nothing to undo'}")
        if cleaned["busy"]:
            say(f"{host}: somebody else's job is running there; --all would stop it")
