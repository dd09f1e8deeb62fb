"""Every statement of each configuration against the baseline's."""

import difflib
import functools
import statistics
from collections import Counter
from typing import TypedDict, get_args

from pgdyno.advice import advising, side_effects
from pgdyno.advice.faults import faults_of
from pgdyno.advice.pairs import Pair
from pgdyno.advice.remarks import of_a_live_change, stated
from pgdyno.model.conditions import Configuration
from pgdyno.model.factors import Factors, describe_factors
from pgdyno.model.records import SEARCH, Experiment, Goal, StatedGain, Trial
from pgdyno.model.statements import Statement, StatementVerdict, statements_of
from pgdyno.store.store import Store
from pgdyno.tuning import found
from pgdyno_agent.formats.statements import LONE_SCRIPT

HARMFUL = ("failing", "different_result", "slower")
BY_TIME: dict[str, StatementVerdict] = {"regression": "slower", "improvement": "faster", "same": "same"}
MOST_TRIALS_FOR_PLANS = 5


class PlanLine(TypedDict):
    text: str
    differs: bool


class StatementRow(StatedGain):
    """Pairs have the baseline first. `ms` is the mean latency, and `share_pct` the part of all statements' time.

    `plan_changed` is null without two plans. A script's statement, from pg_stat_statements, `is_within_a_script`.
    `remedies` are what a search found for one that is slower, which no fresh trial has confirmed.
    """

    name: str
    text: str | None
    verdict: StatementVerdict
    error: str | None
    ms: tuple[float, float] | None
    share_pct: tuple[float, float]
    plan_changed: bool | None
    plans: tuple[list[PlanLine], list[PlanLine]]
    is_within_a_script: bool
    remedies: list[str]


class StatementComparison(TypedDict):
    """The most harmful statements come first. If it has none, `problem` says why."""

    condition: Factors
    choices: Factors
    baseline: Factors
    summary: str
    problem: str | None
    results_checked: bool
    statements: list[StatementRow]


class Statements(TypedDict):
    """`regression` is true if any statement is failing, has a different result or is slower."""

    comparisons: list[StatementComparison]
    regression: bool


def compare(store: Store, experiment: Experiment) -> Statements:
    searches = [
        each for each in store.trials.of(experiment.id) if each.stage == SEARCH and experiment.kind == "remedies"
    ]
    comparisons = [
        _Comparer(store, Pair(each.condition, configurations[0], own, configurations), each.goal, searches).document()
        for each in advising.advice_for(store, experiment)
        for configurations in [each.condition.configurations]
        for own in configurations[1:]
    ]
    is_harmed = any(row["verdict"] in HARMFUL for each in comparisons for row in each["statements"])
    return {"comparisons": comparisons, "regression": is_harmed}


