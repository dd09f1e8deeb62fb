"""Commands that change running servers, list what was changed, and take it back."""

import os
import time
from pathlib import Path
from typing import Annotated

import typer

from pgdyno import paths
from pgdyno.cli.goal_options import AcceptRisk, Baseline, MinGain, Objective, Pooled, Stock, Where, goal_keys
from pgdyno.cli.output import AsJson, catch_interrupts, complain, print_json, say
from pgdyno.errors import BadInput, NotFound
from pgdyno.production import applying
from pgdyno.production.rollout import NamedServer, Rollout, Servers
from pgdyno.store.store import Store
from pgdyno_agent.formats.applied import Change, listed

app = typer.Typer()
Inventory = Annotated[Path, typer.Option("--inventory", "-i", help="An Ansible inventory of the servers.")]
Check = Annotated[bool, typer.Option("--check", help="Show the difference, and change nothing.")]
Hosts = Annotated[str | None, typer.Option("--limit", metavar="HOSTS", help="Only these of the inventory's hosts.")]
Checked = Annotated[
    str | None, typer.Option("--plan", help="What --check printed. If that plan no longer holds, nothing is changed.")
]
RESTART = "Restart a server if a setting needs that."


@app.command()
def apply(
    file: Annotated[
        Path, typer.Argument(metavar="NAME|FILE", help="An experiment, or its export in the format ansible.")
    ],
    inventory: Inventory,
    check: Check = False,
    limit: Hosts = None,
    restart: Annotated[bool, typer.Option(help=RESTART)] = False,
    plan: Checked = None,
    where: Where = None,
    objective: Objective = None,
    goal_limit: Annotated[
        list[str] | None, typer.Option(metavar="METRIC=VALUE", help="As `recommend --limit`.")
    ] = None,
    min_gain_pct: MinGain = None,
    accept_risk: AcceptRisk = None,
    stock: Stock = False,
    pooled: Pooled = False,
    baseline: Baseline = None,
    as_json: AsJson = False,
) -> None:
    """Install an experiment's advised changes, or an export, on running servers. One that fails is rolled back."""
    if "=" in (limit or ""):
        raise BadInput(f"--limit picks hosts here. For a limit on a metric, write --goal-limit {limit}")
    if os.path.exists(file) and not os.path.isdir(file):
        if any([where, objective, goal_limit, min_gain_pct is not None, accept_risk, stock, pooled, baseline]):
            raise BadInput(
                f"{file} is a file, whose settings are fixed. Give a goal to `pgdyno export`, or apply a NAME"
            )
        servers = Servers(
            paths.home(), inventory, limit, check, restart, plan, not as_json, should_stop=catch_interrupts()
        )
        _conclude(applying.apply_file(file, servers), as_json, is_shown=True)
        return
    with Store(paths.home()) as store:
        try:
            experiment = store.experiments.find(str(file))
        except NotFound as error:
            raise NotFound(f"cannot read {file}: there is no such file, and {error}") from None
        keys = goal_keys(experiment, objective, goal_limit, min_gain_pct, accept_risk, stock, baseline, where, pooled)
        servers = Servers(store.home, inventory, limit, check, restart, plan, False, complain, catch_interrupts())
        _conclude(applying.apply_advice(store, experiment, servers, keys), as_json)


@app.command()
def undo(
    inventory: Inventory,
    check: Check = False,
    limit: Hosts = None,
    restart: Annotated[bool, typer.Option("--restart", help=RESTART)] = False,
    plan: Checked = None,
    as_json: AsJson = False,
) -> None:
    """Take back the last change that pgdyno made. --restart first finishes an undo that waits for one."""
    servers = Servers(paths.home(), inventory, limit, check, restart, plan, False, complain, catch_interrupts())
    _conclude(applying.undo(servers), as_json)


@app.command()
def applied(inventory: Inventory, limit: Hosts = None, as_json: AsJson = False) -> None:
    """List what pgdyno has changed on each server, when, and on what evidence."""
    document = Servers(paths.home(), inventory, limit).report()
    for server in [] if as_json else document["servers"]:
        for change in reversed(server["changes"]):
            _print_change(server, change)
    _conclude(document, as_json)


def _moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def _print_change(server: NamedServer, change: Change) -> None:
    undone = f", undone {_moment(change['undone'])}" if change["undone"] else ""
    say(f"{server['host']}: change {change['id']}, applied {_moment(change['at'])}{undone}")
    for name, value in change["settings"].items():
        before = f" (was {was or repr('')})" if (was := change["before"].get(name)) is not None else ""
        say(f"  {listed({name: value}) or f'{name} removed'}{before}")
    for name, number in change["sysctls"].items():
        say(f"  {name} = {number}")
    for paragraph in change["evidence"]:
        say(f"    {paragraph}")
    say()


def _conclude(document: Rollout, as_json: bool, is_shown: bool = False) -> None:
    """The last line says how the servers are, also after an error."""
    if not as_json:
        for note in document["notes"]:
            say(note)
        for warning in document["warnings"]:
            say(f"Warning: {warning}")
        for server in document["servers"]:
            if server["diff"] and not is_shown:
                say(f"\nOn {server['host']}:\n{server['diff']}\n")
            for warning in server["warnings"]:
                say(f"{server['host']}: Warning: {warning}")
    if document["error"]:
        complain(f"pgdyno: {document['error']}")
    if as_json:
        print_json(document)
    else:
        if document["plan"] and any(server["runs_with"] != "same" for server in document["servers"]):
            say(f"To do exactly this or nothing, run it again with --plan {document['plan']} in place of --check.")
        for server in document["servers"] if len(document["servers"]) > 1 else ():
            say(f"{server['host']}: {server['summary']}")
        say(document["summary"])
    if document["error"]:
        raise typer.Exit(1)
