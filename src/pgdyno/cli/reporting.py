"""The command that writes a report."""

from pathlib import Path
from typing import Annotated

import typer

from pgdyno import paths
from pgdyno.cli.goal_options import AcceptRisk, Baseline, Limit, MinGain, Objective, Pooled, Stock, Where, goal_keys
from pgdyno.cli.output import AsJson, print_json, say
from pgdyno.matrix import goal
from pgdyno.store.store import Store

app = typer.Typer()


@app.command()
def report(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="An experiment, or several for one report.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder, or an .html or .md file. Default: NAME-report/")
    ] = None,
    notes: Annotated[Path | None, typer.Option(help="YAML with a question, findings and published figures.")] = None,
    as_json: AsJson = False,
    baseline: Baseline = None,
    objective: Objective = None,
    limit: Limit = None,
    min_gain_pct: MinGain = None,
    accept_risk: AcceptRisk = None,
    stock: Stock = False,
    where: Where = None,
    pooled: Pooled = False,
) -> None:
    """Write a standalone HTML report, the same as Markdown with images, and the trials as CSV."""
    from pgdyno.reports import reporting
    from pgdyno.reports.notes import Notes, read_notes

    with Store(paths.home()) as store:
        experiments = [
            goal.asked_of(
                found, goal_keys(found, objective, limit, min_gain_pct, accept_risk, stock, baseline, where, pooled)
            )
            for found in map(store.experiments.find, dict.fromkeys(names))
        ]
        place = output or Path(f"{reporting.file_stem(experiments[0].name)}-report")
        files = reporting.write_report(store, experiments, place, read_notes(notes) if notes else Notes())
    if as_json:
        print_json({"files": list(map(str, files))})
    else:
        say("\n".join(map(str, files)))
