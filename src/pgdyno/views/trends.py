"""Every experiment of one name over time, and where its results changed."""

import itertools
import math
from dataclasses import dataclass
from datetime import date
from typing import TypedDict

from pgdyno.advice import remarks
from pgdyno.advice.effects import Scale
from pgdyno.advice.steps import LEAST_NIGHTS, Step, levels_of
from pgdyno.errors import BadInput
from pgdyno.matrix import goal
from pgdyno.model.conditions import conditions_of
from pgdyno.model.factors import Factors, choices_in, describe_factors
from pgdyno.model.metrics import Metric
from pgdyno.model.records import ACTIVE_STATES, Experiment, Json, StatedGain
from pgdyno.model.setups import Details, Setup
from pgdyno.model.words import plural
from pgdyno.results.differences import Difference, are_alike, differences
from pgdyno.store.cache import remembered
from pgdyno.store.store import Store
from pgdyno.workloads.registry import METRICS

USUALLY_NEW = 7
MOST_EXPERIMENTS = 2000
# A step's place is known only to a night or two.
NEARBY = 2


class Line(TypedDict):
    """One configuration under one condition. `label` has what tells it from the other lines."""

    label: str
    condition: Factors
    choices: Factors


class Point(TypedDict):
    """The average of an experiment's trials. `line` is a place in `lines`. A `wild` one counts in no `level`."""

    experiment: int
    created: float
    line: int
    value: float
    level: float | None
    trials: int
    wild: bool


class Change(StatedGain):
    """`experiment` is the first after it. One that `is_new` lies among the newest experiments, and still holds."""

    experiment: int
    created: float
    line: int
    condition: Factors
    choices: Factors
    before: float
    after: float
    is_regression: bool
    is_new: bool
    differences: list[Difference]
    bisect: dict[str, str] | None  # The `good` and the `bad` commit, if the engine's changed then.
    summary: str


class Trend(TypedDict):
    """`unmeasured` has the newest experiments, as far back as each has a configuration without a result."""

    name: str
    objective: str
    lines: list[Line]
    points: list[Point]
    changes: list[Change]
    new_regression: bool
    unmeasured: list[int]
    notes: list[str]
    summary: str


@dataclass(frozen=True)
class _Night:
    experiment: Experiment
    condition: Factors
    choices: Factors
    value: float
    trials: list[int]


@remembered
def _nights(store: Store, experiment: Experiment, metric: str) -> list[_Night]:
    found = []
    for condition in conditions_of(store.trials.of(experiment.id)):
        place = {"host": condition.host_kind, "disk": condition.stand_in, "paired": condition.identity[2] and "true"}
        given = condition.workload | {key: str(value) for key, value in place.items() if value}
        # A sheet may have a column that is the same in all its rows. If that changes one night, the line goes on.
        configurations = condition.configurations
        shared = set.intersection(*(set(each.choices.items()) for each in configurations))
        for each in configurations:
            choices = {key: value for key, value in each.choices.items() if (key, value) not in shared}
            if values := each.values(metric):
                typical = Scale(True, None if min(values) > 0 else 1).typical(values)
                found.append(_Night(experiment, given, choices, typical, [trial.id for trial in each.measured]))
    return found


@remembered
def _lacks_a_result(store: Store, experiment: Experiment, metric: str) -> bool:
    compared = [
        each for condition in conditions_of(store.trials.of(experiment.id)) for each in condition.configurations
    ]
    return not (compared and all(each.values(metric) for each in compared))


def _still_holds(step: Step, last: Step, metric: Metric, least_pct: float) -> bool:
    """A loss holds until later steps have made it good."""
    worse = step.before - last.after if metric.higher_is_better else last.after - step.before
    return step is last or (step.effect.gain_pct < 0 and worse >= least_pct / 100 * step.before)


