"""Stored results, as the documents that --json and the API give."""

from pgdyno.execution.experiments import current
from pgdyno.inputs import yaml_text
from pgdyno.inputs.validation import lower_keys
from pgdyno.model.records import Experiment, Json, Trial
from pgdyno.store.store import Store


def summary(store: Store, experiment: Experiment) -> Json:
    experiment = current(store, experiment)
    return {
        **{key: getattr(experiment, key) for key in ("id", "name", "state", "created", "error", "notes")},
        "objective": experiment.goal.objective,
        "trial_counts": store.trials.counts(experiment.id),
        "stand_ins": store.trials.stand_ins(experiment.id),
    }


def description(store: Store, experiment: Experiment) -> str:
    matrix = store.experiments.matrix(experiment.id)
    return str(lower_keys(yaml_text.parse(matrix), "matrix").get("description", "")) if matrix else ""


def listing(store: Store) -> Json:
    return {"experiments": [summary(store, experiment) for experiment in store.experiments.newest_first()]}


def show(store: Store, experiment: Experiment) -> Json:
    return {
        **summary(store, experiment),
        "trials": [trial_document(t) for t in store.trials.of(experiment.id)],
    }


def history_part(store: Store, experiment: Experiment) -> Json:
    """An imported server log's checkpoints and unmeasured advice. Empty for any other experiment."""
    if experiment.inventory:
        return {}
    from pgdyno.views.history import history_of  # Slow to import.

    return {"history": history} if (history := history_of(store, experiment)) else {}


def trial_document(trial: Trial) -> Json:
    keys = ("id", "host", "host_kind", "stage", "repeat", "state", "error", "factors", "stand_in", "metrics", "bundle")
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
