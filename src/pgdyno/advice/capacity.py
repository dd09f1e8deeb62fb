"""Puts the answer for the objective `max_rate` as the rates that configurations hold."""

from pgdyno.advice import remarks
from pgdyno.advice.intervals import mean_interval
from pgdyno.advice.rows import Row
from pgdyno.model.rates import MAX_RATE
from pgdyno.workloads.registry import METRICS

METRIC = METRICS[MAX_RATE]


def finding(usual: str, rows: list[Row], chosen: Row | None) -> str:
    """`usual` is the finding as it would be for any objective."""
    baseline = rows[0]
    if baseline.typical is None or not (limits := baseline.configuration.held_to):
        return usual
    if not (chosen and chosen.effect and usual.startswith("Change to")):
        own = f"The baseline holds {_rate(baseline)} at {limits}{_interval(baseline)}."
        return f"{own} No choice was varied." if len(rows) == 1 else f"{usual} {own}"
    said, odd = remarks.stated(chosen.effect, METRIC), usual.partition(remarks.gain(chosen.effect, METRIC))[2]
    return (
        f"Change to {chosen.label}: it holds {_rate(chosen)} at {limits}; the baseline holds "
        f"{_rate(baseline).removesuffix(' tps')}. "
        f"That is {said['in_words']} (95% interval: {said['interval_in_words']}){odd}"
    )


def _rate(row: Row) -> str:
    return METRIC.format(float(f"{row.typical:.3g}")) if row.typical else "no rate"


def _interval(row: Row) -> str:
    ends = mean_interval(row.configuration.values(MAX_RATE))
    return f" (95% interval: {ends[0]:,.0f} to {ends[1]:,.0f})" if ends and row.typical else ""