class _Comparer:
    def __init__(self, store: Store, pair: Pair, goal: Goal, searches: list[Trial]) -> None:
        answers = (
            store.trials.details(each.id).get("found") for each in searches if each.combination == pair.second.number
        )
        self._changes = [change for each in answers if each for change in each["changes"]]
        self._store, self._pair, self._goal = store, pair, goal
        self._sides = pair.first, pair.second
        trials = {trial.id: trial for each in pair.beside or () for trial in each.measured}
        self._read = functools.cache(lambda number: self._statements(trials[number]))
        self._plans = functools.cache(store.trials.plans)

    def _statements(self, trial: Trial) -> dict[str, Statement]:
        """A script's own statements are known only from the server's figures."""
        if "statements" in trial.setup:
            return statements_of(trial)
        is_collected = "statements" in trial.setup.get("collect", [])
        own = statements_of(trial, self._store.trials.work(trial.id) if is_collected else None)
        if "mean_ms" in trial.metrics and not any(each.figures for each in own.values()):
            own[LONE_SCRIPT] = Statement(LONE_SCRIPT, figures=trial.metrics)
        for each in own.values():
            if (totals := each.on_server) and totals["calls"] and not each.figures:
                each.figures = {"mean_ms": totals["total_ms"] / totals["calls"], "tps": totals["calls"]}
        return own

    def document(self) -> StatementComparison:
        pair, rows = self._pair, self._rows() if all(each.measured for each in self._sides) else []
        label, counts = describe_factors(pair.second.choices), Counter(row["verdict"] for row in rows)
        said = ", ".join(f"{count} {verdict.replace('_', ' ')}" for verdict, count in counts.items())
        problem = None if rows and side_effects.has_comparable_statements(pair) else self._why_none()
        return {
            "condition": pair.condition.given,
            "choices": pair.second.choices,
            "baseline": pair.first.choices,
            "summary": " ".join(
                filter(
                    None, [f"With {label}: {'; '.join(filter(None, [said, problem]))}.", of_a_live_change(pair.second)]
                )
            ),
            "problem": problem,
            "results_checked": any(
                "digests" in own for trial in pair.second.measured for own in trial.setup.get("outcomes", {}).values()
            ),
            "statements": rows,
        }

    def _why_none(self) -> str:
        for whose, each in zip(("the baseline", "it"), self._sides, strict=True):
            if not each.measured:
                return f"{whose} has no result" + (f", since {each.failed[0].error}" if each.failed else "")
        if not side_effects.has_comparable_statements(self._pair):
            return "the two did not run at one rate, so their times cannot be compared"
        return "its trials have no latencies"

    def _rows(self) -> list[StatementRow]:
        judged = side_effects.on_statements(self._pair, self._goal, lambda trial: self._read(trial.id))
        timings, faults = {id(each): own for each, own in judged}, faults_of(self._pair.second, self._pair.first)
        spent = [self._spent(each) for each in self._sides]
        rows = []
        for key, statement in (
            self._read(self._pair.second.measured[0].id) | self._read(self._pair.first.measured[0].id)
        ).items():
            before, after = (self._all_of(key, each) for each in self._sides)
            timing, errors = timings.get(id(statement)), [_error(each) for each in (before, after)]
            if all(errors) and timing and timing.typical[0] == timing.typical[1]:
                timing = None  # Two timeouts are equal figures, and no measurement.
            verdict = (
                faults[key].verdict if key in faults else BY_TIME.get(timing.verdict if timing else "", "inconclusive")
            )
            plans = _marked(*(self._plan(key, each) for each in self._sides))
            rows.append(
                StatementRow(
                    name=statement.name,
                    text=statement.text,
                    verdict=verdict,
                    error=errors[1] or (errors[0] and f"only in the baseline: {errors[0]}"),
                    ms=timing.typical if timing else None,
                    share_pct=(spent[0].get(key, 0), spent[1].get(key, 0)),
                    plan_changed=plans[0] != plans[1] if all(plans) else None,
                    plans=plans,
                    remedies=self._remedies(statement.name) if verdict == "slower" else [],
                    is_within_a_script=bool(statement.on_server),
                    **stated(timing.effect if timing else None, side_effects.OF_A_STATEMENT),
                )
            )
        return sorted(rows, key=_harm)

    def _remedies(self, name: str) -> list[str]:
        ms = side_effects.OF_A_STATEMENT.format
        timed = ((found.title_of(each), each["statements"].get(name, (0, 0))) for each in self._changes)
        return [f"{title} (from {ms(before)} to {ms(after)})" for title, (before, after) in timed if after < before]

    def _all_of(self, key: str, side: Configuration) -> list[Statement]:
        return [own[key] for trial in side.measured if key in (own := self._read(trial.id))]

    def _spent(self, side: Configuration) -> dict[str, float]:
        """In per cent of the time that the client saw."""
        own: dict[str, float] = {}
        whole = 0.0
        for key, each in (pair for trial in side.measured for pair in self._read(trial.id).items()):
            ms = each.figures.get("tps", 0) * each.figures.get("mean_ms", 0)
            own[key], whole = own.get(key, 0) + ms, whole + (0 if each.on_server else ms)
        return {key: 100 * ms / whole for key, ms in own.items() if whole}

    def _plan(self, key: str, side: Configuration) -> list[str]:
        """The one that most of its trials had."""
        plans = []
        for trial in side.measured[:MOST_TRIALS_FOR_PLANS]:
            if own := self._read(trial.id).get(key):
                plans.append(own.on_server["plan"] if own.on_server else self._plans(trial.id).get(own.name))
        return list(statistics.mode([tuple(each) for each in plans if each] or [()]))


def _error(side: list[Statement]) -> str | None:
    return next((each.outcome["error"] for each in side if "error" in each.outcome), None)


def _harm(row: StatementRow) -> tuple[int, float]:
    return get_args(StatementVerdict).index(row["verdict"]), row["share_pct"][0] * (row["gain_pct"] or 0)


def _marked(before: list[str], after: list[str]) -> tuple[list[PlanLine], list[PlanLine]]:
    plans = [[PlanLine(text=line, differs=bool(before and after)) for line in each] for each in (before, after)]
    stripped = [[line.strip() for line in each] for each in (before, after)]
    for first, second, count in difflib.SequenceMatcher(None, stripped[0], stripped[1], False).get_matching_blocks():
        for line in (*plans[0][first : first + count], *plans[1][second : second + count]):
            line["differs"] = False
    return plans[0], plans[1]
