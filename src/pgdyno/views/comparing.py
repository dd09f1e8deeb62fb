"""Says whether something got better or worse: between configurations, experiments or engines."""

import statistics
from collections import Counter
from typing import NotRequired, TypedDict

from pgdyno.advice import advising, blind_spots, remarks
from pgdyno.advice.pairs import Judged, Pair, judge, judged, verdict_on
from pgdyno.advice.side_effects import on_statements
from pgdyno.errors import NotFound
from pgdyno.matrix import goal
from pgdyno.model.conditions import Condition, Configuration, conditions_of
from pgdyno.model.factors import Factors, describe_factors
from pgdyno.model.records import Experiment, Goal, Json, Named, PairVerdict, StatedGain
from pgdyno.model.words import plural
from pgdyno.results.differences import Difference, are_alike, differences, disk_of
from pgdyno.settings.spellings import meaning
from pgdyno.store.store import Store
from pgdyno.views import recommendations
from pgdyno.views.recommendations import Recommendation, ScriptRow, script_rows
from pgdyno.workloads.registry import METRICS

MOST_PAIRS_DETAILED, MOST_LEFT_OUT_NAMED = 50, 12
OPENINGS: dict[PairVerdict, str] = {
    "regression": "There is a regression",
    "inconclusive": "Inconclusive, so a regression is not ruled out",
    "improvement": "It is an improvement",
    "same": "They are the same",
}


class Side(TypedDict):
    choices: Factors
    values: list[float]
    mean: float | None
    typical: float | None


class ComparedPair(StatedGain):
    """Only the first pairs have their `differences` and `scripts` worked out."""

    condition: Factors
    stand_in: str | None
    first: Side
    second: Side
    verdict: PairVerdict
    reasons: list[str]
    differences: list[Difference] | None
    scripts: list[ScriptRow]


class LeftOut(TypedDict):
    """A configuration that has no counterpart on the other side."""

    experiment: int
    condition: Factors
    choices: Factors


class Comparison(TypedDict):
    """`differences` are those that all pairs share. A comparison within one experiment has `recommendations`.

    `unmeasured` counts the pairs in which a regression could not have shown, as when one side has no figure.
    """

    first: Named
    second: Named
    objective: str
    interleaved: bool
    comparisons: list[ComparedPair]
    differences: list[Difference]
    regression: bool
    unmeasured: int
    left_out: list[LeftOut]
    summary: str
    recommendations: NotRequired[list[Recommendation]]


def within(store: Store, experiment: Experiment, goal_keys: Json | None = None) -> Comparison:
    """Each configuration against its baseline. `recommendations` adds the factors, and the exclusions."""
    advice, pairs = advising.advice_for(store, experiment, goal_keys), []
    for each, row in ((one, row) for one in advice for row in one.rows[1:]):
        pair = Pair(each.condition, each.rows[0].configuration, row.configuration, each.condition.configurations)
        before = pair.first.values(each.metric.name)
        pairs.append((pair, judged(each.metric, row.effect, before, each.goal.min_gain_pct) if row.effect else None))
    document = _document(store, experiment, experiment, pairs, goal.override(experiment.goal, goal_keys))
    return document | {"recommendations": [recommendations.advice_document(each) for each in advice]}


def compare(store: Store, first: Experiment, second: Experiment, goal_keys: Json | None = None) -> Comparison:
    """Each configuration of `second` against the same one in `first`; if they share none, the two baselines.

    If the goal picks a baseline, all are judged against that configuration of `first`.
    """
    pairs, wanted = [], goal.override(second.goal, goal_keys)
    before, after = (conditions_of(store.trials.of(each.id)) for each in (first, second))
    for old, new in _alike(advising.with_baseline(before, wanted), after, first.id == second.id):
        earlier = {_spelt_alike(each): each for each in old.configurations}
        shared = [(earlier[key], each) for each in new.configurations if (key := _spelt_alike(each)) in earlier]
        if wanted.baseline:
            shared = [(old.configurations[0], each) for each in new.configurations]
        pairs += [Pair(new, *both) for both in shared or [(old.configurations[0], new.configurations[0])]]
    sides = [(second, after)] if wanted.baseline else [(first, before), (second, after)]
    document = _compared(store, first, second, pairs, wanted, _left_out(sides, pairs))
    if not pairs and not all(each.workload for each in (*before, *after)):
        document["summary"] = advising.NO_WORKLOAD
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
    pairs, wanted = [], goal.override(new.goal, goal_keys)
    earlier, later = (conditions_of(store.trials.of(each.id)) for each in (old, new))
    for one, other in _alike(advising.with_baseline(earlier, wanted), later, bool(shared)):
        olds = [each for each in one.configurations if each.has({**wanted.baseline, "engine": first})]
        for each in (each for each in other.configurations if olds and each.has({"engine": second})):
            nearest = min(olds, key=lambda candidate: len(each.changes_from(candidate)))
            pairs.append(Pair(other, nearest, each, one.configurations if shared else None))
    return _compared(store, old, new, pairs, wanted, _left_out([(new, later)], pairs, {"engine": second}))


