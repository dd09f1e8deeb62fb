"""What the server did during a trial, from its counters and from what was collected."""

import bisect
import math
from collections import Counter
from typing import cast

from pgdyno.model.setups import BACKGROUND, WAIT, AutovacuumRun, Series, Work
from pgdyno.results.figures import Measurement
from pgdyno_agent.formats.collected import CLIENT, Collected, Looks, StatementTotals

MOST_FUNCTIONS, MOST_WAITS_DRAWN, MOST_BACKGROUND_DRAWN = 200, 7, 8
AMOUNTS = ("calls", "total_ms", "rows", "read_blocks", "temp_bytes", "wal_bytes")
SLACK_S = 0.3  # A sample is taken just after its whole second.
NO_IO = "pg_stat_io came with PostgreSQL 16"


def _collected(measurement: Measurement) -> Collected:
    return measurement.bundle.parts.get("collected", {})


def work_of(measurement: Measurement) -> Work:
    first, last, collected = measurement.samples[0], measurement.samples[-1], _collected(measurement)
    work, seconds = Work(missing=dict(collected.get("missing", {}))), measurement.seconds
    if counters := last.get("counters"):
        work["counters"] = {
            name: (count - first.get("counters", {}).get(name, 0)) / seconds for name, count in counters.items()
        }
        work["counters"]["wal_bytes"] = (last["lsn"] - first["lsn"]) / seconds
        work["counters"]["autovacuum_s"] = sum(len(each.get("autovacuum", [])) for each in measurement.samples) / len(
            measurement.samples
        )
        work["missing"] |= {} if "client_writes" in counters else {"the I/O counters": NO_IO}
    measured = [each for each in collected.get("waits", []) if first["time"] < each["time"] <= last["time"]]
    if looks := sum(each["looks"] for each in measured):
        work["waits"] = {wait: count / looks for wait, count in _totals(measured, is_client=True).most_common()}
    if (profile := collected.get("profile")) and profile["seconds"] > 0 < profile["hertz"]:
        own = Counter[str]()
        for stack, count in profile["stacks"].items():
            own[stack.rpartition(";")[2]] += count
        work["functions"] = {
            name: count / profile["hertz"] / profile["seconds"] for name, count in own.most_common(MOST_FUNCTIONS)
        }
    if (statements := collected.get("statements")) and statements["seconds"] > 0:
        work["statements"] = [
            cast(
                StatementTotals,
                each | {key: cast(dict[str, float], each)[key] / statements["seconds"] for key in AMOUNTS},
            )
            for each in statements["totals"]
        ]
    return work


def _totals(seconds: list[Looks], is_client: bool) -> Counter[str]:
    totals = Counter[str]()
    for process, counts in (pair for each in seconds for pair in each["counts"].items()):
        if (process == CLIENT) == is_client:
            totals.update({wait if is_client else f"{process} in {wait}": count for wait, count in counts.items()})
    return totals


def _looks_in(measurement: Measurement, seconds: list[float | None]) -> list[list[Looks]]:
    """A stall makes the sample late that ends a batch of looks. A second with no batch takes the one that spans it."""
    if not (batches := _collected(measurement).get("waits", [])):
        return []
    origin = measurement.window["count_from"]
    ends, length = [each["time"] - origin for each in batches], measurement.window["end"] - origin
    by_second: dict[int, list[Looks]] = {}
    for end, each in zip(ends, batches, strict=True):
        by_second.setdefault(math.ceil(end - SLACK_S) - 1, []).append(each)

    def spanning(second: int) -> list[Looks]:
        index = bisect.bisect_left(ends, (second + min(second + 1, length)) / 2)
        return batches[index : index + 1] if index else []

    return [by_second.get(second) or spanning(second) for second in (int(each or 0) for each in seconds)]


def wait_columns(measurement: Measurement, seconds: list[float | None]) -> Series:
    """The mean number of processes in each of the commonest waits, and in any that ruled a second."""
    rows, columns = _looks_in(measurement, seconds), Series()
    for prefix, most in ((WAIT, MOST_WAITS_DRAWN), (BACKGROUND, MOST_BACKGROUND_DRAWN)) if rows else ():
        counted = [(_totals(row, prefix == WAIT), sum(each["looks"] for each in row)) for row in rows]
        # By squares, so that a wait that fills a few seconds is not lost behind those that are always there a little.
        weights = Counter[str]()
        for counts, _ in counted:
            weights.update({name: count**2 for name, count in counts.items()})
        names = [name for name, _ in weights.most_common(most)]
        for name in names:
            columns[prefix + name] = [round(counts[name] / looks, 3) if looks else None for counts, looks in counted]
        if prefix == WAIT and len(weights) > most:
            rest = [(counts.total() - sum(counts[name] for name in names), looks) for counts, looks in counted]
            columns[f"{WAIT}others"] = [round(count / looks, 3) if looks else None for count, looks in rest]
    return columns


def autovacuum_runs(measurement: Measurement) -> list[AutovacuumRun]:
    """A run that falls between two samples is not seen."""
    samples, origin = measurement.bundle.parts["samples"], measurement.window["count_from"]
    runs: list[AutovacuumRun] = []
    under_way: dict[str, AutovacuumRun] = {}
    for sample in samples:
        second = round(sample["time"] - origin, 3)
        under_way = {task: run for task, run in under_way.items() if task in sample.get("autovacuum", [])}
        for task in sample.get("autovacuum", []):
            if task not in under_way:
                runs.append(
                    under_way.setdefault(
                        task, {"start": second - 0.5, "end": second, "task": task.removeprefix("autovacuum: ")}
                    )
                )
            under_way[task]["end"] = second + 0.5
    return runs
