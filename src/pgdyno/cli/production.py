"""Commands for servers that are not the lab's: observing them, configuring them, changing them and taking that back."""

import os
from pathlib import Path
from typing import Annotated

import typer

from pgdyno.cli.commands import HARDWARE, QUESTION, Hosts, Text, Texts, command, flag, lab
from pgdyno.cli.histories import print_history
from pgdyno.cli.output import complain, moment, print_json, say, show, wants_json
from pgdyno.cli.watching import raise_unless_done, watch
from pgdyno.configuring.configuration import as_text
from pgdyno.errors import BadInput, NotFound
from pgdyno.model.records import Json
from pgdyno.production.export import FORMATS, format_named
from pgdyno.production.rollout import Rollout
from pgdyno_agent.formats.applied import Change, listed

Servers = Annotated[Path, flag("An Ansible inventory of the servers.", "--inventory", "-i")]
Check = Annotated[bool, flag("Show the difference, and change nothing.", "--check")]
Checked = Annotated[Text, flag("What --check printed. If that plan no longer holds, nothing is changed.", "--plan")]
Restart = Annotated[bool, flag("Restart a server if a setting needs that.")]


@command(*HARDWARE)
def observe(
    keys: Json,
    dsn: Annotated[str, typer.Argument(metavar="DSN", help="Such as postgresql://monitor@db1/shop.")],
    period: Annotated[str, flag("From 1s to 7d. Ctrl-C ends it early.", "--for", metavar="TIME")] = "10m",
    name: Annotated[Text, flag("What to store it as. Default: after the database.")] = None,
) -> None:
    """Read a live server for a while, as a member of pg_monitor, and say what stands out. Nothing on it is changed."""
    number = (own := lab(True)).start_observing(dsn, period, name, **keys)["id"]
    server = own.history(number)["observation"]["server"]["address"]
    complain(f"Observing {server} for {period}. Ctrl-C ends it early, and keeps what it has.")
    raise_unless_done(ended := watch(own, number, "Taking the last reading."))
    show(ended["history"], print_history)


@command(*HARDWARE)
def configure(
    keys: Json,
    like: Annotated[Text, flag("An observation or an experiment to be like.", metavar="NAME")] = None,
    inventory: Annotated[Path | None, flag("Look at these hosts.", "--inventory", "-i")] = None,
    limit: Hosts = None,
    connections: Annotated[Text, flag("The most at once. Default: 100.", metavar="N")] = None,
    version: Annotated[Text, flag("PostgreSQL's, from 13. Default: 18.", metavar="N")] = None,
    workload: Annotated[Text, flag("oltp (the default), read, or an experiment's name.")] = None,
    patched: Annotated[bool, flag("The server runs the patched engine.", "--patched")] = False,
    has: Annotated[Texts, flag("The server's own, such as autovacuum_max_workers=8.", metavar="NAME=VALUE")] = None,
    format: Annotated[str, flag(" | ".join(FORMATS))] = "conf",
    matrix: Annotated[bool, flag("Write the matrix that would measure the rules.", "--matrix")] = False,
) -> None:
    """Write settings for a server, each marked as measured, scaled or a rule of thumb."""
    format_named(format := format.lower())
    keys |= {"like": like, "connections": connections, "version": version, "workload": workload}
    document = lab().configure(inventory, limit, patched=patched or None, has=",".join(has or []), **keys)
    if wants_json.get():
        return print_json(document)
    text = as_text(document, format)
    if matrix and not document["matrix"]:
        raise BadInput("every setting is measured already, so there is nothing to test")
    return typer.echo((str(document["matrix"]) if matrix else text).encode(), nl=False)


@command(*QUESTION, "goal_limit")
def apply(
    keys: Json,
    file: Annotated[Path, typer.Argument(metavar="NAME|FILE", help="An experiment, or its export as ansible.")],
    inventory: Servers,
    check: Check = False,
    limit: Hosts = None,
    restart: Restart = False,
    plan: Checked = None,
) -> None:
    """Install an experiment's advised changes, or an export, on running servers. One that fails is rolled back."""
    if "=" in (limit or ""):
        raise BadInput(f"--limit picks hosts here. For a limit on a metric, write --goal-limit {limit}")
    if os.path.exists(file) and not os.path.isdir(file):
        if keys:
            raise BadInput(
                f"{file} is a file, whose settings are fixed. Give a goal to `pgdyno export`, or apply a NAME"
            )
        return _conclude(lab(True).apply_file(file, inventory, check, restart, limit, plan))
    try:
        return _conclude(lab(True).apply(str(file), inventory, check, restart, limit, plan=plan, **keys))
    except NotFound as error:
        raise NotFound(f"cannot read {file}: there is no such file, and {error}") from None


@command()
def undo(
    inventory: Servers, check: Check = False, limit: Hosts = None, restart: Restart = False, plan: Checked = None
) -> None:
    """Take back the last change that pgdyno made. --restart first finishes an undo that waits for one."""
    _conclude(lab(True).undo(inventory, check, restart, limit, plan))


@command()
def applied(inventory: Servers, limit: Hosts = None) -> None:
    """List what pgdyno has changed on each server, when, and on what evidence."""
    document = lab().applied(inventory, limit)
    for server in [] if wants_json.get() else document["servers"]:
        for change in reversed(server["changes"]):
            _print_change(server["host"], change)
    _conclude(document)


def _print_change(host: str, change: Change) -> None:
    author, undo_author = (f" by {name}" if name else "" for name in (change.get("author"), change.get("undo_author")))
    undone = f", undone {moment(change['undone'])}{undo_author}" if change["undone"] else ""
    say(f"{host}: change {change['id']}, applied {moment(change['at'])}{author}{undone}")
    for name, value in change["settings"].items():
        before = f" (was {was or repr('')})" if (was := change["before"].get(name)) is not None else ""
        say(f"  {listed({name: value}) or f'{name} removed'}{before}")
    say(*(f"  {name} = {number}" for name, number in change["sysctls"].items()))
    say(*(f"    {paragraph}" for paragraph in change["evidence"]), "")


def _conclude(document: Rollout) -> None:
    """The last line says how the servers are, also after an error."""
    servers = document["servers"]
    if not wants_json.get():
        say(*document["notes"], *(f"Warning: {warning}" for warning in document["warnings"]))
        for server in servers:
            if server["diff"]:
                say(f"\nOn {server['host']}:\n{server['diff']}\n")
            say(*(f"{server['host']}: Warning: {warning}" for warning in server["warnings"]))
    if document["error"]:
        complain(f"pgdyno: {document['error']}")
    lines = [f"{server['host']}: {server['summary']}" for server in servers if len(servers) > 1]
    if document["plan"] and any(server["runs_with"] != "same" for server in servers):
        lines.insert(
            0, f"To do exactly this or nothing, run it again with --plan {document['plan']} in place of --check."
        )
    show(document, lambda _: say(*lines, document["summary"]))
    if document["error"]:
        raise typer.Exit(1)
