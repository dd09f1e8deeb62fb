"""Finds the highest rate that keeps the limits: short runs close in on it, and a whole one has to confirm it."""

from __future__ import annotations

import math

from ...formats.bundle import RateStep
from ...formats.histogram import Histogram, script_figures
from ...formats.spec import TrialSpec
from ..trial import Load
from .fixed import run_tool

CLOSE_ENOUGH, MOST_HALVINGS = 0.04, 10
LEAST_STEP_S, STEP_SHARE, MOST_STEP_WARMUP_S = 3, 1 / 3, 2
LEAST_TRANSACTIONS = 20
# What each confirmation that fails takes off the rate.
RETREATS = (0.04, 0.06, 0.1, 0.2, 0.4, 0.6)


class RateSearch(Load):
    key = "objective"
    activity = "looking for the highest rate"
    lengths = 4.5  # With its short runs, and a second try at confirming.

    @staticmethod
    def is_in(spec: TrialSpec) -> bool:
        return "rate_limits" in spec["workload"]

    @staticmethod
    def against(spec: TrialSpec) -> str | None:
        workload = spec["workload"]
        if "rate" not in workload:
            return f"max_rate needs pgbench, since {workload['tool']} cannot be given a rate"
        if workload["rate"]:
            return "max_rate looks for the rate, so leave workload.rate out"
        if not workload["duration_s"]:
            return "max_rate needs workload.duration, and not workload.transactions"
        if "driver" in spec:
            return "max_rate needs the load on the server's own host, and this one has a pgdyno_driver"
        return None

    def run(self) -> None:
        """The last run is the trial's measured window, and a crash test goes on at its rate."""
        self._whole_s = self.spec["workload"]["duration_s"] or 1
        self._step_s = min(self._whole_s, max(LEAST_STEP_S, round(STEP_SHARE * self._whole_s)))
        self._steps: list[RateStep] = []
        self.trial.tool = self.trial.tool.altered({"workload": {**self.spec["workload"], "rate": self._find()}})

    def _find(self) -> float:
        low, high = 0.0, self._try(None, confirms=False)["tps"]
        for _ in range(MOST_HALVINGS):
            rate = (low + high) / 2
            if high - low <= CLOSE_ENOUGH * high or rate * self._step_s < LEAST_TRANSACTIONS:
                break
            low, high = (rate, high) if self._try(rate, confirms=False)["kept"] else (low, rate)
        rate = max(low or high / 2, 1)
        for retreat in RETREATS if low else ():
            if self._try(rate, confirms=True)["kept"]:
                return rate
            rate *= 1 - retreat
        self._try(rate, confirms=True)
        return rate

    def _try(self, rate: float | None, confirms: bool) -> RateStep:
        """Each has a new seed, or it would find the rows of the one before in the cache."""
        seconds, warmup_s = self._whole_s if confirms else self._step_s, self.spec["workload"]["warmup_s"]
        warmup_s = warmup_s if confirms or not rate else min(warmup_s, MOST_STEP_WARMUP_S)
        workload = {**self.spec["workload"], "rate": rate, "warmup_s": warmup_s, "duration_s": seconds}
        changes = {"seed": self.spec["seed"] + len(self._steps), "drop": None}
        tool = self.trial.tool.altered({**changes, "workload": {**workload, "keep_log": False}})
        for file in (tool.log, *tool.logs()):
            file.unlink(missing_ok=True)
        self.trial.sampler.samples.clear()
        self.job.set_deadline(self.spec["deadline_s"], "the load")
        window = run_tool(tool, tool.get_ready(), self.trial.sampler.take)
        self.folder.keep("window", window)
        log, length = tool.reduce(window), window["end"] - window["start"]
        histogram, limits = Histogram.from_json(log["histogram"]), self.spec["workload"]["rate_limits"]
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
        self.folder.keep("rates", self._steps)
        return step
