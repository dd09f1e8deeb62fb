"""What a change does beside its objective: to the other metrics, and to each statement."""

from collections.abc import Callable
from dataclasses import replace

from pgdyno.advice.blind_spots import kept_rate
from pgdyno.advice.pairs import Judged, Pair, judge
from pgdyno.model import words
from pgdyno.model.conditions import Configuration
from pgdyno.model.factors import Factors, within
from pgdyno.model.records import Goal, Trial
from pgdyno.model.statements import Statement, statements_of
from pgdyno.workloads.registry import METRICS

# A statement's rate would say only how the load was mixed.
OF_A_STATEMENT = METRICS["mean_ms"]
MOST_NAMED, MUCH_SLOWER_PCT = 3, -25


def _at_one_rate(pair: Pair) -> bool:
    return not pair.first.held_to and all(map(kept_rate, [*pair.first.measured, *pair.second.measured]))


def has_comparable_statements(pair: Pair) -> bool:
    """A replayed statement is timed from when it was sent. A script's time includes any by which it started late."""
    return _at_one_rate(pair) or all("statements" in trial.setup for trial in pair.first.measured)


def on_other_metrics(pair: Pair, goal: Goal) -> list[Judged]:
    found, is_at_one_rate = [], _at_one_rate(pair)
    for name, metric in METRICS.items():
        is_repeated = name == goal.objective or pair.second.values(f"{name}_per_txn")
        is_unfair = (metric.is_latency and not is_at_one_rate) or (name == "tps" and pair.second.held_to)
        own = None if is_repeated or is_unfair or metric.is_detail else judge(pair, metric, goal.min_gain_pct, 1, True)
        # A gain over 0 is a percentage of next to nothing.
        if own and (own.verdict == "regression" or 0 not in pair.first.values(name)):
            found.append(own)
    return found


def on_statements(
    pair: Pair, goal: Goal, read: Callable[[Trial], dict[str, Statement]] = statements_of
) -> list[tuple[Statement, Judged]]:
    """Each is judged as if it were the whole load, and all intervals hold at once. The heaviest come first."""
    if not (pair.first.measured and has_comparable_statements(pair)):
        return []
    everything = pair.beside or [pair.first, pair.second]
    by_trial = {trial.id: read(trial) for each in everything for trial in each.measured}
    statements, found = by_trial[pair.first.measured[0].id], []

    def only(key: str, own: Configuration) -> Configuration:
        having = [trial for trial in own.measured if key in by_trial[trial.id]]
        return replace(own, trials=[replace(trial, metrics=by_trial[trial.id][key].figures) for trial in having])

    for key, statement in statements.items():
        alone = {id(each): only(key, each) for each in everything}
        narrowed = Pair(
            pair.condition, alone[id(pair.first)], alone[id(pair.second)], pair.beside and [*alone.values()]
        )
        if own := judge(narrowed, OF_A_STATEMENT, goal.min_gain_pct, len(statements), one_look=True):
            found.append((statement, own))
    return sorted(found, key=lambda each: -each[0].figures.get("tps", 0) * max(each[1].typical))


def with_the_much_slower(finding: str, statements: list[tuple[Statement, Judged]]) -> str:
    """They go into the first sentence, which is all that some will read."""
    slower = [
        (each, own)
        for each, own in statements
        if own.verdict == "regression" and own.effect.gain_pct <= MUCH_SLOWER_PCT
    ]
    if not slower:
        return finding
    worst, own = min(slower, key=lambda pair: pair[1].effect.gain_pct)
    more = f", as {'does' if len(slower) == 2 else 'do'} {len(slower) - 1} more" if slower[1:] else ""
    first, dot, rest = finding.partition("). ")
    but = f", but {worst.mention} gets much slower ({own.metric.change(own.effect.gain_pct)}){more}."
    return f"{first}){but} {rest}" if dot else f"{finding.removesuffix('.')}{but}"


def of_the_schema(chosen: Configuration, changes: Factors) -> list[str]:
    """What the change takes, beyond settings for a server."""
    said = []
    if (schema := chosen.setup.get("schema")) and within("schema", changes):
        grown = f"{'adds' if schema['size_bytes'] >= 0 else 'frees'} {words.size(abs(schema['size_bytes']))}"
        said.append(f"The schema change took {schema['seconds']:.1f} s, and {grown}.")
    if queries := {key.partition(".")[0] for key in within("per_query", changes)}:
        said.append(
            f"Part of the gain is from settings for {len(queries)} of the queries, which their client must set."
        )
    return said


def in_words(statements: list[tuple[Statement, Judged]], metrics: list[Judged]) -> list[str]:
    """The sentences on what got worse."""
    slower = [f"{each.mention} got slower: its {own}" for each, own in statements if own.verdict == "regression"]
    more = f", and so did {len(slower) - MOST_NAMED} more" if len(slower) > MOST_NAMED else ""
    costs = "; ".join(str(each) for each in metrics if each.verdict == "regression")
    return [f"But {'; '.join(slower[:MOST_NAMED])}{more}." if slower else "", f"The cost: {costs}." if costs else ""]
