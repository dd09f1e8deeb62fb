"""How a tuning run's search is going, and what its confirmation showed."""

import dataclasses

from pgdyno.model.metrics import METRICS
from pgdyno.model.records import Experiment, Json, Trial
from pgdyno.model.states import SEARCH
from pgdyno.store.store import Store


def tried(store: Store, baseline: Trial, trial: Trial) -> dict[str, str]:
    """The settings in which a trial of the search differs from the baseline's."""
    usual, own = (store.trials.spec(each.id)["settings"] for each in (baseline, trial))
    return {name: value for name, value in own.items() if value != usual.get(name)}


def progress(store: Store, experiment: Experiment) -> Json | None:
    """None for an experiment that is no tuning run. Only `confirmed` is evidence of a gain."""
    if not (search := store.experiments.tuning(experiment.id)):
        return None
    from pgdyno.tuning import scores

    trials = [trial for trial in store.trials.of(experiment.id) if trial.state != "superseded"]
    searched = sorted((trial for trial in trials if trial.stage == SEARCH), key=lambda trial: trial.combination)
    goal = experiment.goal
    better = max if METRICS[goal.objective].higher_is_better else min
    rows, best = [], None
    for number, trial in enumerate(searched, 1):
        value, (score, reasons) = trial.metrics.get(goal.objective), scores.score(trial, searched[0], goal)
        if value is not None and score is not None and not reasons:
            best = value if best is None else better(best, value)
        row = {"id": trial.id, "number": number, "state": "dropped" if scores.was_dropped(trial) else trial.state}
        rows.append(
            row | {"settings": tried(store, searched[0], trial), "value": value, "best": best, "reasons": reasons}
        )
    return {
        "objective": goal.objective,
        "budget": {"trials": search["budget"], "time_s": search["time_s"]},
        "stage": "search" if len(searched) == len(trials) else "confirmation",
        "trials": rows,
        "confirmed": _confirmed(store, experiment),
    }


def _confirmed(store: Store, experiment: Experiment) -> list[Json]:
    """The winner against each rival, from the confirmation's trials alone."""
    from pgdyno.advice.verdicts import advise
    from pgdyno.model.conditions import conditions_of

    found = []
    for condition in conditions_of(store.trials.of(experiment.id)):
        named = {each.choices["variant"]: each for each in condition.configurations}
        for rival in ("baseline", "pgtune") if "tuned" in named else ():
            order = [named[rival], *(each for each in named.values() if each is not named[rival])]
            rows = advise(dataclasses.replace(condition, configurations=order), experiment.goal).rows
            own = next(row for row in rows if row.configuration is named["tuned"])
            found.append(
                {"against": rival, "mean": own.mean, "rival_mean": rows[0].mean}
                | {"gain_pct": own.gain_pct, "interval_pct": own.interval_pct}
                | {"reasons": own.excluded, "rival_reasons": rows[0].excluded}
            )
    return found
