"""Advice from stored results."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pgdyno.advice import safety
from pgdyno.advice.verdicts import Advice, advise
from pgdyno.errors import BadInput, option
from pgdyno.matrix import goal
from pgdyno.model.conditions import Condition, Configuration, conditions_of
from pgdyno.model.factors import DEFAULT, Factors, describe_factors, given_in, name_of
from pgdyno.model.records import Experiment, Goal, Json, Trial
from pgdyno.model.volumes import Probe
from pgdyno.results.probes import stored_probes
from pgdyno.settings.spellings import meaning
from pgdyno.store.store import Store

Place = tuple[str | None, int]  # A host and a repeat.
MOST_LISTED = 20
NO_WORKLOAD = (
    "These results do not state their workload, so they match no others. If you know that two are alike, import each "
    "again with the same label, such as workload.script=tpcb-like."
)


@dataclass(frozen=True)
class Pool:
    """Experiments that had the same baseline under the same condition. Their repeats stay separate blocks."""

    experiments: list[int]
    condition: Condition


def _known(configuration: Configuration) -> Factors:
    """A variant's name can be dropped only if all that it stands for was read back."""
    read_back = configuration.measured and "storage" in configuration.setup
    return configuration.in_force | ({} if read_back else configuration.choices)


def _identity(configuration: Configuration) -> object:
    """An engine's name can outlive its build."""
    build = configuration.setup.get("engine", {}).get("id")
    labs_own = {f"lab_settings.{name}": value for name, value in configuration.setup.get("lab_settings", {}).items()}
    return frozenset(
        (key, meaning(key, value)) for key, value in {**_known(configuration), **labs_own, "": build}.items()
    )


def pools(conditions: list[tuple[int, Condition]], objective: str = "tps") -> list[Pool]:
    """`conditions` are alike, each with its experiment's id. The order is kept."""
    groups: dict[object, list[tuple[int, Condition]]] = {}
    for experiment, condition in conditions:
        groups.setdefault(_identity(condition.configurations[0]), []).append((experiment, condition))
    return [
        Pool([experiment for experiment, _ in group], _merge([c for _, c in group], objective))
        for group in groups.values()
    ]


def _merge(conditions: list[Condition], objective: str) -> Condition:
    firsts: dict[object, Configuration] = {}
    trials: dict[object, list[Trial]] = {}
    places: dict[object, Place] = {}
    for position, condition in enumerate(conditions):
        blocks: dict[object, list[tuple[object, Trial]]] = {}
        for configuration in condition.configurations:
            firsts.setdefault(identity := _identity(configuration), configuration)
            for trial in configuration.trials:
                blocks.setdefault(trial.block, []).append((identity, trial))
        placed = [each for block in blocks.values() for each in _placed(block, position, places, objective)]
        for identity, trial in placed:
            trials.setdefault(identity, []).append(trial)
        places |= {(identity, t.metrics.get(objective)): (t.host, t.repeat) for identity, t in placed if not t.bundle}
    known = {identity: _known(first) for identity, first in firsts.items() if identity in trials}
    keys = {key: None for each in known.values() for key in each}
    varied = [key for key in keys if len({str(each.get(key)) for each in known.values()}) > 1]
    baseline = conditions[0].configurations[0]
    merged = [
        Configuration(number, {key: choices.get(key, DEFAULT) for key in varied} or baseline.choices, trials[identity])
        for number, (identity, choices) in enumerate(known.items())
    ]
    return dataclasses.replace(conditions[0], configurations=merged)


def _placed(
    block: list[tuple[object, Trial]], position: int, earlier: dict[object, Place], objective: str
) -> list[tuple[object, Trial]]:
    """A block's trials, in a block that no other experiment has. A sheet that has grown repeats its earlier rows.

    So imported figures that are there already count once, and their repeat's new ones join them. One equal figure in a
    repeat is chance, but an unpaired run has no repeat to go by.
    """
    copies = [earlier.get((who, t.metrics[objective])) if objective in t.metrics else None for who, t in block]
    first = block[0][1]
    own: Place = f"{position} {first.host}", first.repeat
    if first.setup.get("timing") != "apart":
        original, count = max(Counter(filter(None, copies)).items(), key=lambda pair: pair[1], default=(own, 0))
        own = original if count >= min(2, len(block)) else own
        copies = [copy if copy == own else None for copy in copies]
    return [
        (who, dataclasses.replace(trial, host=own[0], repeat=own[1]))
        for (who, trial), copy in zip(block, copies, strict=True)
        if not copy
    ]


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
        pooled = pools(
            [(n, dataclasses.replace(c, given=conditions[0][1].given)) for n, c in conditions], wanted.objective
        )
        comparisons = sum(len(pool.condition.configurations) - 1 for pool in pooled)
        found += [(pool.experiments, advise(pool.condition, wanted, comparisons)) for pool in pooled]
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
