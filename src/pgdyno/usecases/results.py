"""Stored results and advice, as the documents that --json and the API give."""

import dataclasses
from typing import TYPE_CHECKING

from pgdyno.matrix import goal
from pgdyno.model.records import Experiment, Json, Trial
from pgdyno.store.store import Store
from pgdyno.usecases.experiments import current

if TYPE_CHECKING:
    from pgdyno.analysis.advice import Advice


def summary(store: Store, experiment: Experiment) -> Json:
    experiment = current(store, experiment)
    return {
        **{key: getattr(experiment, key) for key in ("id", "name", "state", "created", "error", "notes")},
        "objective": experiment.goal.objective,
        "trial_counts": store.trials.counts(experiment.id),
        "stand_ins": store.trials.stand_ins(experiment.id),
    }


def listing(store: Store) -> Json:
    return {"experiments": [summary(store, experiment) for experiment in store.experiments.newest_first()]}


def show(store: Store, experiment: Experiment) -> Json:
    return {
        **summary(store, experiment),
        "trials": [trial_document(t) for t in store.trials.of(experiment.id)],
    }


def trial_document(trial: Trial) -> Json:
    keys = ("id", "host", "host_kind", "repeat", "state", "error", "factors", "stand_in", "metrics", "bundle")
    return {
        **{key: getattr(trial, key) for key in keys},
        "warnings": [warning.message for warning in trial.warnings],
        "warning_codes": [warning.code for warning in trial.warnings],
        **{
            key: trial.setup[key]
            for key in ("engine", "driver", "storage", "device_use", "crash")
            if trial.setup.get(key)
        },
    }


def trial_in_full(store: Store, trial_id: int) -> Json:
    """With its series, histogram, checkpoints, host, engine and every setting."""
    details = store.trials.details(trial_id)
    return trial_document(store.trials.get(trial_id)) | details


def advice_for(store: Store, experiment: Experiment, objective: str | None = None) -> list["Advice"]:
    # SciPy takes half a second to import, which commands that give no advice should not pay.
    from pgdyno.analysis.advice import advise
    from pgdyno.analysis.conditions import conditions_of

    wanted = experiment.goal
    if objective is not None:
        wanted = dataclasses.replace(wanted, objective=goal.resolve({"objective": objective}).objective)
    return [advise(condition, wanted) for condition in conditions_of(store.trials.of(experiment.id))]


def advice_document(advice: "Advice") -> Json:
    return {
        "condition": advice.condition.given,
        "stand_in": advice.condition.stand_in,
        "objective": advice.metric.name,
        "verdict": advice.verdict,
        "summary": advice.summary,
        "choices": advice.chosen.choices,
        "gain_pct": advice.chosen.gain_pct,
        "interval_pct": advice.chosen.interval_pct,
        "more_repeats": advice.more_repeats,
        "excluded": [
            {"choices": row.choices, "reason": "; ".join(row.excluded)} for row in advice.rows if row.excluded
        ],
        "notes": advice.notes,
        "comparison": [
            {
                "choices": row.choices,
                "values": row.configuration.values(advice.metric.name),
                "mean": row.mean,
                "gain_pct": row.gain_pct,
                "interval_pct": row.interval_pct,
            }
            for row in advice.rows
        ],
    }