def trend(
    store: Store, name: str, goal_keys: Json | None = None, new_within: int = USUALLY_NEW, until: float = math.inf
) -> Trend:
    """An id stands for its experiment's name. The goal is the newest experiment's."""
    named = store.experiments.find(name).name
    experiments = store.experiments.named(named, MOST_EXPERIMENTS)
    wanted = goal.override(experiments[-1].goal, goal_keys)
    metric, ended = (
        METRICS[wanted.objective],
        [each for each in experiments if each.state not in ACTIVE_STATES and each.id <= until],
    )
    by_line: dict[object, list[_Night]] = {}
    for night in (night for each in ended for night in _nights(store, each, metric.name)):
        by_line.setdefault((frozenset(night.condition.items()), frozenset(night.choices.items())), []).append(night)
    if not by_line:
        raise BadInput(f"no finished experiment called {named} has measured {metric.name}")
    lines, points, changes, notes = _lines(list(by_line.values())), list[Point](), list[Change](), []
    for number, nights in enumerate(by_line.values()):
        found, which = levels_of([each.value for each in nights], metric.higher_is_better), lines[number]["label"]
        for place, night in enumerate(nights):
            passed = [step.after for step in found.steps if step.first <= place]
            level = passed[-1] if passed else next((step.before for step in found.steps), None)
            points.append(
                Point(
                    experiment=night.experiment.id,
                    created=night.experiment.created,
                    line=number,
                    value=night.value,
                    level=level,
                    trials=len(night.trials),
                    wild=place in found.wild,
                )
            )
        for step in found.steps:
            first, recent = nights[step.first], {each.id for each in ended[-new_within:]}
            also, what = (
                _what_changed(store, nights, step),
                f"From experiment {first.experiment.id} of "
                f"{date.fromtimestamp(first.experiment.created)} on{f', with {which}' * bool(which)}",
            )
            changes.append(
                {
                    **remarks.stated(step.effect, metric),
                    "experiment": first.experiment.id,
                    "created": first.experiment.created,
                    "line": number,
                    "condition": first.condition,
                    "choices": first.choices,
                    "before": step.before,
                    "after": step.after,
                    "is_regression": step.effect.verdict(wanted.min_gain_pct) == "regression",
                    "is_new": first.experiment.id in recent
                    and _still_holds(step, found.steps[-1], metric, wanted.min_gain_pct),
                    "differences": also,
                    "bisect": next(
                        (
                            {"good": str(d["first"]), "bad": str(d["second"])}
                            for d in also
                            if d["key"] == "engine.commit" and d["first"] and d["second"]
                        ),
                        None,
                    ),
                    "summary": f"{what}, {remarks.gain(step.effect, metric)}.",
                }
            )
        if len(nights) - 1 in found.wild:
            notes.append(
                f"The newest result{f' of {which}' * bool(which)} is far from the others. "
                "One more will tell a step from an outlier."
            )
    if short := sum(len(nights) < LEAST_NIGHTS for nights in by_line.values()):
        notes.append(
            f"A step shows only among {LEAST_NIGHTS} experiments of one condition and configuration, and {short} "
            f"of {len(lines)} have fewer."
        )
    changes.sort(key=lambda change: change["experiment"])
    new = [change for change in changes if change["is_regression"] and change["is_new"]]
    counted = f"{plural(len(ended), 'experiment')} called {named}"
    summary = f"There is no statistically significant step in {metric.title} over {counted}."
    if changes:
        opening = (
            "There is a new regression."
            if new
            else f"{metric.title.capitalize()} has {plural(len(changes), 'step')} over {counted}."
        )
        summary = f"{opening} {(new or changes)[-1]['summary']}"
    failed = [each.id for each in itertools.takewhile(lambda e: _lacks_a_result(store, e, metric.name), ended[::-1])]
    if failed:
        latest = f"The last {len(failed)} experiments lack" if len(failed) > 1 else "The last experiment lacks"
        summary = f"{latest} a result for {metric.title}, so a regression is not ruled out. {summary}"
    return {
        "name": named,
        "objective": metric.name,
        "lines": lines,
        "points": points,
        "changes": changes,
        "new_regression": bool(new),
        "unmeasured": failed[::-1],
        "notes": notes,
        "summary": summary,
    }


def _lines(groups: list[list[_Night]]) -> list[Line]:
    factors = [nights[0].condition | nights[0].choices for nights in groups]
    shared = set.intersection(*(set(each.items()) for each in factors))
    return [
        {
            "label": describe_factors({key: value for key, value in own.items() if (key, value) not in shared}),
            "condition": nights[0].condition,
            "choices": nights[0].choices,
        }
        for nights, own in zip(groups, factors, strict=True)
    ]


def _what_changed(store: Store, nights: list[_Night], step: Step) -> list[Difference]:
    """What differed at the step itself, and then what did a night or two before. What came after is no cause."""

    def facts(night: _Night) -> tuple[Setup, Details]:
        return store.trials.get(night.trials[0]).setup, store.trials.details(night.trials[0])

    around = nights[max(0, step.first - 1 - NEARBY)], nights[step.first]
    pairs = [(nights[step.first - 1], nights[step.first]), around]
    found: dict[str, Difference] = {}
    for each in itertools.chain.from_iterable(differences(facts(one), facts(other)) for one, other in pairs):
        found.setdefault(each["key"], each)
    before, after = (choices_in(store.trials.get(night.trials[0]).factors) for night in pairs[0])
    for key in (key for key in before | after if not are_alike(key, before.get(key), after.get(key))):
        found.setdefault(key, {"key": key, "first": before.get(key), "second": after.get(key)})
    return list(found.values())
