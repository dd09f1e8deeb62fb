"""The options with which advice can be asked for another goal than the matrix's."""

from typing import Annotated

import typer

from pgdyno.errors import BadInput
from pgdyno.model.records import Experiment, Json

Objective = Annotated[str | None, typer.Option(metavar="METRIC", help="Default: the matrix's objective.")]
Limit = Annotated[list[str] | None, typer.Option(metavar="METRIC=VALUE", help="Adds a limit, such as p99_ms=50.")]
MinGain = Annotated[float | None, typer.Option(help="The smallest difference that matters. Default: the matrix's.")]
AcceptRisk = Annotated[list[str] | None, typer.Option(metavar="RISK", help="Lets a configuration with it win.")]
Stock = Annotated[bool, typer.Option("--stock", help="Only what needs no patch.")]
Pooled = Annotated[
    bool, typer.Option("--all", help="Also draw on other experiments of that workload and kind of host.")
]
Baseline = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="Judges against that configuration. Default: the first.")
]
Where = Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Picks among conditions.")]


def goal_keys(
    experiment: Experiment,
    objective: str | None,
    limits: list[str] | None,
    min_gain_pct: float | None,
    risks: list[str] | None,
    stock: bool,
    baseline: list[str] | None = None,
    where: list[str] | None = None,
    pooled: bool = False,
) -> Json:
    """Limits and risks add to the matrix's."""
    bounds: Json = dict(experiment.goal.limits)
    for text in limits or []:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise BadInput(f"--limit: expected METRIC=VALUE, such as p99_ms=50, not {text!r}")
        side = {"<": "max", ">": "min"}.get(name[-1:])
        bounds[name.rstrip("<> ").lower()] = {side: value} if side else value
    return {
        "objective": objective,
        "limits": bounds,
        "min_gain_pct": min_gain_pct,
        "accept_risks": ",".join([*experiment.goal.accept_risks, *(risks or [])]),
        "stock_only": stock or None,
        "baseline": baseline,
        "where": where,
        "pooled": pooled,
    }
