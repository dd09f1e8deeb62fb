"""How far an experiment has come, for those who follow it."""

from typing import TypedDict

from pgdyno.execution.experiments import current
from pgdyno.execution.progress import progress_of
from pgdyno.model.factors import Factors
from pgdyno.model.records import Experiment
from pgdyno.model.states import ACTIVE_STATES, ExperimentState
from pgdyno.store.store import Store
from pgdyno.views.cache import remembered


class RunningTrial(TypedDict):
    id: int
    host: str | None
    factors: Factors
    phase: str


class ProgressDocument(TypedDict):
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


def progress_document(store: Store, experiment: Experiment) -> ProgressDocument:
    experiment = current(store, experiment)
    if experiment.state in ACTIVE_STATES:
        return _progress(store, experiment)
    return _progress_at_rest(store, experiment, experiment.state, experiment.error)


@remembered
def _progress_at_rest(store: Store, experiment: Experiment, *_: object) -> ProgressDocument:
    return _progress(store, experiment)


def _progress(store: Store, experiment: Experiment) -> ProgressDocument:
    now = progress_of(store, experiment)
    return {
        "id": now.experiment.id,
        "state": now.experiment.state,
        "phase": now.experiment.phase,
        "phase_share": now.experiment.phase_share,
        "error": now.experiment.error,
        "cancelling": bool(now.experiment.cancel_requested) and now.experiment.state in ACTIVE_STATES,
        "finished": now.finished,
        "total": now.total,
        "seconds_left": round(now.seconds_left),
        "may_end_early": now.may_end_early,
        "running": [{"id": t.id, "host": t.host, "factors": t.factors, "phase": phase} for t, phase in now.running],
    }
