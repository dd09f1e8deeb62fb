"""The command that follows an experiment's name over time."""

import time
from typing import Annotated

import typer

from pgdyno import paths
from pgdyno.cli.goal_options import MinGain, Objective
from pgdyno.cli.output import AsJson, Name, print_json, print_table, say
from pgdyno.errors import PgdynoError
from pgdyno.store.store import Store
from pgdyno.workloads.registry import METRICS

app = typer.Typer()
MOST_ROWS, MOST_DIFFERENCES = 20, 12


@app.command()
def trend(
    name: Name,
    objective: Objective = None,
    min_gain_pct: MinGain = None,
    fail_on_regression: Annotated[
        bool, typer.Option("--fail-on-regression", help="Exit 1 on a new one, or if the last run failed.")
    ] = False,
    new_within: Annotated[int, typer.Option(min=1, metavar="N", help="A step is new for this many experiments.")] = 7,
    as_json: AsJson = False,
) -> None:
    """Follow every experiment of a name over time, and say where its results changed and what else did then."""
    from pgdyno.views import trends

    with Store(paths.home()) as store:
        document = trends.trend(store, name, {"objective": objective, "min_gain_pct": min_gain_pct}, new_within)
    if as_json:
        print_json(document)
    else:
        metric, points = METRICS[document["objective"]], sorted(document["points"], key=lambda each: each["experiment"])
        if len(points) > MOST_ROWS:
            say(f"The last {MOST_ROWS} results; --json has all.")
        rows = [
            [
                each["experiment"],
                time.strftime("%Y-%m-%d %H:%M", time.localtime(each["created"])),
                metric.format(each["value"]),
                ", ".join(filter(None, [document["lines"][each["line"]]["label"], "wild" * each["wild"]])),
            ]
            for each in points[-MOST_ROWS:]
        ]
        print_table(["experiment", "created", metric.name, ""], rows)
        for change in document["changes"]:
            also = "Around then, this changed:" if change["differences"] else "Nothing that was recorded changed then."
            say(f"\n{change['summary']} {also}")
            for each in change["differences"][:MOST_DIFFERENCES]:
                say(f"  {each['key']}: from {each['first']} to {each['second']}")
        say("\n".join(["", *document["notes"], document["summary"]]))
    if fail_on_regression and document["new_regression"]:
        raise PgdynoError("there is a new regression")
    if fail_on_regression and document["unmeasured"]:
        raise PgdynoError(f"experiment {document['unmeasured'][-1]} lacks a result, so a regression could not show")
