"""Advice, as the document that `recommend --json` and the API give."""

import statistics
from typing import NotRequired, TypedDict, cast

from pgdyno.advice.advising import sourced_advice
from pgdyno.advice.factors import influences
from pgdyno.advice.intervals import mean_interval
from pgdyno.advice.pairs import Judged
from pgdyno.advice.remarks import stated
from pgdyno.advice.rows import Row
from pgdyno.advice.verdicts import Advice
from pgdyno.model.factors import Factors
from pgdyno.model.metrics import Metric
from pgdyno.model.records import AdviceVerdict, Experiment, Json, PairVerdict, StatedGain
from pgdyno.model.statements import Statement
from pgdyno.store.store import Store
from pgdyno.views import searches
from pgdyno.views.searches import Tuning
from pgdyno.views.summaries import HistoryPart, history_part


class ComparedRow(StatedGain):
    """`mean` is arithmetic, or the baseline's moved by the gain if only some pooled experiments had it.

    The gain is the ratio of `typical` to the baseline's, and `average` says what that is.

    `own_interval` is that of its own average, and has in it all the drift that the gain is free of.
    """

    own_interval: tuple[float, float] | None
    choices: Factors
    changes: Factors
    mean: float | None
    typical: float | None
    values: list[float]


class OtherMetric(StatedGain):
    """`baseline` and `chosen` are arithmetic means. `typical` has the two averages that the gain is the ratio of."""

    metric: str
    baseline: float
    chosen: float
    typical: tuple[float, float]
    is_cost: bool
    verdict: PairVerdict


class ScriptRow(StatedGain):
    """A script's mean latency. `typical` is before and after, and a replay's statement has its `text`."""

    name: str
    text: str | None
    tps: float
    typical: tuple[float, float]
    is_slower: bool
    verdict: PairVerdict


class Exclusion(TypedDict):
    choices: Factors
    reason: str


class FactorInfluence(TypedDict):
    factors: tuple[str, ...]
    share_pct: float
    span_pct: float
    p_value: float | None
    matters: bool


class _Recommendation(StatedGain):
    condition: Factors
    stand_in: str | None
    objective: str
    average: str
    baseline: Factors
    verdict: AdviceVerdict
    summary: str
    alarms: list[str]
    choices: Factors
    changes: Factors
    more_repeats: int | None
    costs: list[OtherMetric]
    excluded: list[Exclusion]
    notes: list[str]
    factors: list[FactorInfluence]
    comparison: list[ComparedRow]
    scripts: list[ScriptRow]
    scripts_of: Factors | None


class Recommendation(_Recommendation, total=False):
    """For one condition. `choices` are the baseline's unless the verdict is `change`."""

    experiments: list[int]


class Recommendations(HistoryPart):
    recommendations: list[Recommendation]
    notes: list[str]
    tuning: NotRequired[Tuning]


def recommend(store: Store, experiment: Experiment, goal_keys: Json | None = None) -> Recommendations:
    documents = [
        advice_document(advice) | {"experiments": ids} if advice.goal.pooled else advice_document(advice)
        for ids, advice in sourced_advice(store, experiment, goal_keys)
    ]
    whole = cast(
        Recommendations, {"recommendations": documents, "notes": experiment.notes, **history_part(store, experiment)}
    )
    return whole | {"tuning": search} if (search := searches.progress(store, experiment)) else whole


def advice_document(advice: Advice) -> Recommendation:
    document: _Recommendation = {
        "condition": advice.condition.given,
        "stand_in": advice.condition.stand_in,
        "objective": advice.metric.name,
        "average": advice.average,
        "baseline": advice.rows[0].choices,
        "verdict": advice.verdict,
        "summary": advice.summary,
        "alarms": advice.alarms,
        "choices": advice.chosen.choices,
        "changes": advice.chosen.changes,
        **stated(advice.chosen.effect, advice.metric),
        "more_repeats": advice.more_repeats,
        "costs": [
            {
                "metric": each.metric.name,
                "baseline": statistics.fmean(advice.rows[0].configuration.values(each.metric.name)),
                "chosen": statistics.fmean(advice.chosen.configuration.values(each.metric.name)),
                "is_cost": each.verdict == "regression",
                "verdict": each.verdict,
                "typical": each.typical,
                **stated(each.effect, each.metric),
            }
            for each in advice.costs
        ],
        "excluded": [
            {"choices": row.choices, "reason": "; ".join(row.excluded)} for row in advice.rows[1:] if row.excluded
        ],
        "notes": advice.notes,
        "factors": [cast(FactorInfluence, vars(each)) for each in influences(advice.condition, advice.goal)],
        "comparison": [_row_document(row, advice.metric) for row in advice.rows],
        "scripts": script_rows(advice.scripts),
        "scripts_of": advice.rival.choices if advice.rival and advice.scripts else None,
    }
    return cast(Recommendation, document)


def script_rows(statements: list[tuple[Statement, Judged]]) -> list[ScriptRow]:
    return [
        {
            "name": each.name,
            "text": each.text,
            "tps": each.figures.get("tps", 0),
            "typical": own.typical,
            "is_slower": own.verdict == "regression",
            "verdict": own.verdict,
            **stated(own.effect, own.metric),
        }
        for each, own in statements
    ]


def _row_document(row: Row, metric: Metric) -> ComparedRow:
    return {
        "choices": row.choices,
        "changes": row.changes,
        "mean": row.mean,
        "typical": row.typical,
        "own_interval": mean_interval(row.configuration.values(metric.name)),
        **stated(row.effect, metric),
        "values": row.configuration.values(metric.name),
    }
