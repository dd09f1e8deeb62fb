"""What a person who launches an experiment chooses from, and what the launch would do."""

from typing import TypedDict

from pgdyno import paths
from pgdyno.errors import NotFound
from pgdyno.model.records import Experiment, Named
from pgdyno.store.store import Store
from pgdyno.views import cached
from pgdyno.views.outlook import Outlook, PlanWithOutlook

MOST_EARLIER_LISTED = 50


class PlanDocument(TypedDict):
    """`trials` is for each kind of host, and `expected_s` is on one host, without building.

    With a `budget_s` the repeats are automatic, and `trials` counts only the first ones.
    """

    name: str
    tune: bool
    trials: int
    combinations: int | None
    expected_s: float
    objective: str
    engines: list[str]
    needs: list[str]
    budget_s: int | None
    outlook: Outlook
    doubtful_line: int | None


class Matrices(TypedDict):
    shipped: list[str]
    earlier: list[Named]


def outline(planned: PlanWithOutlook) -> PlanDocument:
    trials, search = planned["trials"], planned.get("tuning")
    return {
        "name": planned["name"],
        "tune": bool(search),
        "trials": search["expected_trials"] if search else len(trials),
        "combinations": None if search else len({trial["combination"] for trial in trials}),
        "expected_s": planned["expected_s"],
        "objective": planned["experiment"]["goal"]["objective"],
        "engines": [engine["name"] for engine in planned["engines"]],
        "needs": planned["needs"],
        "budget_s": planned.get("budget_s"),
        "outlook": planned["outlook"],
        "doubtful_line": planned["outlook"]["doubtful_line"],
    }


def shipped_matrix(name: str) -> str:
    if name not in (shipped := paths.shipped_matrices()):
        raise NotFound(f"there is no shipped matrix {name!r}; there are {', '.join(shipped)}")
    return shipped[name].read_text(encoding="utf-8")


def earlier_matrix(store: Store, experiment: Experiment) -> str:
    """For an imported server log, the matrix that would test its advice."""
    if content := store.experiments.matrix(experiment.id):
        return content.decode("utf-8-sig", errors="replace")
    if (history := cached.history_of(store, experiment)) and history["matrix"]:
        return str(history["matrix"])
    raise NotFound(f"experiment {experiment.id} was imported, so it has no matrix")


def starting_points(store: Store) -> Matrices:
    return {"shipped": list(paths.shipped_matrices()), "earlier": store.catalogue.newest_matrices(MOST_EARLIER_LISTED)}
