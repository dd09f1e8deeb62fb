"""A trial second by second, as columns. Second 0 is the first measured one; warm-up is negative."""

import math

from pgdyno.model.setups import Series
from pgdyno.results.figures import Measurement
from pgdyno_agent.formats.bundle import Sample, StoredHistogram

SLIVER_S = 0.05
IDLE_STATES = ("idle", "iowait", "steal")


def cpu_shares(before: dict[str, int], after: dict[str, int]) -> dict[str, float]:
    """The share of all CPUs' time that was busy, waiting for I/O, or taken by the hypervisor."""
    ticks = {state: after[state] - count for state, count in before.items()}
    total = max(1, sum(ticks.values()))
    busy = sum(count for state, count in ticks.items() if state not in IDLE_STATES)
    return {"busy": busy / total, "iowait": ticks["iowait"] / total, "steal": ticks["steal"] / total}


def series_of(measurement: Measurement) -> Series:
    """A second in which nothing finished has a rate of 0 and no latency.

    A last, partial second has no row, since a few transactions would make its rate wild. Only a sole one is scaled up.
    """
    origin = measurement.window["count_from"]
    finished = {row[0]: row[1:] for row in measurement.bundle.parts["transactions"]["seconds"]}
    rows = []
    length = measurement.window["end"] - origin
    for second in range(round(measurement.window["launched"] - origin), max(1, math.floor(length + SLIVER_S))):
        count, total_us, worst_us = finished.get(second, (0, 0, 0))
        row: dict[str, float] = {
            "second": second,
            "tps": count / length if second == 0 and 0 < length < 1 - SLIVER_S else count,
        }
        if count:
            row |= {"mean_ms": total_us / count / 1000, "max_ms": worst_us / 1000}
        before, after = measurement.sample_at(origin + second), measurement.sample_at(origin + second + 1)
        if after["time"] > before["time"]:
            row |= _host_use(before, after)
        rows.append(row)
    columns = dict.fromkeys(name for row in rows for name in row)
    series: Series = {name: [round(row[name], 3) if name in row else None for row in rows] for name in columns}
    return with_the_worst(series, measurement.bundle.parts["transactions"]["histogram"])


def with_the_worst(series: Series, histogram: StoredHistogram | None) -> Series:
    """A worst response that no row has ended after the last one, and counts there."""
    if not (histogram and histogram["worst"] and series.get("second")):
        return series
    worst_ms, column = histogram["worst"][0] / 1000, series.get("max_ms") or [None] * len(series["second"])
    measured = [value or 0 for second, value in zip(series["second"], column, strict=True) if (second or 0) >= 0]
    return series if max(measured, default=0) >= worst_ms else series | {"max_ms": [*column[:-1], worst_ms]}


def _host_use(before: Sample, after: Sample) -> dict[str, float]:
    elapsed = after["time"] - before["time"]
    use = {"wal_bytes_per_s": (after["lsn"] - before["lsn"]) / elapsed}
    use |= {name: after[name] for name in ("dirty_bytes", "writeback_bytes")}
    use |= {
        f"cpu_{state}_pct": 100 * share for state, share in cpu_shares(before["cpu_ticks"], after["cpu_ticks"]).items()
    }
    if (lag_s := after.get("replay_lag_s")) is not None:
        use["replay_lag_s"] = lag_s
    for role, counters in after["devices"].items():
        use |= {
            f"{role}_device_{name}_per_s": (n - before["devices"][role][name]) / elapsed for name, n in counters.items()
        }
    return use
