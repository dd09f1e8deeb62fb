"""Puts the answer for the objective `max_rate` as the rates that configurations hold."""

from pgdyno.advice import remarks
from pgdyno.advice.intervals import mean_interval
from pgdyno.advice.rows import Row
from pgdyno.model.rates import MAX_RATE
from pgdyno.workloads.registry import METRICS

METRIC = METRICS[MAX_RATE]


def is_known(baseline: Row) -> bool:
    return baseline.typical is not None and bool(baseline.configuration.held_to)


def change(baseline: Row, chosen: Row) -> str:
    """The part of the finding after its colon."""
    assert chosen.effect
    said = remarks.stated(chosen.effect, METRIC)
    return (
        f"it holds {_rate(chosen)} at {baseline.configuration.held_to}; the baseline holds "
        f"{_rate(baseline).removesuffix(' tps')}. "
        f"That is {said['in_words']} (95% interval: {said['interval_in_words']})"
    )


def without_a_change(finding: str, rows: list[Row]) -> str:
    baseline = rows[0]
    own = f"The baseline holds {_rate(baseline)} at {baseline.configuration.held_to}{_interval(baseline)}."
    return f"{own} No choice was varied." if len(rows) == 1 else f"{finding} {own}"


def _rate(row: Row) -> str:
    return METRIC.format(float(f"{row.typical:.3g}")) if row.typical else "no rate"


def _interval(row: Row) -> str:
    ends = mean_interval(row.configuration.values(MAX_RATE))
    return f" (95% interval: {ends[0]:,.0f} to {ends[1]:,.0f})" if ends and row.typical else ""
