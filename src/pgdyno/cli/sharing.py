"""Commands for a lab that a team shares."""

import time
from pathlib import Path
from typing import Annotated

import typer

from pgdyno.cli.commands import Inventory, app, command, flag, lab
from pgdyno.cli.output import moment, print_table, say, show
from pgdyno.execution.queue import Queue
from pgdyno.model.words import duration, plural

group = typer.Typer(
    help="Give people tokens of their own for the dashboard.", no_args_is_help=True, rich_markup_mode=None
)
app.add_typer(group, name="token")
Person = Annotated[str, typer.Argument(metavar="NAME", help="The person's.")]
File = Annotated[Path, typer.Argument(metavar="FILE")]


@command()
def queue(inventory: Inventory = None) -> None:
    """Say what each host is doing and for whom, what waits, and when that should start."""
    show(lab().queue(inventory), _print_queue)


def _print_queue(found: Queue) -> None:
    rows: list[list[object]] = []
    for each in found["hosts"]:
        if now := each["running"]:
            rows.append(
                [
                    each["host"],
                    f"{now['name']} (#{now['id']})",
                    now["owner"],
                    now["activity"],
                    f"since {moment(now['starts'])}",
                ]
            )
        elif not each["waiting"]:
            rows.append([each["host"], None, None, "idle", None])
        for later in each["waiting"]:
            starts = f"in about {duration(max(0, later['starts'] - time.time()))}"
            rows.append([each["host"], f"{later['name']} (#{later['id']})", later["owner"], "waiting", starts])
    print_table(["host", "experiment", "owner", "doing", "when"], rows)


@command(group=group)
def add(name: Person, role: Annotated[str, flag("viewer, runner or operator.")]) -> None:
    """Make a token, and print it as the last line. It is never shown again."""
    made = lab().add_token(name, role)
    show(made, lambda _: say(f"The token of {made['name']}, with the role {made['role']}:", made["token"]))


@command(group=group, name="list")
def list_tokens() -> None:
    """List who has a token."""
    found = lab().tokens()
    rows = [[each["name"], each["role"], moment(each["created"])] for each in found["tokens"]]
    show(
        found,
        lambda _: print_table(["name", "role", "created"], rows) if rows else say("Nobody has a token of their own."),
    )


@command(group=group)
def remove(name: Person) -> None:
    """Remove a token. It stops working at once, in browsers too."""
    show(lab().remove_token(name), lambda _: say(f"The token of {name} no longer works."))


@command(has_json=False)
def notify() -> None:
    """Send a test message to the home's notification URLs."""
    lab().notify()
    say("It was sent.")


@command()
def backup(file: File) -> None:
    """Write the whole home to one file, also while it is in use."""
    show(
        done := lab().backup(file),
        lambda _: say(f"{done['file']} has {plural(done['experiments'], 'experiment')}. Only you can read it."),
    )


@command()
def restore(file: File) -> None:
    """Fill an empty home from a backup."""
    show(
        done := lab().restore(file),
        lambda _: say(f"Restored {plural(done['experiments'], 'experiment')} to {lab().home}."),
    )
