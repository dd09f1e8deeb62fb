"""Says whether something got better or worse: between configurations, experiments or engines."""

import statistics
from typing import NotRequired, TypedDict

from pgdyno.advice import advising, effects
from pgdyno.advice.pairs import Pair, effect_of, verdict_on
from pgdyno.errors import BadInput, NotFound
from pgdyno.matrix import goal
from pgdyno.model.conditions import Condition, Configuration, conditions_of
from pgdyno.model.factors import Factors
from pgdyno.model.records import Experiment, Gain, Goal, Json, Named
from pgdyno.model.states import PairVerdict
from pgdyno.results.differences import Difference, differences
from pgdyno.store.store import Store
from pgdyno.views import recommendations
from pgdyno.views.recommendations import Recommendation

MOST_PAIRS_DETAILED = 50


class Side(TypedDict):
    choices: Factors
    values: list[float]
    mean: float | None


class ComparedPair(Gain):
    """Only the first pairs have their `differences` worked out."""

    condition: Factors
    stand_in: str | None
    first: Side
    second: Side
    verdict: PairVerdict
    reasons: list[str]
    differences: list[Difference] | None


class Comparison(TypedDict):
    """`differences` are those that all pairs share. A comparison within one experiment has `recommendations`."""

    first: Named
    second: Named
    objective: str
    interleaved: bool
    comparisons: list[ComparedPair]
    differences: list[Difference]
    regression: bool
    recommendations: NotRequired[list[Recommendation]]


def within(store: Store, experiment: Experiment, goal_keys: Json | None = None) -> Comparison:
    """Each configuration against its baseline. `recommendations` adds the factors, and the exclusions."""
    advice = advising.advice_for(store, experiment, goal_keys)
    pairs = [
        (Pair(each.condition, each.rows[0].configuration, row.configuration), row.effect)
        for each in advice
        for row in each.rows[1:]
    ]
    document = _document(store, experiment, experiment, pairs, goal.override(experiment.goal, goal_keys))
    return document | {"recommendations": [recommendations.advice_document(each) for each in advice]}


def compare(store: Store, first: Experiment, second: Experiment, goal_keys: Json | None = None) -> Comparison:
    """Each configuration of `second` against the same one in `first`; if they share none, the two baselines."""
    pairs = []
    before, after = (conditions_of(store.trials.of(each.id)) for each in (first, second))
    for old, new in _alike(before, after):
        earlier = {frozenset(each.choices.items()): each for each in old.configurations}
        shared = [
            (earlier[key], each) for each in new.configurations if (key := frozenset(each.choices.items())) in earlier
        ]
        pairs += [Pair(new, *both) for both in shared or [(old.configurations[0], new.configurations[0])]]
    document = _compared(store, first, second, pairs, goal.override(second.goal, goal_keys))
    if not pairs and before and after:
        document["differences"] = _differences(store, before[0].configurations[0], after[0].configurations[0])
    return document


def compare_by_name(store: Store, first: str, second: str, goal_keys: Json | None = None) -> Comparison:
    """Names that are not experiments' are engines': from the newest experiment with both, or the newest of each."""
    try:
        return compare(store, store.experiments.find(first), store.experiments.find(second), goal_keys)
    except NotFound:
        before, after = (store.trials.experiments_with_engine(name) for name in (first, second))
        if not (before and after):
            raise
    shared = max(set(before) & set(after), default=None)
    old, new = (store.experiments.find(shared or max(ids)) for ids in (before, after))
    pairs = []
    for one, other in _alike(*(conditions_of(store.trials.of(each.id)) for each in (old, new))):
        olds = [each for each in one.configurations if each.in_force.get("engine") == first]
        for each in (each for each in other.configurations if olds and each.in_force.get("engine") == second):
            nearest = min(olds, key=lambda candidate: len(each.changes_from(candidate)))
            pairs.append(Pair(other, nearest, each, other.configurations if shared else None))
    return _compared(store, old, new, pairs, goal.override(new.goal, goal_keys))


def _alike(before: list[Condition], after: list[Condition]) -> list[tuple[Condition, Condition]]:
    return [(old, new) for new in after for old in before if old.is_like(new)]


def _compared(store: Store, first: Experiment, second: Experiment, pairs: list[Pair], wanted: Goal) -> Comparison:
    return _document(store, first, second, [(pair, effect_of(pair, wanted, len(pairs))) for pair in pairs], wanted)


def _differences(store: Store, first: Configuration, second: Configuration) -> list[Difference]:
    one, other = ((each.measured or each.trials)[0] for each in (first, second))
    found = differences(*((trial.setup, store.trials.details(trial.id)) for trial in (one, other)))
    labels = [{**trial.factors, "host": trial.host_kind, "disk": trial.stand_in} for trial in (one, other)]
    listed = {"variant", "engine", *(each["key"] for each in found)}
    return found + [
        {"key": key, "first": labels[0][key], "second": labels[1][key]}
        for key in labels[0]
        if key not in listed and labels[0][key] != labels[1].get(key, labels[0][key])
    ]


def _document(
    store: Store, first: Experiment, second: Experiment, pairs: list[tuple[Pair, effects.Effect | None]], wanted: Goal
) -> Comparison:
    def side(configuration: Configuration) -> Side:
        values = configuration.values(wanted.objective)
        return {
            "choices": configuration.choices,
            "values": values,
            "mean": statistics.fmean(values) if values else None,
        }

    rows: list[ComparedPair] = []
    for number, (pair, effect) in enumerate(pairs):
        verdict, reasons = verdict_on(pair, effect, wanted)
        rows.append(
            {
                "condition": pair.condition.given,
                "stand_in": pair.condition.stand_in,
                "first": side(pair.first),
                "second": side(pair.second),
                "gain_pct": effect.gain_pct if effect else None,
                "interval_pct": effect.interval_pct if effect else None,
                "verdict": verdict,
                "reasons": reasons,
                "differences": _differences(store, pair.first, pair.second) if number < MOST_PAIRS_DETAILED else None,
            }
        )
    detailed = [row["differences"] or [] for row in rows[:MOST_PAIRS_DETAILED]]
    everywhere = [each for own in detailed[:1] for each in own if all(each in other for other in detailed)]
    return {
        "first": {"id": first.id, "name": first.name},
        "second": {"id": second.id, "name": second.name},
        "objective": wanted.objective,
        "interleaved": first.id == second.id,
        "comparisons": rows,
        "differences": everywhere,
        "regression": any(row["verdict"] == "regression" for row in rows),
    }


def require_comparable(document: Comparison) -> None:
    if not document["comparisons"]:
        why = "no choice was varied" if document["interleaved"] else "they share no workload and kind of host"
        raise BadInput(f"there is nothing to compare: {why}")
