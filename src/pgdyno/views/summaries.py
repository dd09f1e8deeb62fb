"""An experiment and its trials, as `list` and `show` give them."""

from typing import NotRequired, TypedDict, cast

from pgdyno.errors import BadInput, PgdynoError
from pgdyno.execution.experiments import current
from pgdyno.inputs import yaml_text
from pgdyno.inputs.validation import lower_keys
from pgdyno.model.factors import Factors
from pgdyno.model.records import Experiment, ExperimentState, Named, Trial, TrialState
from pgdyno.model.setups import EngineBrief
from pgdyno.model.statements import statements_of
from pgdyno.store.store import Store
from pgdyno.views.history import HistoryDocument, history_of
from pgdyno_agent.formats.bundle import Crash, DatabaseFacts, PoolerFacts, StandbyFacts, VolumeFacts
from pgdyno_agent.formats.spec import MachineSpec


class Summary(Named):
    """`created` is in seconds since the epoch, and `trial_counts` is by state. `note` is the user's own."""

    state: ExperimentState
    created: float
    kind: str
    owner: str | None
    error: str | None
    error_code: str | None
    notes: list[str]
    note: str | None
    objective: str
    trial_counts: dict[str, int]
    stand_ins: list[str]


class TrialOutcome(TypedDict):
    """A metric that was not measured is absent. A trial of the stage `search` is no evidence."""

    id: int
    host: str | None
    host_kind: str | None
    stage: str
    repeat: int
    state: TrialState
    error: str | None
    factors: Factors
    stand_in: str | None
    metrics: dict[str, float]
    scripts: dict[str, dict[str, float]]
    bundle: str | None
    warnings: list[str]
    warning_codes: list[str]
    storage: NotRequired[dict[str, VolumeFacts]]
    device_use: NotRequired[dict[str, dict[str, int]]]
    crash: NotRequired[Crash]
    database: NotRequired[DatabaseFacts]
    statements: NotRequired[dict[str, str]]


class TrialDocument(TrialOutcome, total=False):
    engine: EngineBrief
    driver: str
    machine: MachineSpec
    standby: StandbyFacts
    pooler: PoolerFacts


class HistoryPart(TypedDict, total=False):
    history: HistoryDocument


class Method(TypedDict):
    """How the finished trials were run."""

    lab_settings: dict[str, str]
    paired: bool


class ExperimentDocument(Summary, Method, HistoryPart):
    trials: list[TrialDocument]


def summary(store: Store, experiment: Experiment) -> Summary:
    now = current(store, experiment)
    return {
        "id": now.id,
        "name": now.name,
        "state": now.state,
        "created": now.created,
        "kind": now.kind,
        "owner": now.owner,
        "error": now.error,
        "error_code": now.error and (BadInput if now.bad_input else PgdynoError).code,
        "notes": now.notes,
        "note": now.note,
        "objective": now.goal.objective,
        "trial_counts": store.trials.counts(now.id),
        "stand_ins": store.trials.stand_ins(now.id),
    }


def description(store: Store, experiment: Experiment) -> str:
    matrix = store.experiments.matrix(experiment.id)
    return str(lower_keys(yaml_text.parse(matrix), "matrix").get("description", "")) if matrix else ""


def show(store: Store, experiment: Experiment) -> ExperimentDocument:
    trials = store.trials.of(experiment.id)
    documents = list(map(trial_document, trials))
    return cast(
        ExperimentDocument,
        {**summary(store, experiment), **method_of(trials), "trials": documents, **history_part(store, experiment)},
    )


def method_of(trials: list[Trial]) -> Method:
    return {
        "lab_settings": next((trial.setup["lab_settings"] for trial in trials if "lab_settings" in trial.setup), {}),
        "paired": any(trial.setup.get("timing") == "turns" for trial in trials),
    }


def history_part(store: Store, experiment: Experiment) -> HistoryPart:
    """An imported server log's checkpoints and unmeasured advice. Empty for any other experiment."""
    history = None if experiment.is_the_labs else history_of(store, experiment)
    return {"history": history} if history else {}


def trial_document(trial: Trial) -> TrialDocument:
    document: TrialDocument = {
        "id": trial.id,
        "host": trial.host,
        "host_kind": trial.host_kind,
        "stage": trial.stage,
        "repeat": trial.repeat,
        "state": trial.state,
        "error": trial.error,
        "factors": trial.factors,
        "stand_in": trial.stand_in,
        "metrics": {name: value for name, value in trial.metrics.items() if "." not in name},
        "scripts": {each.name: each.figures for each in statements_of(trial).values()},
        "bundle": trial.bundle,
        "warnings": [warning.message for warning in trial.warnings],
        "warning_codes": [warning.code for warning in trial.warnings],
    }
    known = (
        "engine",
        "driver",
        "storage",
        "device_use",
        "crash",
        "database",
        "statements",
        "machine",
        "standby",
        "pooler",
    )
    return cast(
        TrialDocument, {**document, **{key: part for key, part in trial.setup.items() if key in known and part}}
    )
