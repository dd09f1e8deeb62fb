"""A trial's metrics, from what its bundle holds. Rates, latencies and counters cover the measured window."""

import bisect
import itertools
from dataclasses import dataclass
from functools import cached_property

from pgdyno.model.rates import MAX_RATE
from pgdyno.model.records import Bundle, Checkpoint
from pgdyno.model.turns import BY_THE_CLOCK, OF_CHECKPOINTS, TAIL_LATENCIES
from pgdyno.workloads.descriptor import Workload
from pgdyno.workloads.registry import TOOLS
from pgdyno_agent.formats.bundle import Sample, Window
from pgdyno_agent.formats.histogram import Histogram, script_figures

PER_TRANSACTION = ("wal_bytes", "wal_write_bytes", "wal_device_write_bytes")


@dataclass(frozen=True)
class Measurement:
    """A bundle that got as far as the end of its load."""

    bundle: Bundle

    @property
    def tool(self) -> type[Workload]:
        return TOOLS[self.bundle.spec["workload"].get("tool", "pgbench")]

    @property
    def window(self) -> Window:
        return self.bundle.parts["window"]

    @property
    def seconds(self) -> float:
        return float(self.window["end"] - self.window["start"])

    @cached_property
    def _times(self) -> list[float]:
        return [sample["time"] for sample in self.bundle.parts["samples"]]

    def _index_at(self, moment: float) -> int:
        after = bisect.bisect_left(self._times, moment, hi=len(self._times) - 1)
        return min((after, max(0, after - 1)), key=lambda index: abs(self._times[index] - moment))

    def sample_at(self, moment: float) -> Sample:
        """The nearest sample. They are taken on the load's whole seconds, and at its end."""
        return self.bundle.parts["samples"][self._index_at(moment)]

    @cached_property
    def samples(self) -> list[Sample]:
        first, last = self._index_at(self.window["count_from"]), self._index_at(self.window["end"])
        return list(self.bundle.parts["samples"][first : last + 1])

    @cached_property
    def histogram(self) -> Histogram:
        return Histogram.from_json(self.bundle.parts["transactions"]["histogram"])

    @cached_property
    def checkpoints(self) -> list[Checkpoint]:
        """Those that were at work during some of the window."""
        start, end = self.window["count_from"], self.window["end"]
        return [
            c for c in self.bundle.checkpoints if c.start <= end and (c.total_s is None or c.start + c.total_s > start)
        ]


def device_use(samples: list[Sample]) -> dict[str, dict[str, int]]:
    first, last = samples[0]["devices"], samples[-1]["devices"]
    return {role: {name: last[role][name] - count for name, count in first[role].items()} for role in first}


def metrics_of(measurement: Measurement) -> dict[str, float]:
    log, count = measurement.bundle.parts["transactions"], measurement.histogram.count
    metrics = {
        "tps": count / measurement.seconds,
        "transactions": count,
        "failed": log["failed"],
        "skipped": log["skipped"],
    }
    if steps := measurement.bundle.parts.get("rates"):
        metrics[MAX_RATE] = (steps[-1]["rate"] or 0) * steps[-1]["kept"]
    workload = measurement.bundle.spec["workload"]
    if workload.get("transactions") or ("replay" in log and not workload["duration_s"]):
        metrics["elapsed_s"] = measurement.seconds
    metrics |= measurement.tool.read_own_metrics(log)
    metrics |= measurement.histogram.metrics() | _checkpoints(measurement) | _wal(measurement, measurement.samples)
    metrics |= _wal_per_transaction(measurement)
    if crash := measurement.bundle.parts.get("crash"):
        metrics |= {name: crash[name] for name in ("lost_commits", "recovery_s") if name in crash}
    if schema := measurement.bundle.parts.get("schema"):
        metrics |= {"schema_s": schema["seconds"], "schema_bytes": max(0, schema["size_bytes"])}
    elif "schema" in measurement.bundle.spec:
        metrics |= {"schema_s": 0, "schema_bytes": 0}
    if live := measurement.bundle.parts.get("live_change"):
        metrics |= {
            "schema_s": live["seconds"],
            "lock_wait_s": live["waited_s"],
            "longest_lock_wait_s": live["longest_wait_s"],
        }
        metrics.pop("schema_bytes", None)
    if lags := [lag for sample in measurement.samples if (lag := sample.get("replay_lag_s")) is not None]:
        metrics["replay_lag_s"] = max(lags)
    if pooler := measurement.bundle.parts.get("pooler"):
        metrics["pool_wait_ms"] = pooler["wait_ms"]
    metrics |= script_figures(log, measurement.seconds)
    unjudged = (*TAIL_LATENCIES, *OF_CHECKPOINTS, *BY_THE_CLOCK) if "turns" in measurement.bundle.parts else ()
    return {name: value for name, value in metrics.items() if name.rpartition(".")[2] not in unjudged}