def _left_out(
    sides: list[tuple[Experiment, list[Condition]]], pairs: list[Pair], having: dict[str, str] | None = None
) -> list[LeftOut]:
    compared = {id(each) for pair in pairs for each in (pair.first, pair.second)}
    return [
        {"experiment": experiment.id, "condition": condition.given, "choices": each.choices}
        for experiment, conditions in sides
        for condition in conditions
        for each in condition.configurations
        if id(each) not in compared and each.has(having or {})
    ]


def _alike(before: list[Condition], after: list[Condition], are_one: bool) -> list[tuple[Condition, Condition]]:
    """An experiment's own conditions are alike whether or not they state their workload."""
    if are_one:
        return [(old, new) for new in after for old in before if (old.given, old.identity) == (new.given, new.identity)]
    return [(old, new) for new in after for old in before if old.is_like(new)]


def _spelt_alike(configuration: Configuration) -> frozenset[object]:
    return frozenset((key, meaning(key, value)) for key, value in configuration.choices.items())


def _compared(
    store: Store, first: Experiment, second: Experiment, pairs: list[Pair], wanted: Goal, left_out: list[LeftOut]
) -> Comparison:
    found = [(pair, judge(pair, METRICS[wanted.objective], wanted.min_gain_pct, len(pairs))) for pair in pairs]
    document = _document(store, first, second, found, wanted)
    if pairs and left_out:
        named = [
            f"{describe_factors(each['condition'] | each['choices']) or 'the baseline'} "
            f"in experiment {each['experiment']}"
            for each in left_out[:MOST_LEFT_OUT_NAMED]
        ]
        more = f"; and {len(left_out) - len(named):,} more" * (len(left_out) > len(named))
        opening = "" if document["regression"] else "Not all could be compared, so a regression is not ruled out. "
        document["summary"] = (
            f"{opening}{document['summary']} Left out, with no match on the other side: {'; '.join(named)}{more}."
        )
    return document | {"left_out": left_out}


def _differences(store: Store, first: Configuration, second: Configuration) -> list[Difference]:
    one, other = ((each.measured or each.trials)[0] for each in (first, second))
    found = differences(*((trial.setup, store.trials.details(trial.id)) for trial in (one, other)))
    labels = [{**trial.factors, "host": trial.host_kind, "disk": disk_of(trial)} for trial in (one, other)]
    listed = {"variant", "engine", *(each["key"] for each in found)}
    return found + [
        {"key": key, "first": labels[0][key], "second": labels[1][key]}
        for key in labels[0]
        if key not in listed and not are_alike(key, labels[0][key], labels[1].get(key, labels[0][key]))
    ]


def _document(
    store: Store, first: Experiment, second: Experiment, pairs: list[tuple[Pair, Judged | None]], wanted: Goal
) -> Comparison:
    metric = METRICS[wanted.objective]

    def side(configuration: Configuration, typical: float | None) -> Side:
        values = configuration.values(metric.name)
        mean = statistics.fmean(values) if values else None
        return {
            "choices": configuration.choices,
            "values": values,
            "mean": mean,
            "typical": mean if typical is None else typical,
        }

    rows: list[ComparedPair] = []
    for number, (pair, found) in enumerate(pairs):
        verdict, reasons = verdict_on(pair, found, wanted)
        rows.append(
            {
                "condition": pair.condition.given,
                "stand_in": pair.condition.stand_in,
                "first": side(pair.first, found.typical[0] if found else None),
                "second": side(pair.second, found.typical[1] if found else None),
                **remarks.stated(found.effect if found else None, metric),
                "verdict": verdict,
                "reasons": reasons,
                "differences": _differences(store, pair.first, pair.second) if number < MOST_PAIRS_DETAILED else None,
                "scripts": script_rows(on_statements(pair, wanted)) if number < MOST_PAIRS_DETAILED else [],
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
        "unmeasured": sum(
            not (row["first"]["values"] and row["second"]["values"])
            or any(blind_spots.against_comparing(pair.second, pair.first, wanted))
            for row, (pair, _) in zip(rows, pairs, strict=True)
        ),
        "left_out": [],
        "summary": _summary(rows, first.id == second.id),
    }


def _summary(rows: list[ComparedPair], interleaved: bool) -> str:
    if not rows:
        why = "no choice was varied" if interleaved else "they share no workload, data, disk and kind of host"
        return f"There is nothing to compare: {why}."
    counts = Counter(row["verdict"] for row in rows)
    opening = next(words for verdict, words in OPENINGS.items() if counts[verdict])
    tally = ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items()))
    return f"{opening}: {tally}, of {plural(len(rows), 'comparison')}."
