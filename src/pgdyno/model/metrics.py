"""The metrics that every tool has, each with its unit and the direction that is better."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace

from pgdyno_agent.formats.histogram import SCRIPT_METRICS

TIMES_FROM, ENDLESS_TIMES = 3, 1000
SCRIPT_NAME = re.compile(r"(?!(?:workload|settings|storage|kernel|scripts)\b(?!-))\w[\w-]{0,59}")


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    unit: str
    higher_is_better: bool = False
    is_detail: bool = False  # Advice does not list it among a change's other effects.

    @property
    def is_latency(self) -> bool:
        return self.unit == "ms"

    def format(self, value: float) -> str:
        if self.unit == "bytes" and abs(value) >= 2**20:
            return f"{value / 2**20:,.1f} MB"
        number = f"{value:,.0f}" if abs(value) >= 999.5 or value == int(value) else f"{value:.4g}"
        return f"{number} {self.unit}".strip()

    def change(self, gain_pct: float) -> str:
        """Which way the metric went and how far, whether or not that is better."""
        ratio = max(0, 1 + (gain_pct if self.higher_is_better else -gain_pct) / 100)
        if 0 < ratio < 1 / ENDLESS_TIMES:  # Rounded, it would read as if nothing were left.
            return "over 99.9% lower"
        if ratio < TIMES_FROM:
            return f"{100 * abs(ratio - 1):.1f}% {'higher' if ratio >= 1 else 'lower'}"
        times = f"over {ENDLESS_TIMES:,}" if ratio > ENDLESS_TIMES else f"{ratio:,.{int(ratio < 10)}f}"
        return f"{times} times as {'long' if self.unit in ('ms', 's') else 'high'}"

    def difference(self, amount: float) -> str:
        return f"{self.format(abs(amount))} {'higher' if amount >= 0 else 'lower'}"


def script_of(name: str) -> tuple[str, str] | None:
    """The script and the metric, for a name such as `checkout.p99_ms`."""
    script, _, metric = name.rpartition(".")
    return (script, metric) if metric in SCRIPT_METRICS and SCRIPT_NAME.fullmatch(script) else None


class Metrics(dict[str, Metric]):
    """It lists the metrics of a whole trial, and also has those of any script."""

    def __missing__(self, name: str) -> Metric:
        if not (own := script_of(name)):
            raise KeyError(name)
        return replace(self[own[1]], name=name, title=f"{own[0]}'s {self[own[1]].title}")

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or (isinstance(name, str) and script_of(name) is not None)

    def in_order(self, names: Iterable[str]) -> list[str]:
        wanted = set(names)
        return [*(name for name in self if name in wanted), *sorted(filter(script_of, wanted))]


COMMON_METRICS = (
    Metric("tps", "throughput", "tps", higher_is_better=True),
    Metric("max_rate", "highest rate within the limits", "tps", higher_is_better=True),
    Metric("transactions", "transactions", "", higher_is_better=True, is_detail=True),
    Metric("failed", "failed transactions", ""),
    Metric("skipped", "skipped transactions", ""),
    Metric("elapsed_s", "elapsed time", "s"),
    Metric("mean_ms", "mean latency", "ms"),
    Metric("stddev_ms", "deviation of latency", "ms"),
    Metric("p50_ms", "median latency", "ms"),
    Metric("p90_ms", "90th percentile latency", "ms"),
    Metric("p99_ms", "99th percentile latency", "ms"),
    Metric("p999_ms", "99.9th percentile latency", "ms"),
    Metric("tenth_worst_ms", "tenth-worst latency", "ms"),
    Metric("max_ms", "worst latency", "ms"),
    Metric("notpm", "New Order throughput", "per minute", higher_is_better=True),
    Metric("checkpoints", "checkpoints", "", is_detail=True),
    Metric("checkpoint_max_s", "longest checkpoint", "s"),
    Metric("wal_bytes", "WAL generated", "bytes"),
    Metric("wal_write_bytes", "WAL handed to the kernel", "bytes"),
    Metric("wal_device_write_bytes", "data written to the WAL's device", "bytes"),
    Metric("wal_device_read_bytes", "data read from the WAL's device", "bytes"),
    Metric("wal_bytes_per_txn", "WAL generated per transaction", "bytes"),
    Metric("wal_write_bytes_per_txn", "WAL handed to the kernel per transaction", "bytes"),
    Metric("wal_device_write_bytes_per_txn", "data written to the WAL's device per transaction", "bytes"),
    Metric("wal_size_bytes", "peak size of the WAL", "bytes"),
    Metric("replay_lag_s", "standby's worst replay lag", "s"),
    Metric("pool_wait_ms", "mean wait in the pooler", "ms"),
    Metric("recovery_s", "recovery time", "s"),
    Metric("schema_s", "time of the schema change", "s", is_detail=True),
    Metric("schema_bytes", "size of the schema change", "bytes", is_detail=True),
    Metric("lock_wait_s", "sessions' wait for the schema change", "s", is_detail=True),
    Metric("longest_lock_wait_s", "longest wait for the schema change", "s", is_detail=True),
    Metric("lost_commits", "lost commits", "", is_detail=True),
)
HEADLINES = (
    "max_rate",
    "geomean_ms",
    "total_s",
    "tps",
    "notpm",
    "elapsed_s",
    "p99_ms",
    "max_ms",
    "checkpoints",
    "replay_lag_s",
    "lost_commits",
    "recovery_s",
)


def headline_metrics(objective: str, measured: Container[str]) -> list[str]:
    """The few metrics that a table of trials has room for."""
    return [name for name in dict.fromkeys([objective, *HEADLINES]) if name in measured]
