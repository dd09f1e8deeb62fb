"""Commands that compare results, and advise from them."""

from typing import Annotated

import typer

from pgdyno import paths
from pgdyno.cli.goal_options import AcceptRisk, Baseline, Limit, MinGain, Objective, Pooled, Stock, Where, goal_keys
from pgdyno.cli.observations import print_before_and_after
from pgdyno.cli.output import AsJson, Name, print_json, say
from pgdyno.cli.verdicts import print_comparison, print_next_step, print_recommendation
from pgdyno.errors import BadInput, PgdynoError
from pgdyno.model.words import plural
from pgdyno.store.store import Store
from pgdyno.views import summaries

app = typer.Typer()


@app.command()
def recommend(
    name: Name,
    objective: Objective = None,
    limit: Limit = None,
    min_gain_pct: MinGain = None,
    accept_risk: AcceptRisk = None,
    stock: Stock = False,
    pooled: Pooled = False,
    where: Where = None,
    as_json: AsJson = False,
    baseline: Baseline = None,
) -> None:
    """Compare each configuration with the baseline, and advise: change, keep or inconclusive."""
    from pgdyno.views import recommendations

    with Store(paths.home()) as store:
        experiment = store.experiments.find(name)
        keys = goal_keys(experiment, objective, limit, min_gain_pct, accept_risk, stock, baseline, where, pooled)
        document = recommendations.recommend(store, experiment, keys)
        document = summaries.with_history(document, store, experiment)
    (print_json if as_json else print_recommendation)(document)
    if not (as_json or pooled):
        print_next_step(experiment, document)


@app.command()
def compare(
    first: Name,
    second: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A later experiment. Or two engines.")] = None,
    objective: Objective = None,
    min_gain_pct: MinGain = None,
    fail_on_regression: Annotated[
        bool, typer.Option("--fail-on-regression", help="Exit 1 on one, or if one could not show.")
    ] = False,
    as_json: AsJson = False,
    baseline: Baseline = None,
) -> None:
    """Give each configuration's effect on the baseline, or compare two experiments, engines or observations."""
    from pgdyno.views import comparing, observations

    keys = {"objective": objective, "min_gain_pct": min_gain_pct, "baseline": baseline}
    with Store(paths.home()) as store:
        if second and (observed := observations.compared(store, first, second)):
            if fail_on_regression:
                raise BadInput("--fail-on-regression needs a controlled test, and two observations are not one")
            (print_json if as_json else print_before_and_after)(observed)
            return
        if second is None:
            document = comparing.within(store, store.experiments.find(first), keys)
        else:
            document = comparing.compare_by_name(store, first, second, keys)
    (print_json if as_json else print_comparison)(document)
    if second or fail_on_regression:
        comparing.require_comparable(document)
    elif not (document["comparisons"] or as_json):
        say("No choice was varied, so there is nothing to compare. Name a second experiment.")
    if fail_on_regression and document["regression"]:
        raise PgdynoError("there is a regression")
    if fail_on_regression and document["unmeasured"]:
        raise PgdynoError(
            f"{plural(document['unmeasured'], 'comparison')} had a side with no result that counts, so a regression "
            "could not show"
        )
    if fail_on_regression and document["left_out"]:
        raise PgdynoError(f"{plural(len(document['left_out']), 'configuration')} had nothing to be compared with")
