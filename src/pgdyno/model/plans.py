"""A plan is all that the playbooks need to run a matrix."""

from typing import NotRequired, TypedDict

from pgdyno.model.factors import Factors
from pgdyno.model.setups import Setup
from pgdyno_agent.formats.spec import DatasetSpec, Demand, EngineSpec, ExperimentSpec, InputSpec, TrialSpec


class SearchPlan(TypedDict):
    """`names` are searched at pgdyno's levels, `own` at the user's, and `pinned` not at all.

    `kinds` are searched first, on the host. With `follows_waits`, `names` are only those that the baseline's waits may
    point to.
    """

    budget: int
    time_s: int | None
    names: list[str]
    own: dict[str, list[str]]
    pinned: list[str]
    notes: list[str]
    repeats: int
    seed: int
    expected_trials: int
    paired: NotRequired[bool]
    kinds: NotRequired[list[str]]
    index_budget: NotRequired[float | None]
    follows_waits: NotRequired[bool]


class Commit(TypedDict):
    commit: str
    subject: str


class BisectPlan(TypedDict):
    """From the good commit to the bad one, along first parents."""

    commits: list[Commit]
    seed: int


class Plan(TypedDict):
    """`kind` names its strategy. `needs` are kinds of work to install packages for.

    A tool can name further `packages`, and one of the `roles`. With a `budget_s`
    the repeats are automatic, and `trials` has only the first ones.
    """

    format: int
    name: str
    kind: str
    experiment: ExperimentSpec
    expected_s: float
    needs: list[str]
    packages: NotRequired[dict[str, str]]
    roles: NotRequired[list[str]]
    engines: list[EngineSpec]
    inputs: NotRequired[list[InputSpec]]
    datasets: list[DatasetSpec]
    demands: list[Demand]
    trials: list[TrialSpec]
    budget_s: NotRequired[int]
    tuning: NotRequired[SearchPlan]
    hosts: NotRequired[list[str]]
    at_first: NotRequired[tuple[int, int]]  # How many engines and data sets it began with. The rest come on demand.
    bisect: NotRequired[BisectPlan]


class StatedStorage(TypedDict):
    stand_in: str | None


class ImportedSpec(TypedDict, total=False):
    """Stands in for the spec of a run that the lab did not plan."""

    factors: Factors
    workload: Factors
    storage: StatedStorage
    setup: Setup
    host: str | None
    host_kind: str | None
    stage: str
    expected_s: float
    source: str
    repeat: int
    block: int
    combination: int
