"""Advice from stored results, and the document that --json and the API make of it.

SciPy takes half a second to import, so commands that give no advice do not import this module.
"""

import dataclasses
from collections.abc import Sequence

from pgdyno.advice import pooling, safety
from pgdyno.advice.verdicts import Advice, advise
from pgdyno.errors import BadInput
from pgdyno.matrix import goal
from pgdyno.model.conditions import Condition, conditions_of
from pgdyno.model.factors import name_of
from pgdyno.model.records import Experiment, Json, Trial
from pgdyno.results.probes import stored_probes
from pgdyno.store.store import Store


def trials_of(store: Store, experiment: Experiment) -> list[Trial]:
    """With what probes have found since they ran."""
    probes = stored_probes(store)
    return [
        _with_risks(trial, ["suspect_probe"]) if safety.suspect_probe(trial, probes) else trial
        for trial in store.trials.of(experiment.id)
    ]


def _with_risks(trial: Trial, risks: list[str]) -> Trial:
    listed = list(dict.fromkeys([*trial.setup.get("risks", []), *risks]))
    return dataclasses.replace(trial, setup={**trial.setup, "risks": listed})


def trials_with_risks(store: Store, experiment: Experiment) -> list[Trial]:
    """For a table that has to carry them without the facts that they were judged by."""
    trials = {trial.id: trial for trial in trials_of(store, experiment)}
    for condition in conditions_of(list(trials.values())):
        for configuration in condition.configurations:
            risks = safety.risks_of(configuration, condition.configurations[0])
            trials |= {trial.id: _with_risks(trial, risks) for trial in configuration.trials}
    return list(trials.values())


def advice_for(store: Store, experiment: Experiment, goal_keys: Json | None = None) -> list[Advice]:
    wanted = goal.override(experiment.goal, goal_keys)
    return [advise(condition, wanted) for condition in conditions_of(trials_of(store, experiment))]


def _pooled_advice(
    store: Store, experiment: Experiment, goal_keys: Json | None = None
) -> list[tuple[list[int], Advice]]:
    """From every experiment with this one's kinds of host and workloads: advice for each baseline, its own first."""
    wanted = goal.override(experiment.goal, goal_keys)
    alike: dict[object, list[tuple[int, Condition]]] = {}
    others = [other for other in store.experiments.newest_first() if other.id != experiment.id]
    for each in (experiment, *others):
        for condition in conditions_of(trials_of(store, each)):
            if condition.configurations[0].measured and (each is experiment or condition.identity in alike):
                alike.setdefault(condition.identity, []).append((each.id, condition))
    found = []
    for conditions in alike.values():
        pools = pooling.pools([(n, dataclasses.replace(c, given=conditions[0][1].given)) for n, c in conditions])
        comparisons = sum(len(pool.condition.configurations) - 1 for pool in pools)
        found += [(pool.experiments, advise(pool.condition, wanted, comparisons)) for pool in pools]
    return found


def sourced_advice(
    store: Store, experiment: Experiment, goal_keys: Json | None, pooled: bool
) -> list[tuple[list[int], Advice]]:
    """Each with the experiments that it comes from."""
    if pooled:
        return _pooled_advice(store, experiment, goal_keys)
    return [([experiment.id], advice) for advice in advice_for(store, experiment, goal_keys)]


def matching(advice: list[Advice], where: Sequence[str]) -> list[Advice]:
    """The conditions that match every KEY=VALUE."""
    wanted = {key.strip().lower(): value.strip().lower() for key, _, value in (pair.partition("=") for pair in where)}

    def matches(condition: Condition) -> bool:
        given = {key: str(value).lower() for key, value in (condition.workload | condition.given).items()}
        given |= {name_of(key): value for key, value in given.items()}
        return wanted.items() <= given.items()

    if where and not any(matches(each.condition) for each in advice):
        raise _choice_needed(f"no condition has {' and '.join(where)}", advice)
    return [each for each in advice if matches(each.condition)]


def pick(advice: list[Advice], where: list[str]) -> Advice | None:
    found = matching(advice, where)
    if len(found) > 1:
        raise _choice_needed("advice differs by condition", found)
    return found[0] if found else None


def _choice_needed(problem: str, advice: list[Advice]) -> BadInput:
    options = [" ".join(f"--where {key}={value}" for key, value in each.condition.given.items()) for each in advice]
    return BadInput("\n  ".join([f"{problem}; pick one:", *(option or "(leave --where out)" for option in options)]))
