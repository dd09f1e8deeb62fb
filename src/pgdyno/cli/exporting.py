"""Commands that write a configuration out, and install it."""

from pathlib import Path
from typing import Annotated

import typer

from pgdyno import paths
from pgdyno.cli.goal_options import AcceptRisk, Baseline, Limit, MinGain, Objective, Pooled, Stock, Where, goal_keys
from pgdyno.cli.output import Name, complain
from pgdyno.production import applying
from pgdyno.production import export as exports
from pgdyno.store.store import Store

app = typer.Typer()


@app.command()
def export(
    name: Name,
    form: Annotated[str, typer.Option("--format", help=" | ".join(exports.FORMATS))] = "conf",
    where: Where = None,
    objective: Objective = None,
    limit: Limit = None,
    min_gain_pct: MinGain = None,
    accept_risk: AcceptRisk = None,
    stock: Stock = False,
    pooled: Pooled = False,
    baseline: Baseline = None,
) -> None:
    """Write the advised configuration to standard output; without a `change` verdict, the baseline."""
    with Store(paths.home()) as store:
        experiment = store.experiments.find(name)
        keys = goal_keys(experiment, objective, limit, min_gain_pct, accept_risk, stock, baseline)
        text, advice = exports.export(store, experiment, form.lower(), where or [], keys, pooled=pooled)
    if advice and advice.verdict != "change":
        complain(f"This is the baseline. {advice.summary}")
    typer.echo(text.encode(), nl=False)


@app.command()
def apply(
    file: Annotated[Path, typer.Argument(help="From `pgdyno export --format ansible`.")],
    inventory: Annotated[Path, typer.Option("--inventory", "-i", help="The servers to change.")],
    check: Annotated[bool, typer.Option("--check", help="Show the difference, and change nothing.")] = False,
    limit: Annotated[str | None, typer.Option(metavar="HOSTS", help="Only these of the inventory's hosts.")] = None,
) -> None:
    """Install an export on running servers, restarting them if it needs that. One that fails is rolled back."""
    applying.apply(file, inventory, check, limit)
