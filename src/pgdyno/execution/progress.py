"""How far an experiment has come."""

import time
from typing import TypedDict

from pgdyno.execution.experiments import current
from pgdyno.model.factors import Factors
from pgdyno.model.records import ACTIVE_STATES, Experiment, ExperimentState, Trial
from pgdyno.store.cache import remembered
from pgdyno.store.store import Store
from pgdyno.strategies.registry import strategy_of
from pgdyno_agent.trial.life_cycle import load_of


class RunningTrial(TypedDict):
    id: int
    host: str | None
    factors: Factors
    phase: str


class ProgressDocument(TypedDict):
    """If it `may_end_early`, `total` grows, and the time is what the budget has left."""

    id: int
    state: ExperimentState
    phase: str | None
    phase_share: float | None
    error: str | None
    cancelling: bool
    finished: int
    total: int
    seconds_left: int
    may_end_early: bool
    running: list[RunningTrial]


def progress_of(store: Store, experiment: Experiment) -> ProgressDocument:
    now = current(store, experiment)
    counts, strategy, is_active = store.trials.counts(now.id), strategy_of(store, now), now.state in ACTIVE_STATES
    running = store.trials.running(now.id) if now.state == "running" and not now.phase else []
    on_host = {trial.host: [each for each in running if each.host == trial.host] for trial in running}
    spent = sum(min(time.time() - (own[0].started or 0), sum(t.expected_s for t in own)) for own in on_host.values())
    to_come, allowed_s = (
        [] if now.state == "done" else _still_to_come(store, now),
        is_active and strategy.seconds_allowed(),
    )
    work_s = 0 if now.state == "done" else max(store.trials.expected_seconds(now.id) + sum(to_come), allowed_s or 0)
    return {
        "id": now.id,
        "state": now.state,
        "phase": now.phase,
        "phase_share": now.phase_share,
        "error": now.error,
        "cancelling": bool(now.cancel_requested) and is_active,
        "finished": counts.get("done", 0) + counts.get("failed", 0),
        "total": sum(count for state, count in counts.items() if state != "superseded") + len(to_come),
        "seconds_left": round(max(0, work_s - spent) / max(1, len(on_host))),
        "may_end_early": bool(allowed_s),
        "running": [
            {"id": t.id, "host": t.host, "factors": t.factors, "phase": _phase(store, t, len(on_host[t.host]))}
            for t in running
        ],
    }


@remembered
def _still_to_come(store: Store, experiment: Experiment) -> list[float]:
    """It takes reading every trial. Watchers ask several times a second, which would disturb a load on this machine."""
    return strategy_of(store, experiment).still_to_come()


def _phase(store: Store, trial: Trial, sharing: int) -> str:
    """Asking the host would disturb the load. It starts with this phase and keeps its schedule, so that tells."""
    if trial.phase != "measuring":
        return str(trial.phase)
    spec, elapsed = store.trials.spec(trial.id), (time.time() - (trial.phase_since or 0)) / sharing
    workload, load = spec["workload"], load_of(spec)
    if load.lengths > 1:  # It has no schedule.
        return load.activity
    if elapsed < workload["warmup_s"]:
        return "warming up"
    if workload["duration_s"] and elapsed > workload["warmup_s"] + workload["duration_s"] + 1:
        return "crash test" if spec["crash"] else "reading the logs"
    return load.activity
