"""Commands that rename, annotate and delete experiments."""

import time
from typing import Annotated

import typer

from pgdyno import paths
from pgdyno.cli.output import AsJson, Name, complain, experiment_names, print_json, print_table, say
from pgdyno.errors import BadInput
from pgdyno.housekeeping import deleting
from pgdyno.housekeeping.deleting import Deletion, Pruning
from pgdyno.housekeeping.describing import describe
from pgdyno.inputs.validation import given
from pgdyno.model.words import size
from pgdyno.store.store import Store
from pgdyno.views import summaries

app = typer.Typer()
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would go, and delete nothing.")]


@app.command()
def rename(name: Name, new: Annotated[str, typer.Argument(help="Its new name.")], as_json: AsJson = False) -> None:
    """Give an experiment another name."""
    with Store(paths.home()) as store:
        renamed = describe(store, store.experiments.find(name), name=new)
        document, count = summaries.summary(store, renamed), len(store.experiments.named(renamed.name, 2))
        newest = store.experiments.find(renamed.name).id
    if as_json:
        print_json(document)
        return
    say(f"Experiment {renamed.id} is now {renamed.name}.")
    if count > 1:
        say(f"Others have that name too. It stands for the newest, which is experiment {newest}.")


@app.command()
def note(
    name: Name,
    text: Annotated[str | None, typer.Argument(help="It replaces the note, and '' removes it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write a note on an experiment, or without a text show it."""
    with Store(paths.home()) as store:
        document = summaries.summary(store, describe(store, store.experiments.find(name), note=text))
    if as_json:
        print_json(document)
    else:
        say(document["note"] or f"Experiment {document['id']} has no note.")


@app.command()
def delete(
    names: Annotated[
        list[str],
        typer.Argument(metavar="NAME...", help="Ids, or names for their newest.", autocompletion=experiment_names),
    ],
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Delete experiments with their trials and bundles: all of them, or none."""
    with Store(paths.home()) as store:
        found = list(map(store.experiments.find, names))
        if not (yes or dry_run):
            _ask(deleting.delete(store, found, dry_run=True))
        (print_json if as_json else _print)(deleting.delete(store, found, dry_run))


@app.command()
def prune(
    older_than: Annotated[str | None, typer.Option(metavar="AGE", help="Those older than this, such as 90d.")] = None,
    max_size: Annotated[
        str | None, typer.Option(metavar="SIZE", help="The oldest, until the rest take no more, such as 10GB.")
    ] = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Delete old experiments. Those that run, and those that an applied change cites, stay."""
    asked = given(Pruning, {"older_than": older_than, "max_size": max_size, "dry_run": dry_run})
    with Store(paths.home()) as store:
        if not (yes or dry_run):
            shown = deleting.prune(store, asked.model_copy(update={"dry_run": True}))
            asked = asked.model_copy(update={"only": [each["id"] for each in shown["experiments"]]})
            if asked.only:
                _ask(shown)
        (print_json if as_json else _print)(deleting.prune(store, asked))


def _ask(planned: Deletion) -> None:
    listed = [f"  {each['name']} (#{each['id']})" for each in planned["experiments"]]
    complain("\n".join([planned["summary"], *listed * (len(listed) > 1), *planned["warnings"]]))
    try:
        is_sure = typer.confirm("That cannot be taken back. Go on?", err=True)
    except typer.Abort:
        is_sure = False
    if not is_sure:
        raise BadInput("nothing was deleted. --yes deletes without asking")


def _print(done: Deletion) -> None:
    if len(done["experiments"]) > 1:
        rows = [
            [e["id"], e["name"], time.strftime("%Y-%m-%d", time.localtime(e["created"])), e["trials"], size(e["bytes"])]
            for e in done["experiments"]
        ]
        print_table(["id", "name", "created", "trials", "size"], rows)
    for each in done["spared"]:
        say(f"{each['name']} (#{each['id']}) stays, since {each['reason']}.")
    say(done["summary"])
    for warning in done["warnings"]:
        complain(f"Warning: {warning}")
