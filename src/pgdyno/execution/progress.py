"""How far an experiment has come."""

import time
from dataclasses import dataclass

from pgdyno.execution.experiments import current
from pgdyno.model.records import Experiment, Trial
from pgdyno.model.states import SEARCH
from pgdyno.store.store import Store


@dataclass(frozen=True)
class Progress:
    experiment: Experiment
    finished: int
    total: int
    running: list[tuple[Trial, str]]  # Each with its phase.
    seconds_left: float


def progress_of(store: Store, experiment: Experiment) -> Progress:
    experiment = current(store, experiment)
    counts = store.trials.counts(experiment.id)
    running = store.trials.running(experiment.id) if experiment.state == "running" and not experiment.phase else []
    spent = sum(min(time.time() - (trial.started or 0), trial.expected_s) for trial in running)
    total = sum(count for state, count in counts.items() if state != "superseded")
    unqueued = _still_to_be_queued(store, experiment, total)
    work_s = store.trials.expected_seconds(experiment.id) + sum(unqueued)
    return Progress(
        experiment,
        finished=counts.get("done", 0) + counts.get("failed", 0),
        total=total + len(unqueued),
        running=[(trial, _phase(store, trial)) for trial in running],
        seconds_left=max(0, work_s - spent) / max(1, len(running)),
    )


def _still_to_be_queued(store: Store, experiment: Experiment, queued: int) -> list[float]:
    """The expected seconds of each trial that a tuning run has yet to think of."""
    search = store.experiments.tuning(experiment.id) if experiment.state != "done" else None
    trials = store.trials.of(experiment.id) if search else []
    if not search or any(trial.stage != SEARCH for trial in trials):
        return []
    return [trials[0].expected_s] * int(search["expected_trials"] - queued)


def _phase(store: Store, trial: Trial) -> str:
    """Asking the host would disturb the load. It starts with this phase and keeps its schedule, so that tells."""
    if trial.phase != "measuring":
        return str(trial.phase)
    spec, elapsed = store.trials.spec(trial.id), time.time() - (trial.phase_since or 0)
    workload = spec["workload"]
    if elapsed < workload["warmup_s"]:
        return "warming up"
    if workload["duration_s"] and elapsed > workload["warmup_s"] + workload["duration_s"] + 1:
        return "crash test" if spec["crash"] else "reading the logs"
    return "measuring"
