"""Each script's own metrics. One is named after its script, as in `checkout.p99_ms`."""

from __future__ import annotations

from .bundle import Transactions
from .histogram import Histogram

SCRIPT_METRICS = (
    "tps",
    "transactions",
    "failed",
    "skipped",
    "mean_ms",
    "p50_ms",
    "p90_ms",
    "p99_ms",
    "p999_ms",
    "max_ms",
)


def script_figures(log: Transactions, seconds: float) -> dict[str, float]:
    figures = {}
    for script, own in log.get("scripts", {}).items():
        histogram = Histogram.from_json(own["histogram"])
        counts = {"tps": histogram.count / seconds, "transactions": histogram.count}
        found = {**counts, "failed": own["failed"], "skipped": own["skipped"], **histogram.metrics()}
        figures.update({f"{script}.{name}": found[name] for name in SCRIPT_METRICS if name in found})
    return figures
