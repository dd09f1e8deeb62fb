"""The command that says why configurations differ."""

import typer

from pgdyno import paths
from pgdyno.cli.goal_options import Baseline, Objective, Pooled, Where
from pgdyno.cli.output import AsJson, Name, print_json, say
from pgdyno.model.factors import describe_factors
from pgdyno.store.store import Store

app = typer.Typer()


@app.command()
def why(
    name: Name,
    objective: Objective = None,
    where: Where = None,
    baseline: Baseline = None,
    pooled: Pooled = False,
    as_json: AsJson = False,
) -> None:
    """Account for each difference from the baseline: the waits, statements, counters and functions that moved."""
    from pgdyno.explaining import explanations

    with Store(paths.home()) as store:
        document = explanations.why(
            store,
            store.experiments.find(name),
            {"objective": objective, "baseline": baseline, "where": where, "pooled": pooled},
        )
    if as_json:
        print_json(document)
        return
    for each in document["explanations"]:
        given = f"Given {describe_factors(each['condition'])}: " * bool(each["condition"])
        say(
            given + each["summary"].replace(f" {each['findings'][0]['summary']}", "")
            if each["findings"]
            else given + each["summary"]
        )
        for number, finding in enumerate(each["findings"], 1):
            say(f"  {number}. {finding['summary']}")
        for line in each["worst"]:
            say(f"  {line}")
        say()
    for note in document["notes"]:
        say(note)
