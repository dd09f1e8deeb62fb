"""Commands that rename, annotate and delete experiments."""

from typing import Annotated

import typer

from pgdyno.cli.commands import Name, Text, command, experiment_names, flag, lab
from pgdyno.cli.output import complain, moment, print_table, say, show
from pgdyno.errors import BadInput
from pgdyno.housekeeping.deleting import Deletion
from pgdyno.model.words import size

Yes = Annotated[bool, flag("Do not ask first.", "--yes", "-y")]
DryRun = Annotated[bool, flag("Say what would go, and delete nothing.", "--dry-run")]


@command()
def rename(name: Name, new: Annotated[str, typer.Argument(help="Its new name.")]) -> None:
    """Give an experiment another name."""
    renamed = lab().rename(name, new)
    lines = [f"Experiment {renamed['id']} is now {renamed['name']}."]
    if len(alike := [each["id"] for each in lab().experiments() if each["name"] == renamed["name"]]) > 1:
        lines.append(f"Others have that name too. It stands for the newest, which is experiment {alike[0]}.")
    show(renamed, lambda _: say(*lines))


@command()
def note(
    name: Name, text: Annotated[Text, typer.Argument(help="It replaces the note, and '' removes it.")] = None
) -> None:
    """Write a note on an experiment, or without a text show it."""
    show(lab().describe(name, note=text), lambda each: say(each["note"] or f"Experiment {each['id']} has no note."))


@command()
def delete(
    names: Annotated[
        list[str], typer.Argument(metavar="NAME...", help="Ids, or names.", autocompletion=experiment_names)
    ],
    yes: Yes = False,
    dry_run: DryRun = False,
) -> None:
    """Delete experiments with their trials and bundles: all of them, or none."""
    planned = lab().delete(*names, dry_run=True)
    if not (yes or dry_run):
        _ask(planned)
    show(lab().delete(*(each["id"] for each in planned["experiments"]), dry_run=dry_run), _print)


@command()
def prune(
    older_than: Annotated[Text, flag("Those older than this, such as 90d.", metavar="AGE")] = None,
    max_size: Annotated[Text, flag("The oldest, until the rest take no more, such as 10GB.", metavar="SIZE")] = None,
    yes: Yes = False,
    dry_run: DryRun = False,
) -> None:
    """Delete old experiments. Those that run, and those that an applied change cites, stay."""
    planned = lab().prune(older_than, max_size, dry_run=True)
    if planned["experiments"] and not (yes or dry_run):
        _ask(planned)
    show(lab().prune(older_than, max_size, dry_run, [each["id"] for each in planned["experiments"]]), _print)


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
        rows = [[e["id"], e["name"], moment(e["created"]), e["trials"], size(e["bytes"])] for e in done["experiments"]]
        print_table(["id", "name", "created", "trials", "size"], rows)
    for each in done["spared"]:
        say(f"{each['name']} (#{each['id']}) stays, since {each['reason']}.")
    say(done["summary"])
    for warning in done["warnings"]:
        complain(f"Warning: {warning}")
