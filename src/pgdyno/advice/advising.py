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
from pgdyno.model.factors import describe_factors, name_of
from pgdyno.model.probes import Probe
from pgdyno.model.records import Experiment, Goal, Json, Trial
from pgdyno.results.probes import stored_probes
from pgdyno.store.store import Store

MOST_LISTED = 20
NO_WORKLOAD = (
    "These results do not state their workload, so they match no others. If you know that two are alike, import each "
    "again with the same label, such as --label workload.script=tpcb-like."
)


def trials_of(store: Store, experiment: Experiment, probes: list[Probe] | None = None) -> list[Trial]:
    """With what probes have found since they ran."""
    probes = stored_probes(store) if probes is None else probes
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
    return [advise(each, wanted) for each in with_baseline(conditions_of(trials_of(store, experiment)), wanted)]


def with_baseline(conditions: list[Condition], wanted: Goal) -> list[Condition]:
    """Those in which the baseline that the goal picks was run, each with that first."""
    if not (wanted.baseline and conditions):
        return conditions
    if found := list(filter(None, (each.against(wanted.baseline) for each in conditions))):
        return found
    options = dict.fromkeys(describe_factors(each.choices) for one in conditions for each in one.configurations)
    listed = "".join(f"\n  {option}" for option in list(options)[:MOST_LISTED] if option)
    raise BadInput(
        f"baseline: no configuration has {describe_factors(wanted.baseline)[:200]}{listed and '; there are:'}{listed}"
    )


def _pooled_advice(
    store: Store, experiment: Experiment, goal_keys: Json | None = None
) -> list[tuple[list[int], Advice]]:
    """From every experiment with this one's kinds of host and workloads: advice for each baseline, its own first."""
    wanted = goal.override(experiment.goal, goal_keys)
    probes = stored_probes(store)
    own = with_baseline(conditions_of(trials_of(store, experiment, probes)), wanted)
    alike = {each.identity: [(experiment.id, each)] for each in own if each.configurations[0].measured}
    others = [other for other in store.experiments.newest_first() if other.id != experiment.id]
    for other in others if any(each.workload for each in own) else ():
        for condition in conditions_of(trials_of(store, other, probes)):
            rebased = condition.against(wanted.baseline) if wanted.baseline else condition
            if rebased and rebased.workload and rebased.configurations[0].measured and rebased.identity in alike:
                alike[rebased.identity].append((other.id, rebased))
    found = []
    for conditions in alike.values():
        pools = pooling.pools(
            [(n, dataclasses.replace(c, given=conditions[0][1].given)) for n, c in conditions], wanted.objective
        )
        comparisons = sum(len(pool.condition.configurations) - 1 for pool in pools)
        found += [(pool.experiments, advise(pool.condition, wanted, comparisons)) for pool in pools]
    return [
        (ids, advice if advice.condition.workload else dataclasses.replace(advice, notes=[NO_WORKLOAD, *advice.notes]))
        for ids, advice in found
    ]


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
