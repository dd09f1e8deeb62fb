"""An experiment seen whole: what it measured, what was wrong, and which configurations lead."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import TypedDict

from pgdyno.model.factors import Value
from pgdyno.model.records import SEARCH, Experiment, Trial
from pgdyno.settings.spellings import natural
from pgdyno.store.cache import remembered
from pgdyno.store.store import Store
from pgdyno.views import cached, summaries
from pgdyno.views.browsing import factor_keys
from pgdyno.views.recommendations import ComparedRow
from pgdyno.workloads.registry import METRICS

MOST_IN_OWN_ORDER = 16
OF_SCRIPTS = ("tps", "mean_ms", "p99_ms")  # Forms would be too long with all.


class Concern(TypedDict):
    """A warning's code, or null for failures."""

    warning: str | None
    trials: int
    example: int
    message: str | None


class LeadingRow(ComparedRow):
    excluded: str | None
    advised: bool


@dataclass(frozen=True)
class Overview:
    """`levels` has the factors that took several values. `concerns` has each warning, and failures, counted."""

    description: str
    factors: list[str]
    levels: dict[str, list[Value]]
    metrics: list[str]
    concerns: list[Concern]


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
        METRICS.in_order(name for name in measured if name.rpartition(".")[2] in OF_SCRIPTS or "." not in name),
        _concerns(trials),
    )


def _concerns(trials: Collection[Trial]) -> list[Concern]:
    found: dict[str | None, Concern] = {}
    for trial in trials:
        own: dict[str | None, str | None] = {None: trial.error} if trial.state == "failed" else {}
        own |= {warning.code: warning.message for warning in trial.warnings if trial.state != "superseded"}
        for code, message in own.items():
            found.setdefault(code, {"warning": code, "trials": 0, "example": trial.id, "message": message})
            found[code]["trials"] += 1
    return sorted(found.values(), key=lambda concern: concern["warning"] is not None)


@remembered
def leading_rows(store: Store, experiment: Experiment, finding: cached.Finding, most: int) -> list[LeadingRow]:
    """The baseline and the other configurations. Many are put in order of gain, and the advised is never cut."""
    advice = finding.advice
    baseline, *others = advice["comparison"]
    if len(others) >= MOST_IN_OWN_ORDER:
        others.sort(key=lambda row: math.inf if row["gain_pct"] is None else -row["gain_pct"])
    if len(others) >= most:
        others.sort(key=lambda row: row["choices"] != advice["choices"])
    reasons = {repr(each["choices"]): each["reason"] for each in advice["excluded"]}
    return [
        {
            **row,
            "excluded": reasons.get(repr(row["choices"])),
            "advised": advice["verdict"] == "change" and row["choices"] == advice["choices"],
        }
        for row in [baseline, *others][:most]
    ]
