"""The trials and the advice that several pages draw on, each worked out once."""

import dataclasses
from dataclasses import dataclass

from pgdyno.advice import advising
from pgdyno.errors import BadInput
from pgdyno.explaining import explanations
from pgdyno.matrix import goal
from pgdyno.model.records import Experiment, Goal, Json, Trial
from pgdyno.model.setups import Setup
from pgdyno.store.cache import remembered
from pgdyno.store.store import Store
from pgdyno.views import history, recommendations, searches, statements, summaries
from pgdyno.views.recommendations import Recommendation


@dataclass(frozen=True, repr=False)
class Finding:
    """One condition's advice. `trials` has the ids for each row of its comparison, the baseline's first."""

    advice: Recommendation
    trials: list[list[int]]
    wanted: Goal
    pooled_from: list[int] = dataclasses.field(default_factory=list)

    @property
    def where(self) -> list[str]:
        return [f"{key}={value}" for key, value in self.advice["condition"].items()]

    def __repr__(self) -> str:
        """Tells it from the experiment's other findings, in the key of what is worked out from it."""
        return f"Finding({self.trials[0][0]}, {self.wanted}, {self.pooled_from and self.trials})"


@remembered
def trials_of(store: Store, experiment: Experiment) -> dict[int, Trial]:
    """By id, and without their `setup`, which is most of their size."""
    return {trial.id: dataclasses.replace(trial, setup=Setup()) for trial in store.trials.of(experiment.id)}


@remembered
def _findings(store: Store, experiment: Experiment) -> list[Finding]:
    return [
        Finding(
            recommendations.advice_document(advice),
            [[t.id for t in row.configuration.trials] for row in advice.rows],
            experiment.goal,
            sources if experiment.goal.pooled else [],
        )
        for sources, advice in advising.sourced_advice(store, experiment)
        if experiment.id in sources
    ]


def findings_of(store: Store, experiment: Experiment) -> list[Finding]:
    """For every condition, whichever one the question picks."""
    return _findings(store, goal.asked_of(experiment, {"where": []}))


def asked_of(store: Store, experiment: Experiment, keys: Json) -> Experiment:
    """The experiment with that question as its goal. The key `condition` picks one by its place, from 1."""
    question = goal.asked_of(experiment, {key: value for key, value in keys.items() if key != "condition"})
    if not (place := keys.get("condition")) or not (findings := findings_of(store, question)):
        return question
    if place > len(findings):
        raise BadInput(f"expected a whole number from 1 to {len(findings)}, not {place}", "condition")
    return goal.asked_of(question, {"where": findings[place - 1].where})


def place_of(store: Store, experiment: Experiment) -> int:
    """Among all findings and from 1, that of the first which the question means."""
    everything, meant = ([each.trials for each in work(store, experiment)] for work in (findings_of, _findings))
    return everything.index(meant[0]) + 1 if meant else 1


recommendations_of = remembered(recommendations.recommend)
statements_of = remembered(statements.compare)
why_of = remembered(explanations.why)
tuning_of = remembered(searches.progress)
history_of = remembered(history.history_of)


@remembered
def method_of(store: Store, experiment: Experiment) -> summaries.Method:
    return summaries.method_of(store.trials.of(experiment.id))
