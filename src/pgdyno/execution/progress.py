"""How far an experiment has come."""

import time
from dataclasses import dataclass

from pgdyno.execution.experiments import current
from pgdyno.model.records import Experiment, Trial
from pgdyno.model.states import ACTIVE_STATES, COMPARE, SEARCH
from pgdyno.store.store import Store


@dataclass(frozen=True)
class Progress:
    experiment: Experiment
    finished: int
    total: int
    running: list[tuple[Trial, str]]  # Each with its phase.
    seconds_left: float
    may_end_early: bool = False  # With automatic repeats, `total` grows, and the time is what the budget has left.


def progress_of(store: Store, experiment: Experiment) -> Progress:
    experiment = current(store, experiment)
    counts = store.trials.counts(experiment.id)
    running = store.trials.running(experiment.id) if experiment.state == "running" and not experiment.phase else []
    on_host = {trial.host: [each for each in running if each.host == trial.host] for trial in running}
    spent = sum(min(time.time() - (own[0].started or 0), sum(t.expected_s for t in own)) for own in on_host.values())
    total = sum(count for state, count in counts.items() if state != "superseded")
    unqueued = _still_to_be_queued(store, experiment, total)
    work_s = store.trials.expected_seconds(experiment.id) + sum(unqueued)
    budget_s = store.experiments.budget_s(experiment.id) if experiment.state in ACTIVE_STATES else None
    if budget_s:
        unspent_s = budget_s * max(1, len(on_host)) - store.trials.spent_seconds(experiment.id, stage=COMPARE)
        work_s = max(work_s, unspent_s)
    return Progress(
        experiment,
        finished=counts.get("done", 0) + counts.get("failed", 0),
        total=total + len(unqueued),
        running=[(trial, _phase(store, trial, len(on_host[trial.host]))) for trial in running],
        seconds_left=max(0, work_s - spent) / max(1, len(on_host)),
        may_end_early=bool(budget_s),
    )


def _still_to_be_queued(store: Store, experiment: Experiment, queued: int) -> list[float]:
    """The expected seconds of each trial that a tuning run has yet to think of."""
    search = store.experiments.tuning(experiment.id) if experiment.state != "done" else None
    trials = store.trials.of(experiment.id) if search else []
    if not search or any(trial.stage != SEARCH for trial in trials):
        return []
    return [trials[0].expected_s] * int(search["expected_trials"] - queued)


def _phase(store: Store, trial: Trial, taking_turns: int) -> str:
    """Asking the host would disturb the load. It starts with this phase and keeps its schedule, so that tells."""
    if trial.phase != "measuring":
        return str(trial.phase)
    spec, elapsed = store.trials.spec(trial.id), (time.time() - (trial.phase_since or 0)) / taking_turns
    workload = spec["workload"]
    if "rate_limits" in workload:
        return "looking for the highest rate"
    if elapsed < workload["warmup_s"]:
        return "warming up"
    if workload["duration_s"] and elapsed > workload["warmup_s"] + workload["duration_s"] + 1:
        return "crash test" if spec["crash"] else "reading the logs"
    return "measuring in turns" if "turns" in spec else "measuring"
