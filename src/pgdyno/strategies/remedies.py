"""A grid, and then for each configuration that made statements slower one search for what would mend them."""

from pgdyno.advice import advising, side_effects
from pgdyno.advice.pairs import Pair
from pgdyno.errors import BadInput
from pgdyno.matrix.matrix import Matrix
from pgdyno.matrix.plan import make_plan
from pgdyno.model.conditions import Configuration
from pgdyno.model.plans import Plan
from pgdyno.model.records import ACTIVE_STATES, SEARCH
from pgdyno.strategies.strategy import Batch, Strategy
from pgdyno.tuning import evidence, space
from pgdyno_agent.formats.spec import TrialSpec

SEARCH_S = 300


class Remedies(Strategy):
    is_open_ended = True

    @staticmethod
    def is_asked(matrix: Matrix) -> bool:
        return matrix.header.remedies

    @staticmethod
    def plan(matrix: Matrix) -> Plan:
        if matrix.auto_repeats or matrix.tune:
            raise BadInput("that takes a number of repeats, and no tune section", "remedies")
        return make_plan(matrix)

    def next_batch(self, host_kind: str) -> Batch | None:
        trials = self.store.trials.of(self.id)
        if any(each.state in ACTIVE_STATES for each in trials):
            return None
        searched = {each.combination for each in trials if each.stage == SEARCH}
        for advice in advising.advice_for(self.store, self.experiment):
            baseline, *others = configurations = advice.condition.configurations
            for own in others if advice.condition.host_kind == host_kind else ():
                if own.number in searched or "live_change" in own.setup:
                    continue
                judged = side_effects.on_statements(Pair(advice.condition, baseline, own, configurations), advice.goal)
                if slower := {
                    each.name: 1 / max(timed.typical) for each, timed in judged if timed.verdict == "regression"
                }:
                    return Batch([self._search(own, slower)])
        return None

    def _search(self, own: Configuration, weights: dict[str, float]) -> TrialSpec:
        """The weights make each of those statements count alike."""
        trial, kinds = own.measured[0], list(evidence.KINDS)
        spec, details = self.store.trials.spec(trial.id), self.store.trials.details(trial.id)
        fixed = trial.setup["database"]["own_settings"] if "database" in trial.setup else []
        bounds = space.bounds_of(trial, details, spec["workload"])
        search = evidence.search_spec(kinds, trial, spec["workload"], self.experiment.goal, bounds, fixed, {})
        search |= {"seconds": SEARCH_S, "counts": {name: 1000 * each for name, each in weights.items()}}
        spec.pop("turns", None)
        return spec | {"stage": SEARCH, "block": self.store.trials.next_block(self.id), "search": search}
