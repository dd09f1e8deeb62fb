"""How a tuning run's search is going, and what its confirmation showed."""

import dataclasses
from typing import Literal, TypedDict

from pgdyno.advice.remarks import stated
from pgdyno.advice.verdicts import advise
from pgdyno.model.conditions import conditions_of
from pgdyno.model.records import SEARCH, Experiment, StatedGain, Trial, TrialState
from pgdyno.store.store import Store
from pgdyno.tuning import found, scores, space
from pgdyno.workloads.registry import METRICS
from pgdyno_agent.formats.bundle import FoundChange


class SearchTrial(TypedDict):
    """`best` is the best value so far of the trials that may win. `reasons` say why this one may not."""

    id: int
    number: int
    state: TrialState | Literal["dropped"]
    settings: dict[str, str]
    value: float | None
    best: float | None
    reasons: list[str]


class Confirmed(StatedGain):
    against: str
    mean: float | None
    rival_mean: float | None
    typical: float | None
    rival_typical: float | None
    reasons: list[str]
    rival_reasons: list[str]


class Budget(TypedDict):
    trials: int
    time_s: int | None


class DescribedChange(FoundChange):
    title: str
    evidence: str


class Tuning(TypedDict):
    """Only `confirmed` is evidence of a gain. `changes` are the indexes, statistics and plans that the search found."""

    objective: str
    budget: Budget
    stage: Literal["search", "confirmation"]
    trials: list[SearchTrial]
    confirmed: list[Confirmed]
    changes: list[DescribedChange]
    unused_indexes: dict[str, int]
    remarks: list[str]


def tried(store: Store, baseline: Trial, trial: Trial) -> dict[str, str]:
    """The settings in which a trial of the search differs from the baseline's."""
    usual, own = (space.point_of(store.trials.spec(each.id)) for each in (baseline, trial))
    return {name: value for name, value in own.items() if value != usual.get(name)}


def progress(store: Store, experiment: Experiment) -> Tuning | None:
    """None for an experiment that is no tuning run."""
    if not (search := store.experiments.tuning(experiment.id)):
        return None
    trials = [trial for trial in store.trials.of(experiment.id) if trial.state != "superseded"]
    searched = sorted((trial for trial in trials if trial.stage == SEARCH), key=lambda trial: trial.combination)
    goal = experiment.goal
    better = max if METRICS[goal.objective].higher_is_better else min
    rows: list[SearchTrial] = []
    best = None
    for number, trial in enumerate(searched, 1):
        value, (score, reasons) = trial.metrics.get(goal.objective), scores.score(trial, searched[0], goal)
        if value is not None and score is not None and not reasons:
            best = value if best is None else better(best, value)
        rows.append(
            {
                "id": trial.id,
                "number": number,
                "state": "dropped" if scores.was_dropped(trial) else trial.state,
                "settings": tried(store, searched[0], trial),
                "value": value,
                "best": best,
                "reasons": reasons,
            }
        )
    answer = found.found_in(store, searched)
    return {
        "changes": [
            {**each, "title": found.title_of(each), "evidence": found.evidence_for(each)}
            for each in (answer["changes"] if answer else [])
        ],
        "unused_indexes": answer["unused_indexes"] if answer else {},
        "remarks": found.remarks_on(answer) if answer else [],
        "objective": goal.objective,
        "budget": {"trials": search["budget"], "time_s": search["time_s"]},
        "stage": "search" if len(searched) == len(trials) else "confirmation",
        "trials": rows,
        "confirmed": _confirmed(store, experiment),
    }


def _confirmed(store: Store, experiment: Experiment) -> list[Confirmed]:
    """The winner against each rival, from the confirmation's trials alone."""
    gains: list[Confirmed] = []
    for condition in conditions_of(store.trials.of(experiment.id)):
        named = {str(each.choices["variant"]): each for each in condition.configurations}
        for rival in [name for name in named if name != "tuned"] if "tuned" in named else ():
            order = [named[rival], *(each for each in named.values() if each is not named[rival])]
            rows = advise(dataclasses.replace(condition, configurations=order), experiment.goal).rows
            own = next((row for row in rows if row.configuration.number == named["tuned"].number), None)
            if own is None:
                continue
            gains.append(
                {
                    "against": rival,
                    "mean": own.mean,
                    "rival_mean": rows[0].mean,
                    "typical": own.typical,
                    "rival_typical": rows[0].typical,
                    **stated(own.effect, METRICS[experiment.goal.objective]),
                    "reasons": own.excluded,
                    "rival_reasons": rows[0].excluded,
                }
            )
    return gains
