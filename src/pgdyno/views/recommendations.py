"""Advice, as the document that `recommend --json` and the API give."""

import dataclasses
from collections.abc import Sequence

from pgdyno.advice.advising import matching, sourced_advice
from pgdyno.advice.factors import influences
from pgdyno.advice.verdicts import Advice, Row
from pgdyno.model.records import Experiment, Json
from pgdyno.store.store import Store
from pgdyno.views import searches


def recommend(
    store: Store, experiment: Experiment, goal_keys: Json | None = None, where: Sequence[str] = (), pooled: bool = False
) -> Json:
    sourced = sourced_advice(store, experiment, goal_keys, pooled)
    wanted = {id(advice) for advice in matching([advice for _, advice in sourced], where)}
    documents = [
        advice_document(advice) | ({"experiments": ids} if pooled else {})
        for ids, advice in sourced
        if id(advice) in wanted
    ]
    search = searches.progress(store, experiment)
    return {"recommendations": documents, "notes": experiment.notes} | ({"tuning": search} if search else {})


def advice_document(advice: Advice) -> Json:
    return {
        "condition": advice.condition.given,
        "stand_in": advice.condition.stand_in,
        "objective": advice.metric.name,
        "verdict": advice.verdict,
        "summary": advice.summary,
        "alarms": advice.alarms,
        **{key: getattr(advice.chosen, key) for key in ("choices", "changes", "gain_pct", "interval_pct")},
        "more_repeats": advice.more_repeats,
        "costs": [
            {"metric": each.metric.name, "baseline": each.before, "chosen": each.after, "is_cost": each.is_cost}
            | {"gain_pct": each.effect.gain_pct, "interval_pct": each.effect.plain_interval_pct()}
            for each in advice.costs
        ],
        "excluded": [
            {"choices": row.choices, "reason": "; ".join(row.excluded)} for row in advice.rows[1:] if row.excluded
        ],
        "notes": advice.notes,
        "factors": [dataclasses.asdict(each) for each in influences(advice.condition, advice.goal)],
        "comparison": [_row_document(row, advice.metric.name) for row in advice.rows],
    }


def _row_document(row: Row, metric: str) -> Json:
    keys = ("choices", "changes", "mean", "gain_pct", "interval_pct")
    return {key: getattr(row, key) for key in keys} | {"values": row.configuration.values(metric)}
