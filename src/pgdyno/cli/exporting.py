"""The command that writes a configuration out."""

from typing import Annotated

import typer

from pgdyno import paths
from pgdyno.cli.goal_options import AcceptRisk, Baseline, Limit, MinGain, Objective, Pooled, Stock, Where, goal_keys
from pgdyno.cli.output import Name, complain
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
    changes_only: Annotated[bool, typer.Option("--changes-only", help="Only what the advice changes.")] = False,
) -> None:
    """Write the advised configuration to standard output; without a `change` verdict, the baseline."""
    with Store(paths.home()) as store:
        experiment = store.experiments.find(name)
        keys = goal_keys(experiment, objective, limit, min_gain_pct, accept_risk, stock, baseline, where, pooled)
        text, advice = exports.export(store, experiment, form.lower(), keys, changes_only)
    if advice and advice.verdict != "change":
        complain(f"{'There is nothing to change' if changes_only else 'This is the baseline'}. {advice.summary}")
    typer.echo(text.encode(), nl=False)
