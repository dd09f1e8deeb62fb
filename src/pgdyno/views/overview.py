"""An experiment seen whole: what it measured, what was wrong, and its results against load and across two factors."""

import math
import statistics
from collections.abc import Collection
from dataclasses import dataclass

from pgdyno.errors import BadInput
from pgdyno.model.factors import Value
from pgdyno.model.metrics import METRICS
from pgdyno.model.records import Experiment, Json, Trial
from pgdyno.model.states import SEARCH
from pgdyno.store.store import Store
from pgdyno.views import cached, summaries
from pgdyno.views.browsing import factor_keys, natural
from pgdyno.views.cache import remembered

LOAD_KEYS = ("workload.clients", "workload.connections", "workload.rate")
MOST_LEVELS = 24
MOST_IN_OWN_ORDER = 16


@dataclass(frozen=True)
class Overview:
    """`levels` has the factors that took several values. `concerns` has each warning, and failures, counted."""

    description: str
    factors: list[str]
    levels: dict[str, list[Value]]
    metrics: list[str]
    concerns: list[Json]


@remembered
def overview_of(store: Store, experiment: Experiment) -> Overview:
    trials = cached.trials_of(store, experiment).values()
    keys, compared = factor_keys(trials), [trial for trial in trials if trial.stage != SEARCH]
    levels = {key: sorted({t.factors[key] for t in compared if key in t.factors}, key=natural) for key in keys}
    measured = {name for trial in trials for name in trial.metrics}
    return Overview(
        summaries.description(store, experiment),
        keys,
        {key: values for key, values in levels.items() if len(values) > 1},
        [name for name in METRICS if name in measured],
        _concerns(trials),
    )


def _concerns(trials: Collection[Trial]) -> list[Json]:
    found: dict[str | None, Json] = {}
    for trial in trials:
        own: dict[str | None, str | None] = {None: trial.error} if trial.state == "failed" else {}
        own |= {warning.code: warning.message for warning in trial.warnings if trial.state != "superseded"}
        for code, message in own.items():
            found.setdefault(code, {"warning": code, "trials": 0, "example": trial.id, "message": message})
            found[code]["trials"] += 1
    return sorted(found.values(), key=lambda concern: concern["warning"] is not None)


@remembered
def leading_rows(store: Store, experiment: Experiment, finding: cached.Finding, most: int) -> list[Json]:
    """The baseline and the other configurations. Many are put in order of gain, and the advised is never cut."""
    advice = finding.advice
    baseline, *others = advice["comparison"]
    if len(others) >= MOST_IN_OWN_ORDER:
        others.sort(key=lambda row: math.inf if row["gain_pct"] is None else -row["gain_pct"])
    if len(others) >= most:
        others.sort(key=lambda row: row["choices"] != advice["choices"])
    reasons = {repr(each["choices"]): each["reason"] for each in advice["excluded"]}
    return [
        row
        | {"excluded": reasons.get(repr(row["choices"]))}
        | {"advised": advice["verdict"] == "change" and row["choices"] == advice["choices"]}
        for row in [baseline, *others][:most]
    ]


def _alongside(trials: dict[int, Trial], finding: cached.Finding, free: Collection[str]) -> list[Trial]:
    """The measured trials that share the finding's condition in all but the `free` factors."""
    model = trials[finding.trials[0][0]]
    given = {key: model.factors[key] for key in finding.advice["condition"] if key in model.factors and key not in free}
    any_disk = any(key.startswith("storage.") or key == "variant" for key in free)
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
def against_load(store: Store, experiment: Experiment, finding: cached.Finding) -> Json | None:
    """Throughput and latency at each number of clients, for each configuration."""
    overview = overview_of(store, experiment)
    if not (key := next((key for key in LOAD_KEYS if key in overview.levels), None)):
        return None
    latency = [name for name in (finding.advice["objective"], "p99_ms", "mean_ms") if METRICS[name].is_latency]
    metrics = ["tps", *[name for name in latency if name in overview.metrics][:1]]
    lines: dict[str, Json] = {}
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


@remembered
def heat_map(store: Store, experiment: Experiment, finding: cached.Finding, x: str = "", y: str = "") -> Json | None:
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
