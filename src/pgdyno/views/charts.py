"""An experiment's results against the load, and across two factors."""

import statistics
from collections.abc import Collection
from typing import NotRequired, TypedDict

from pgdyno.errors import BadInput
from pgdyno.model.factors import Factors, Value, section_of
from pgdyno.model.rates import MAX_RATE
from pgdyno.model.records import SEARCH, Experiment, Trial
from pgdyno.settings.spellings import natural
from pgdyno.store.cache import remembered
from pgdyno.store.store import Store
from pgdyno.views import cached
from pgdyno.views.overview import overview_of
from pgdyno.workloads.registry import METRICS

LOAD_KEYS = ("workload.clients", "workload.connections", "workload.rate")
MOST_LEVELS = 24


class LoadLine(TypedDict):
    """A point has its `trial`, its `load`, and each of the metrics."""

    choices: Factors
    points: list[dict[str, float | None]]


class AgainstLoad(TypedDict):
    """With `limits`, the points are the runs of searches for the highest rate that keeps them."""

    factor: str
    metrics: list[str]
    lines: list[LoadLine]
    limits: NotRequired[dict[str, float]]


class Axis(TypedDict):
    factor: str
    values: list[Value]


class Cell(TypedDict):
    x: Value
    y: Value
    mean: float
    trials: int


class HeatMap(TypedDict):
    metric: str
    factors: list[str]
    x: Axis
    y: Axis
    averaged_over: list[str]
    cells: list[Cell]


def _alongside(trials: dict[int, Trial], finding: cached.Finding, free: Collection[str]) -> list[Trial]:
    """The measured trials that share the finding's condition in all but the `free` factors."""
    model = trials[finding.trials[0][0]]
    given = {key: model.factors[key] for key in finding.advice["condition"] if key in model.factors and key not in free}
    any_disk = any(section_of(key) == "storage" or key == "variant" for key in free)
    return [
        trial
        for trial in trials.values()
        if trial.state == "done"
        and trial.stage != SEARCH
        and trial.host_kind == model.host_kind
        and (any_disk or trial.stand_in == model.stand_in)
        and given.items() <= trial.factors.items()
        and not trial.warns("aborted")
    ]


@remembered
def against_load(store: Store, experiment: Experiment, finding: cached.Finding) -> AgainstLoad | None:
    """Throughput and latency at each number of clients, for each configuration."""
    overview = overview_of(store, experiment)
    if MAX_RATE in overview.metrics:
        return _against_rate(store, finding)
    if not (key := next((key for key in LOAD_KEYS if key in overview.levels), None)):
        return None
    latency = [name for name in (finding.advice["objective"], "p99_ms", "mean_ms") if METRICS[name].is_latency]
    metrics = ["tps", *[name for name in latency if name in overview.metrics][:1]]
    lines: dict[str, LoadLine] = {}
    everything = cached.trials_of(store, experiment)
    # A sweep often raises the threads or the scale along with the clients.
    followers = [
        other
        for other in finding.advice["condition"]
        if len({(t.factors.get(key), t.factors.get(other)) for t in everything.values()}) == len(overview.levels[key])
    ]
    trials = _alongside(everything, finding, [key, *followers])
    for trial in sorted((trial for trial in trials if key in trial.factors), key=lambda trial: trial.combination):
        choices = {k: v for k, v in trial.factors.items() if k != key and k not in finding.advice["condition"]}
        point = {
            "trial": trial.id,
            "load": natural(trial.factors[key])[1],
            **{m: trial.metrics.get(m) for m in metrics},
        }
        lines.setdefault(repr(choices), {"choices": choices, "points": []})["points"].append(point)
    return {"factor": key, "metrics": metrics, "lines": list(lines.values())} if lines else None


def _against_rate(store: Store, finding: cached.Finding) -> AgainstLoad | None:
    lines: list[LoadLine] = []
    limits: dict[str, float] = {}
    for row, ids in zip(finding.advice["comparison"], finding.trials[:MOST_LEVELS], strict=False):
        steps = [
            (number, step) for number in ids[:MOST_LEVELS] for step in store.trials.details(number).get("rates", [])
        ]
        limits = limits or (store.trials.spec(ids[0])["workload"]["rate_limits"] if steps else {})
        points = [
            {"trial": number, "load": step["rate"], **{name: step["figures"].get(name) for name in limits}}
            for number, step in steps
            if step["rate"]
        ]
        lines += [LoadLine(choices=row["choices"], points=points)] if points else []
    latencies = [name for name in limits if METRICS[name].is_latency]
    return {"factor": "workload.rate", "metrics": latencies, "lines": lines, "limits": limits} if lines else None


@remembered
def heat_map(store: Store, experiment: Experiment, finding: cached.Finding, x: str = "", y: str = "") -> HeatMap | None:
    """The objective's mean for each pair of values, over the repeats and the other choices."""
    levels = {key: each for key, each in overview_of(store, experiment).levels.items() if len(each) <= MOST_LEVELS}
    if len(levels) < 2:
        return None
    for key in {x, y} - {"", *levels}:
        raise BadInput(f"a heat map takes two of {', '.join(levels)}, not {key[:100]!r}")
    y = y or next(key for key in levels if key != x)
    x = x if x and x != y else next(key for key in levels if key != y)
    metric = finding.advice["objective"]
    cells: dict[tuple[Value, Value], list[float]] = {}
    for trial in _alongside(cached.trials_of(store, experiment), finding, [x, y]):
        if metric in trial.metrics and x in trial.factors and y in trial.factors:
            cells.setdefault((trial.factors[x], trial.factors[y]), []).append(trial.metrics[metric])
    return {
        "metric": metric,
        "factors": list(levels),
        "x": {"factor": x, "values": levels[x]},
        "y": {"factor": y, "values": levels[y]},
        "averaged_over": [key for key in finding.advice["choices"] if key in levels and key not in (x, y)],
        "cells": [{"x": at[0], "y": at[1], "mean": statistics.fmean(v), "trials": len(v)} for at, v in cells.items()],
    }


class Charts(TypedDict):
    against_load: AgainstLoad | None
    heat_map: HeatMap | None


def charts_of(store: Store, experiment: Experiment, x: str, y: str) -> Charts:
    if not (findings := cached.findings_of(store, experiment)):
        return {"against_load": None, "heat_map": None}
    finding = findings[cached.place_of(store, experiment) - 1]
    return {
        "against_load": against_load(store, experiment, finding),
        "heat_map": heat_map(store, experiment, finding, x, y),
    }
