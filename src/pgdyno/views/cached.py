"""The trials and the advice that several pages draw on, each worked out once."""

import dataclasses
from dataclasses import dataclass

from pgdyno.advice import advising
from pgdyno.explaining import explanations
from pgdyno.matrix import goal
from pgdyno.model.records import Experiment, Goal, Json, Trial
from pgdyno.model.setups import Setup
from pgdyno.store.store import Store
from pgdyno.views import history, recommendations, searches, summaries
from pgdyno.views.cache import remembered
from pgdyno.views.recommendations import Recommendation


@dataclass(frozen=True, repr=False)
class Finding:
    """One condition's advice. `trials` has the ids for each row of its comparison, the baseline's first."""

    advice: Recommendation
    trials: list[list[int]]
    wanted: Goal
    pooled_from: list[int] = dataclasses.field(default_factory=list)

    def __repr__(self) -> str:
        """Tells it from the experiment's other findings, in the key of what is worked out from it."""
        return f"Finding({self.trials[0][0]}, {self.wanted}, {self.pooled_from and self.trials})"


@remembered
def trials_of(store: Store, experiment: Experiment) -> dict[int, Trial]:
    """By id, and without their `setup`, which is most of their size."""
    return {trial.id: dataclasses.replace(trial, setup=Setup()) for trial in store.trials.of(experiment.id)}


@remembered
def _findings(store: Store, experiment: Experiment, wanted: Goal, pooled_at: int | None) -> list[Finding]:
    return [
        Finding(
            recommendations.advice_document(advice),
            [[t.id for t in row.configuration.trials] for row in advice.rows],
            wanted,
            sources if pooled_at is not None else [],
        )
        for sources, advice in advising.sourced_advice(
            store, dataclasses.replace(experiment, goal=wanted), None, pooled_at is not None
        )
    ]


def findings_of(
    store: Store, experiment: Experiment, goal_keys: Json | None = None, pooled: bool = False
) -> list[Finding]:
    return _findings(store, experiment, goal.override(experiment.goal, goal_keys), pooling_revision(store, pooled))


def pooling_revision(store: Store, pooled: bool) -> int | None:
    """Pooled advice rests on other experiments too, so it is remembered only until any of them changes."""
    return store.catalogue.whole_revision() if pooled else None


recommendations_of = remembered(recommendations.recommend)
why_of = remembered(explanations.why)
tuning_of = remembered(searches.progress)
history_of = remembered(history.history_of)


@remembered
def method_of(store: Store, experiment: Experiment) -> summaries.Method:
    return summaries.method_of(store.trials.of(experiment.id))
