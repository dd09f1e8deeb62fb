"""Commands that compare results, and advise from them."""

from typing import TYPE_CHECKING, Annotated

import typer

from pgdyno import paths
from pgdyno.cli.output import AsJson, Name, complain, print_json, print_table, say
from pgdyno.errors import BadInput
from pgdyno.model.records import describe_factors, short_key
from pgdyno.store.store import Store
from pgdyno.usecases import export as exports
from pgdyno.usecases import results

if TYPE_CHECKING:
    from pgdyno.analysis.advice import Advice

app = typer.Typer()
Objective = Annotated[str | None, typer.Option(metavar="METRIC", help="Default: the matrix's objective.")]


@app.command()
def recommend(name: Name, objective: Objective = None, as_json: AsJson = False) -> None:
    """Compare each configuration with the baseline, and advise: change, keep or inconclusive."""
    with Store(paths.home()) as store:
        advice = results.advice_for(store, store.experiments.find(name), objective)
    if as_json:
        print_json({"recommendations": [results.advice_document(each) for each in advice]})
    else:
        print_advice(advice)


def print_advice(advice: list["Advice"]) -> None:
    for each in advice:
        say()
        if each.condition.given:
            say(f"Given {describe_factors(each.condition.given)}:")
        rows = []
        for row in each.rows:
            gain = "baseline" if row is each.rows[0] else None if row.gain_pct is None else f"{row.gain_pct:+.1f}%"
            interval = "{:+.1f}% to {:+.1f}%".format(*row.interval_pct) if row.interval_pct else None
            mean = None if row.mean is None else each.metric.format(row.mean)
            rows.append([*row.choices.values(), len(row.configuration.measured), mean, gain, interval])
        print_table([*map(short_key, each.rows[0].choices), "trials", each.metric.name, "gain", "95% interval"], rows)
        say(f"\n{each.summary}")
        for row in each.rows:
            if row.excluded:
                say(f"  Excluded {describe_factors(row.choices)}: {'; '.join(row.excluded)}.")
        for note in each.notes:
            say(f"  {note}")


@app.command()
def export(
    name: Name,
    form: Annotated[str, typer.Option("--format", help=" | ".join(exports.FORMATS))] = "conf",
    where: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Picks among conditions.")] = None,
    objective: Objective = None,
) -> None:
    """Write the advised configuration to standard output; without a `change` verdict, the baseline."""
    if form.lower() not in exports.FORMATS:
        raise BadInput(f"--format: {form!r} is not one of {', '.join(exports.FORMATS)}")
    with Store(paths.home()) as store:
        text, advice = exports.export(store, store.experiments.find(name), where or [], objective)
    if advice.verdict != "change":
        complain(f"This is the baseline. {advice.summary}")
    typer.echo(text.encode(), nl=False)
