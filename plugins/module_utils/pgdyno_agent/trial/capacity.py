"""Finds the highest rate that keeps the limits: short runs close in on it, and a whole one has to confirm it."""

from __future__ import annotations

import math

from ..cluster.sampler import Sampler
from ..formats.bundle import RateStep
from ..formats.histogram import Histogram
from ..formats.script_figures import script_figures
from ..formats.spec import TrialSpec, WorkloadSpec
from ..tools.load import Load
from .measure import run_load
from .trial_folder import TrialFolder

CLOSE_ENOUGH, MOST_HALVINGS = 0.04, 10
LEAST_STEP_S, STEP_SHARE, MOST_STEP_WARMUP_S = 3, 1 / 3, 2
LEAST_TRANSACTIONS = 20
# What each confirmation that fails takes off the rate.
RETREATS = (0.04, 0.06, 0.1, 0.2, 0.4, 0.6)


def find(load: Load, sampler: Sampler, folder: TrialFolder) -> float | None:
    """The last run is the trial's measured window. Returns its rate."""
    search = _Search(load, sampler, folder)
    low, high = 0.0, search.run(None, confirms=False)["tps"]
    for _ in range(MOST_HALVINGS):
        rate = (low + high) / 2
        if high - low <= CLOSE_ENOUGH * high or rate * search.step_s < LEAST_TRANSACTIONS:
            break
        low, high = (rate, high) if search.run(rate, confirms=False)["kept"] else (low, rate)
    rate = max(low or high / 2, 1)
    for retreat in RETREATS if low else ():
        if search.run(rate, confirms=True)["kept"]:
            return rate
        rate *= 1 - retreat
    search.run(rate, confirms=True)
    return rate


class _Search:
    def __init__(self, load: Load, sampler: Sampler, folder: TrialFolder) -> None:
        self._load, self._sampler, self._folder = load, sampler, folder
        self._whole_s = load.workload["duration_s"] or 1
        self.step_s = min(self._whole_s, max(LEAST_STEP_S, round(STEP_SHARE * self._whole_s)))
        self._steps: list[RateStep] = []

    def run(self, rate: float | None, confirms: bool) -> RateStep:
        """Each has a new seed, or it would find the rows of the one before in the cache."""
        model, seconds = self._load, self._whole_s if confirms else self.step_s
        warmup_s = model.workload["warmup_s"]
        warmup_s = warmup_s if confirms or not rate else min(warmup_s, MOST_STEP_WARMUP_S)
        workload: WorkloadSpec = {
            **model.workload,
            "rate": rate,
            "warmup_s": warmup_s,
            "duration_s": seconds,
            "keep_log": False,
        }
        spec: TrialSpec = {
            **model.spec,
            "workload": workload,
            "seed": model.spec["seed"] + len(self._steps),
            "drop": None,
        }
        load = type(model)(model.database, spec, model.work, model.bundle)
        for file in (load.log, *load.logs()):
            file.unlink(missing_ok=True)
        self._sampler.samples.clear()
        load.database.job.set_deadline(spec["deadline_s"], "the load")
        window = run_load(load, load.get_ready(), self._sampler.take)
        self._folder.keep("window", window)
        log, length = load.reduce(window), window["end"] - window["start"]
        histogram, limits = Histogram.from_json(log["histogram"]), workload["rate_limits"]
        found = {**histogram.metrics(), **script_figures(log, length), "failed": log["failed"]}
        figures = {name: found[name] for name in limits if name in found}
        # Arrivals are a Poisson process, so a short run may fall short by chance.
        due = (rate or 0) * length
        kept_up = histogram.count >= due - 4 * math.sqrt(due) and not (log["skipped"] or window["exit_status"])
        kept = kept_up and all(figures.get(name, math.inf) <= most for name, most in limits.items())
        step = RateStep(
            rate=rate, seconds=seconds, tps=histogram.count / length, figures=figures, kept=kept, confirms=confirms
        )
        self._steps.append(step)
        self._folder.keep("rates", self._steps)
        return step
