"""Adds repeats to an experiment: those that a user asks for, and automatic ones until the verdict is settled."""

import itertools
import math
import random
import statistics
from typing import TypedDict

import scipy
from pydantic import Field

from pgdyno.advice import advising
from pgdyno.advice.blocks import fit
from pgdyno.advice.rows import Row
from pgdyno.advice.verdicts import Advice, advise
from pgdyno.errors import BadInput
from pgdyno.inputs.validation import Schema, Seconds
from pgdyno.matrix.matrix import MAX_TRIALS, Matrix
from pgdyno.matrix.plan import PlanSize, make_plan, repeat_of
from pgdyno.model import words
from pgdyno.model.conditions import Condition, Configuration, conditions_of
from pgdyno.model.plans import Plan
from pgdyno.model.records import ACTIVE_STATES, COMPARE
from pgdyno.strategies.strategy import Batch, Strategy
from pgdyno_agent.formats.spec import TrialSpec

LEAST_REPEATS = 3
# Leaving a configuration out for now costs little, since it is taken up again if the leader falls back.
CHANCE_TO_LEAVE_OUT = 0.1
USUAL_BUDGET = 20  # In repeats.


def still_running(advice: Advice) -> list[Configuration]:
    """The baseline and those that could yet be advised. None once the verdict is settled, or repeats cannot help."""
    baseline, *others = advice.rows
    model = fit(advice.condition.configurations, advice.metric)
    if not model or baseline.configuration.failed[LEAST_REPEATS - 1 :]:
        return []
    least_pct = advice.goal.min_gain_pct
    hopeful = [row for row in others if not row.is_beyond_repeats and (baseline.ruled_out or row.may_gain(least_pct))]
    if not (measured := [row for row in hopeful if row.effect]):
        # That nothing gains settles the advice, but `compare` has yet to say whether something loses.
        open_ = hopeful or [row for row in others if not row.is_beyond_repeats and row.seems_to_lose(least_pct)]
        return [row.configuration for row in (baseline, *open_)] if open_ else []
    is_found = advice.verdict == "change"
    leader = advice.chosen if is_found else max(measured, key=lambda row: row.rank)

    def may_pass_the_leader(row: Row) -> bool:
        if not row.effect:
            return True
        lead = model.effect(row.configuration.number, leader.configuration.number, 1)
        if not lead.freedom:
            return True
        reach = float(scipy.special.stdtrit(lead.freedom, 1 - CHANCE_TO_LEAVE_OUT)) * lead.error
        return lead.within(reach)[1] >= least_pct

    rivals = [row for row in hopeful if row is not leader and may_pass_the_leader(row)]
    if is_found and not rivals and len(leader.configuration.measured) >= LEAST_REPEATS:
        return []
    running = {id(row) for row in (baseline, leader, *rivals)}
    return [row.configuration for row in advice.rows if id(row) in running]


class Extension(Schema):
    """With neither, as many as the advice asks for."""

    repeats: int | None = Field(None, ge=1)
    time: Seconds | None = None


class ExtensionPlan(TypedDict):
    repeats: int
    trials: int
    expected_s: float


class AutoRepeats(Strategy):
    is_open_ended = True

    @staticmethod
    def is_asked(matrix: Matrix) -> bool:
        return matrix.auto_repeats

    @staticmethod
    def plan(matrix: Matrix) -> Plan:
        plan = make_plan(matrix)
        budget_s = matrix.header.budget or round(USUAL_BUDGET * plan["expected_s"] / matrix.header.repeats)
        return plan | {"budget_s": budget_s, "expected_s": max(plan["expected_s"], budget_s)}

    def next_batch(self, host_kind: str) -> Batch | None:
        """One more repeat, where the verdict is open and the budget has room."""
        trials = [trial for trial in advising.trials_of(self.store, self.experiment) if trial.stage == COMPARE]
        own = [trial for trial in trials if trial.host_kind == host_kind]
        awaits_a_host = any(trial.state in ACTIVE_STATES and trial.host is None for trial in own)
        if (allowed_s := self.seconds_allowed()) is None or len(trials) >= MAX_TRIALS or awaits_a_host:
            return None
        left_s = allowed_s - self.store.trials.expected_seconds(self.id)
        for condition in sorted((each for each in conditions_of(trials) if each.host_kind == host_kind), key=_last):
            running = still_running(advise(condition, self.experiment.goal))
            if running and self._seconds_for(running) <= left_s:
                return Batch(self._repeat(running, _last(condition) + 1))
        return None

    def seconds_allowed(self) -> float | None:
        budget_s = self.store.experiments.budget_s(self.id)
        return budget_s and budget_s * self._hosts - self.store.trials.spent_seconds(self.id, stage=COMPARE)

    def count_of(self, asked: Extension) -> int:
        if not (configurations := [each for one in self._conditions() for each in one.configurations]):
            raise BadInput(f"its search has not come to the confirmation yet; `pgdyno resume {self.id}` finishes it")
        if asked.repeats and asked.time is not None:
            raise BadInput("give a number of repeats or a time, not both")
        if asked.time is not None:
            one_s = self._seconds_for(configurations)
            if not (count := math.floor(asked.time * self._hosts / one_s)):
                raise BadInput(f"one repeat takes about {words.duration(one_s)}, which is more than that", "time")
        elif not (count := asked.repeats or self._advised()):
            raise BadInput("the advice asks for no number of repeats, so give one, or a time")
        total = sum(len(each.trials) + count for each in configurations)
        if total > MAX_TRIALS * len({each.trials[0].host_kind for each in configurations}):
            raise BadInput(f"that would make {total:,} trials, and the limit is {MAX_TRIALS:,}")
        size = PlanSize()
        for each in configurations:
            size.add(self.store.trials.spec(each.trials[0].id), count)
        return count

    def cost_of(self, count: int) -> ExtensionPlan:
        configurations = [each for one in self._conditions() for each in one.configurations]
        seconds = count * self._seconds_for(configurations) / self._hosts
        return ExtensionPlan(repeats=count, trials=count * len(configurations), expected_s=round(seconds))

    def add(self, count: int) -> None:
        for further, condition in itertools.product(range(1, count + 1), self._conditions()):
            for spec in self._repeat(condition.configurations, _last(condition) + further):
                self.store.trials.append(self.id, spec, condition.host_kind)

    def _conditions(self) -> list[Condition]:
        return conditions_of(self.store.trials.of(self.id))

    def _advised(self) -> int:
        return max(advice.more_repeats or 0 for advice in advising.advice_for(self.store, self.experiment))

    @property
    def _hosts(self) -> int:
        return max(1, len(self.store.experiments.hosts(self.id)))

    def _seconds_for(self, configurations: list[Configuration]) -> float:
        """One repeat of them, as planned and corrected by how long the trials so far took."""
        planned = sum(t.expected_s for t in self.store.trials.of(self.id) if t.state == "done" and t.stage == COMPARE)
        pace = self.store.trials.spent_seconds(self.id, ["done"], COMPARE) / planned if planned else 1
        return pace * sum(statistics.fmean(trial.expected_s for trial in each.trials) for each in configurations)

    def _repeat(self, configurations: list[Configuration], repeat: int) -> list[TrialSpec]:
        """The seed follows from the first repeat's, so it is new, and the same matrix gets the same ones again."""
        specs = [self.store.trials.spec(each.trials[0].id) for each in configurations]
        return repeat_of(
            specs, repeat, self.store.trials.next_block(self.id), random.Random(f"{specs[0]['seed']} {repeat}")
        )


def _last(condition: Condition) -> int:
    return max(trial.repeat for each in condition.configurations for trial in each.trials)