def _checkpoints(measurement: Measurement) -> dict[str, float]:
    end = measurement.window["end"]
    lengths = [c.total_s for c in measurement.checkpoints if c.total_s is not None and c.start + c.total_s <= end]
    return {"checkpoints": len(lengths)} | ({"checkpoint_max_s": max(lengths)} if lengths else {})


def _wal_per_transaction(measurement: Measurement) -> dict[str, float]:
    """Over whole checkpoint cycles if any, to the nearest second, since full-page images crowd their start."""
    samples, count = measurement.samples, measurement.histogram.count
    origin, length = measurement.window["count_from"], int(measurement.window["end"] - measurement.window["count_from"])
    starts = [second for each in measurement.checkpoints if 0 <= (second := int(each.start - origin)) <= length]
    if len(set(starts)) > 1:
        first, last = min(starts), max(starts)
        count = sum(row[1] for row in measurement.bundle.parts["transactions"]["seconds"] if first <= row[0] < last)
        samples = [measurement.sample_at(origin + first), measurement.sample_at(origin + last)]
    totals = _wal(measurement, samples) if count else {}
    return {f"{name}_per_txn": totals[name] / count for name in PER_TRANSACTION if name in totals}


def _wal(measurement: Measurement, samples: list[Sample]) -> dict[str, float]:
    wal: dict[str, float] = {
        "wal_bytes": samples[-1]["lsn"] - samples[0]["lsn"],
        "wal_size_bytes": max(sample["wal_used_bytes"] for sample in samples),
    }
    if samples[0]["reported_write_bytes"] is not None:
        everything = measurement.bundle.parts["samples"]
        wal["wal_write_bytes"] = round(_written_by(samples[-1], everything) - _written_by(samples[0], everything))
    role = "wal" if "wal" in measurement.bundle.parts["storage"] else "data"
    if device := device_use(samples).get(role):
        wal |= {"wal_device_write_bytes": device["write_bytes"], "wal_device_read_bytes": device["read_bytes"]}
    return wal


def _written_by(edge: Sample, samples: list[Sample]) -> float:
    """The bytes handed to the kernel when `edge` was taken.

    Backends report up to a second late, so the counter at that moment is behind. They report the WAL
    generated along with it, and the WAL position is never late, so it tells where on the curve of the
    one against the other the edge lies.
    """
    first, last = samples[0], samples[-1]
    share = (edge["lsn"] - first["lsn"]) / max(1, last["lsn"] - first["lsn"])
    generated = first["reported_wal_bytes"] + share * (last["reported_wal_bytes"] - first["reported_wal_bytes"])
    if share >= 1:
        return _written(last)
    for before, after in itertools.pairwise(samples):
        low, high = before["reported_wal_bytes"], after["reported_wal_bytes"]
        if share and low < generated <= high:
            return _written(before) + (generated - low) / (high - low) * (_written(after) - _written(before))
    return _written(edge)


def _written(sample: Sample) -> float:
    return float(sample["reported_write_bytes"] or 0)
