"""Advice from stored results."""

import dataclasses
from collections.abc import Sequence

from pgdyno.advice import pooling, safety
from pgdyno.advice.verdicts import Advice, advise
from pgdyno.errors import BadInput, option
from pgdyno.matrix import goal
from pgdyno.model.conditions import Condition, conditions_of
from pgdyno.model.factors import Factors, describe_factors, given_in, name_of
from pgdyno.model.probes import Probe
from pgdyno.model.records import Experiment, Goal, Json, Trial
from pgdyno.results.probes import stored_probes
from pgdyno.store.store import Store

MOST_LISTED = 20
NO_WORKLOAD = (
    "These results do not state their workload, so they match no others. If you know that two are alike, import each "
    "again with the same label, such as workload.script=tpcb-like."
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


def trials_behind(store: Store, experiment: Experiment, advice: list[Advice]) -> list[Trial]:
    """For a table, which has to carry their risks without the facts that they were judged by.

    If the question picks or pools trials, the table has those, with the baseline's first.
    """
    wanted = experiment.goal
    is_picked = bool(wanted.where or wanted.pooled or wanted.baseline)
    trials = {} if is_picked else {trial.id: trial for trial in trials_of(store, experiment)}
    conditions = [each.condition for each in advice] if is_picked else conditions_of(list(trials.values()))
    compared = [(condition, each) for condition in conditions for each in condition.configurations]
    for number, (condition, configuration) in enumerate(compared):
        risks = safety.risks_of(configuration, condition.configurations[0])
        for trial in configuration.trials:
            factors = given_in(condition.given) | configuration.choices if wanted.pooled else trial.factors
            placed = dataclasses.replace(trial, combination=number, factors=factors) if is_picked else trial
            trials[trial.id] = _with_risks(placed, risks)
    return list(trials.values())


def advice_for(store: Store, experiment: Experiment, goal_keys: Json | None = None) -> list[Advice]:
    """Every view of a question starts here, so that all answer the same one."""
    return [advice for sources, advice in sourced_advice(store, experiment, goal_keys) if experiment.id in sources]


def with_baseline(conditions: list[Condition], wanted: Goal) -> list[Condition]:
    """Those in which the baseline that the goal picks was run, each with that first."""
    if not (wanted.baseline and conditions):
        return conditions
    if found := list(filter(None, (each.against(wanted.baseline) for each in conditions))):
        return found
    options = dict.fromkeys(describe_factors(each.choices) for one in conditions for each in one.configurations)
    listed = "".join(f"\n  {each}" for each in list(options)[:MOST_LISTED] if each)
    raise BadInput(
        f"no configuration has {describe_factors(wanted.baseline)[:200]}{listed and '; there are:'}{listed}", "baseline"
    )


def _pooled_advice(store: Store, experiment: Experiment, wanted: Goal) -> list[tuple[list[int], Advice]]:
    """From every experiment with this one's kinds of host and workloads: advice for each baseline, its own first."""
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
    store: Store, experiment: Experiment, goal_keys: Json | None = None
) -> list[tuple[list[int], Advice]]:
    """Each with the experiments that it comes from. Pooled, some may be of other baselines than this experiment's."""
    wanted = goal.override(experiment.goal, goal_keys)
    if wanted.pooled:
        found = _pooled_advice(store, experiment, wanted)
    else:
        conditions = with_baseline(conditions_of(trials_of(store, experiment)), wanted)
        found = [([experiment.id], advise(each, wanted)) for each in conditions]
    meant = [
        (sources, advice)
        for sources, advice in found
        if is_meant(advice.condition.workload | advice.condition.given, wanted.where)
    ]
    if wanted.where and not meant:
        raise _choice_needed(f"no condition has {' and '.join(wanted.where)}", [advice for _, advice in found])
    return meant


def is_meant(condition: Factors, where: Sequence[str]) -> bool:
    """Whether it matches every KEY=VALUE."""
    wanted = {key.strip().lower(): value.strip().lower() for key, _, value in (pair.partition("=") for pair in where)}
    given = {key: str(value).lower() for key, value in condition.items()}
    return wanted.items() <= (given | {name_of(key): value for key, value in given.items()}).items()


def the_only(advice: list[Advice]) -> Advice | None:
    if len(advice) > 1:
        raise _choice_needed("advice differs by condition", advice)
    return advice[0] if advice else None


def _choice_needed(problem: str, advice: list[Advice]) -> BadInput:
    options = [
        " ".join(option("where", f"{key}={value}") for key, value in each.condition.given.items()) for each in advice
    ]
    return BadInput(
        "\n  ".join([f"{problem}; pick one:", *(each or f"(leave {option('where')} out)" for each in options)])
    )
