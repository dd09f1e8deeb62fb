"""Adds repeats to an experiment: those that a user asks for, and automatic ones until the verdict is settled."""

import math
import random
import statistics

from pgdyno.advice import advising, racing
from pgdyno.advice.verdicts import advise
from pgdyno.errors import BadInput
from pgdyno.inputs.validation import SECONDS, in_units
from pgdyno.matrix.matrix import MAX_TRIALS
from pgdyno.matrix.plan import PlanSize, repeat_of
from pgdyno.model import words
from pgdyno.model.conditions import Condition, Configuration, conditions_of
from pgdyno.model.records import Experiment, Trial
from pgdyno.model.states import ACTIVE_STATES, COMPARE
from pgdyno.store.store import Store


def repeats_to_add(store: Store, experiment: Experiment, repeats: int | None, time: str | None) -> int:
    conditions = conditions_of(store.trials.of(experiment.id))
    if not conditions:
        raise BadInput(f"its search has not come to the confirmation yet; `pgdyno resume {experiment.id}` finishes it")
    if repeats is not None and time is not None:
        raise BadInput("give a number of repeats or a time, not both")
    if time is not None:
        one_s = _seconds_for(store, experiment, [each for one in conditions for each in one.configurations])
        repeats = math.floor(_seconds(time) * _hosts(store, experiment) / one_s)
        if not repeats:
            raise BadInput(f"time: one repeat takes about {words.duration(one_s)}, which is more than {time}")
    elif repeats is None:
        repeats = max(advice.more_repeats or 0 for advice in advising.advice_for(store, experiment))
        if not repeats:
            raise BadInput("the advice asks for no number of repeats, so give one, or a time")
    if repeats < 1:
        raise BadInput(f"repeats: give 1 or more, not {repeats}")
    sizes = [len(each.trials) + repeats for one in conditions for each in one.configurations]
    if sum(sizes) > MAX_TRIALS * len({one.host_kind for one in conditions}):
        raise BadInput(f"that would make {sum(sizes):,} trials, and the limit is {MAX_TRIALS:,}")
    size = PlanSize()
    for configuration in (each for one in conditions for each in one.configurations):
        size.add(store.trials.spec(configuration.trials[0].id), repeats)
    return repeats


def _seconds(time: str) -> float:
    try:
        seconds = in_units(time, SECONDS, "s", "s")
    except ValueError as error:
        raise BadInput(f"time: {error}") from None
    if not 0 < seconds < 1e9:
        raise BadInput(f"time: give a length such as 20m, not {time[:60]!r}")
    return seconds


def add_repeats(store: Store, experiment: Experiment, count: int) -> None:
    conditions = conditions_of(store.trials.of(experiment.id))
    for further in range(1, count + 1):
        for condition in conditions:
            _queue(store, experiment, condition, condition.configurations, further)


def refill(store: Store, experiment_id: int, host_kind: str) -> bool:
    """Queues one more repeat where the verdict is open and the budget has room. Says whether it did."""
    with store.transaction():
        experiment, budget_s = store.experiments.find(experiment_id), store.experiments.budget_s(experiment_id)
        trials = [trial for trial in advising.trials_of(store, experiment) if trial.stage == COMPARE]
        if not budget_s or len(trials) >= MAX_TRIALS or any(_awaits_a_host(trial, host_kind) for trial in trials):
            return False
        left_s = budget_s * _hosts(store, experiment) - store.trials.spent_seconds(experiment_id, stage=COMPARE)
        left_s -= store.trials.expected_seconds(experiment_id)
        conditions = [each for each in conditions_of(trials) if each.host_kind == host_kind]
        for condition in sorted(conditions, key=_last_repeat):
            running = racing.still_running(advise(condition, experiment.goal))
            if running and _seconds_for(store, experiment, running) <= left_s:
                _queue(store, experiment, condition, running, 1)
                return True
    return False


def _awaits_a_host(trial: Trial, host_kind: str) -> bool:
    return trial.state in ACTIVE_STATES and trial.host is None and trial.host_kind == host_kind


def _hosts(store: Store, experiment: Experiment) -> int:
    return max(1, len(store.experiments.hosts(experiment.id)))


def _last_repeat(condition: Condition) -> int:
    return max(trial.repeat for each in condition.configurations for trial in each.trials)


def _seconds_for(store: Store, experiment: Experiment, configurations: list[Configuration]) -> float:
    """One repeat of them, as planned and corrected by how long the trials so far took."""
    planned = sum(t.expected_s for t in store.trials.of(experiment.id) if t.state == "done" and t.stage == COMPARE)
    pace = store.trials.spent_seconds(experiment.id, ["done"], COMPARE) / planned if planned else 1
    return pace * sum(statistics.fmean(trial.expected_s for trial in each.trials) for each in configurations)


def _queue(
    store: Store, experiment: Experiment, condition: Condition, configurations: list[Configuration], further: int
) -> None:
    """The seed follows from the first repeat's, so it is new, and the same matrix gets the same ones again."""
    specs = [store.trials.spec(each.trials[0].id) for each in configurations]
    repeat = _last_repeat(condition) + further
    generator = random.Random(f"{specs[0]['seed']} {repeat}")
    for spec in repeat_of(specs, repeat, store.trials.next_block(experiment.id), generator):
        store.trials.append(experiment.id, spec, condition.host_kind)
