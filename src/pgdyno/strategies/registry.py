"""The strategies, by the kind of experiment. A matrix gets the first that it asks for."""

from pgdyno.matrix.matrix import Matrix
from pgdyno.model.plans import Plan
from pgdyno.model.records import Experiment
from pgdyno.store.store import Store
from pgdyno.strategies.bisect import Bisector
from pgdyno.strategies.remedies import Remedies
from pgdyno.strategies.repeats import AutoRepeats
from pgdyno.strategies.strategy import Strategy
from pgdyno.strategies.tune import Tuner

STRATEGIES: dict[str, type[Strategy]] = {
    "bisect": Bisector,
    "remedies": Remedies,
    "tune": Tuner,
    "auto": AutoRepeats,
    "grid": Strategy,
}


def plan(matrix: Matrix) -> Plan:
    kind = next(kind for kind, strategy in STRATEGIES.items() if strategy.is_asked(matrix))
    return STRATEGIES[kind].plan(matrix) | {"kind": kind}


def strategy_of(store: Store, experiment: Experiment) -> Strategy:
    """An import or an observation has nothing to come."""
    return STRATEGIES.get(experiment.kind, Strategy)(store, experiment)
