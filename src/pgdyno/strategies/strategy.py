"""What every strategy does. On its own it is the grid, all of whose trials are known from the start."""

from dataclasses import dataclass, field

from pgdyno.matrix.matrix import Matrix
from pgdyno.matrix.plan import make_plan
from pgdyno.model.plans import Plan
from pgdyno.model.records import Experiment
from pgdyno.store.store import Store
from pgdyno_agent.formats.spec import DatasetSpec, EngineSpec, TrialSpec


@dataclass(frozen=True)
class Batch:
    """A host is provided with these further `engines` and `datasets` when it comes to a trial that names one."""

    trials: list[TrialSpec]
    notes: list[str] = field(default_factory=list)
    engines: list[EngineSpec] = field(default_factory=list)
    datasets: list[DatasetSpec] = field(default_factory=list)


class Strategy:
    """It keeps no state and writes nothing, so an experiment can resume, and no lock is held while it thinks."""

    is_open_ended = False
    expects_failures = False  # Otherwise the experiment stops once its first trials have all failed alike.
    takes_unlike_hosts = True

    def __init__(self, store: Store, experiment: Experiment) -> None:
        self.store, self.experiment, self.id = store, experiment, experiment.id

    @staticmethod
    def is_asked(matrix: Matrix) -> bool:
        return True

    @staticmethod
    def plan(matrix: Matrix) -> Plan:
        return make_plan(matrix)

    def next_batch(self, host_kind: str) -> Batch | None:
        """It is asked whenever a repeat has ended, or a host has nothing to do."""
        return None

    def still_to_come(self) -> list[float]:
        """The expected seconds of each trial that it is sure to queue later."""
        return []

    def seconds_allowed(self) -> float | None:
        """The hosts' time that is left, if it runs to a budget."""
        return None
