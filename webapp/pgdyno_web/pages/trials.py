"""One trial, and several overlaid."""

from typing import Annotated

from flask import render_template, request
from flask.typing import ResponseReturnValue
from pydantic import Field

from pgdyno.errors import BadInput
from pgdyno.inputs.validation import Schema, given
from pgdyno.model.factors import describe_factors
from pgdyno.model.metrics import headline_metrics
from pgdyno.model.records import Experiment, Json
from pgdyno.store.cache import remembered
from pgdyno.store.store import Store
from pgdyno.views import cached, comparing, observations, overlay, overview
from pgdyno.views.comparing import Comparison
from pgdyno.views.overlay import OverlaidTrial
from pgdyno.workloads.registry import METRICS
from pgdyno_web import arguments
from pgdyno_web.context import find, store
from pgdyno_web.pages.routes import blueprint

MOST_EXPERIMENTS_LISTED = 100
LONGEST_LABEL = 120


class Trials(Schema):
    trial: list[Annotated[int, Field(ge=1, lt=10**18)]] = []


@blueprint.get("/trials/<id:trial_id>")
def trial(trial_id: int) -> str:
    examined = overlay.examine(store(), trial_id)
    number = examined["baseline_trial"]
    baseline = number and number != trial_id and store().trials.get(number)
    headlines = headline_metrics(examined["experiment"]["objective"], examined["metrics"])
    return render_template("trial.html", trial=examined, baseline=baseline, headlines=headlines)


def _drawn(trials: list[OverlaidTrial]) -> list[Json]:
    """A trial's label says only what tells it from the others."""
    several = len({trial["experiment"]["id"] for trial in trials}) > 1
    drawn = []
    for trial in trials:
        own = {k: v for k, v in trial["factors"].items() if any(other["factors"].get(k) != v for other in trials)}
        words = [
            trial["experiment"]["name"][: LONGEST_LABEL // 2] if several else "",
            " · ".join(map(str, own.values())),
        ]
        if "variant" not in own:
            words[1] = describe_factors(own)
        label = ", ".join(filter(None, words))[:LONGEST_LABEL]
        label = f"{label} (trial {trial['id']})" if label else f"trial {trial['id']}"
        drawn.append({key: trial[key] for key in ("id", "checkpoints", "percentiles", "has_series")} | {"label": label})
    return drawn


@remembered
def _verdict(opened: Store, second: Experiment, first: Experiment, first_revision: int, goal_keys: Json) -> Comparison:
    return comparing.compare(opened, first, second, goal_keys)


def _objectives(named: list[Experiment]) -> list[str]:
    """The metrics that all have. The first is the newest one's objective if it can be, in whatever order they come."""
    measured = [overview.overview_of(store(), each).metrics for each in named]
    own = [each.goal.objective for each in sorted(named, key=lambda each: -each.id)]
    return [name for name in dict.fromkeys([*own, *METRICS]) if named and all(name in each for each in measured)]


def _compared(names: list[str]) -> Json:
    named = [find(name) for name in names[: overlay.MOST_OVERLAID + 1]]
    conditions = [each.advice["condition"] for each in cached.findings_of(store(), named[0])] if named else []
    number = arguments.number("condition", 1, max(1, len(conditions)))
    shown: Json = dict(overlay.overlay(store(), given(Trials, arguments.sent(Trials)).trial, named, number))
    shown |= {"conditions": conditions, "condition": number}
    shown["metrics"] = [name for name in METRICS if any(name in each["metrics"] for each in shown["trials"])]
    shown["drawn"] = _drawn(shown["trials"])
    first, shown["objectives"] = next(iter(named), None), _objectives(named)
    keys = {"objective": next(iter(shown["objectives"]), None)} | arguments.goal_keys()
    keys.pop("condition", None)
    shown["objective"] = keys["objective"]
    shown["verdicts"] = [
        _verdict(store(), other, first, store().catalogue.revision(first.id), keys)
        for other in named[1:]
        if first and other.id != first.id
    ]
    return shown


@blueprint.get("/compare")
def compare() -> ResponseReturnValue:
    recent = [
        (str(number), f"{name} (#{number})") for number, name in store().catalogue.newest(MOST_EXPERIMENTS_LISTED)
    ]
    # The list of experiments sends the newest first, and the oldest is the natural reference.
    picked = [name.strip() for name in request.args.getlist("experiment") if name.strip()][
        :: -1 if arguments.flag("reversed") else 1
    ]
    try:
        if len(picked) == 2 and (observed := observations.compared(store(), *picked)):
            return render_template("compare.html", recent=recent, picked=picked, observed=observed)
        return render_template("compare.html", recent=recent, picked=picked, **_compared(picked))
    except BadInput as error:
        return render_template("compare.html", recent=recent, picked=picked, problem=error), 400
