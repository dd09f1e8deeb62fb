"""How good one trial of a search was. Lower is better, and any trial that may win beats any that may not."""

import math

from pgdyno.advice import gates, safety
from pgdyno.model.conditions import Configuration
from pgdyno.model.records import ACTIVE_STATES, Goal, Trial
from pgdyno.workloads.registry import METRICS
from pgdyno_agent.formats.spec import DropRule

OUT_OF_BOUNDS, DROPPED_EARLY, FAILED = 1e3, 1e6, 1e7
# The confirmation holds a limit against a prediction bound, so a winner needs some room.
HEADROOM = 1.1
CLEARLY_SLOWER, CLEARLY_LATER = 0.6, 3
SHARE_ABOVE = {"mean_ms": 0.5, "p50_ms": 0.5, "p90_ms": 0.1, "p99_ms": 0.01, "p999_ms": 0.001, "max_ms": 0}


def was_dropped(trial: Trial) -> bool:
    return trial.setup.get("failure") == "dropped"


def score(trial: Trial, baseline: Trial, goal: Goal) -> tuple[float | None, list[str]]:
    """With the reasons why it may not win. There is no score before it ends, or if the host was at fault."""
    if trial.state in ACTIVE_STATES or trial.failed_by_chance:
        return None, []
    if goal.objective not in trial.metrics:
        return DROPPED_EARLY if was_dropped(trial) else FAILED, [trial.error or f"{goal.objective} was not measured"]
    own, usual = (Configuration(each.combination, each.factors, [each]) for each in (trial, baseline))
    objections = [*safety.unacceptable(own, usual, goal), *gates.unreliability(own, usual)]
    reasons = [objection.reason for objection in (*objections, *gates.unjudged(own, usual, goal))]
    for name, limit in gates.limits_to_check(goal).items():
        if why := gates.why_unmeasured(name, [trial]):
            reasons.append(f"the limit on {name} cannot be checked: {why}")
        elif not limit.get("min", 0) * HEADROOM <= trial.metrics[name] <= limit.get("max", math.inf) / HEADROOM:
            reasons.append(f"{name} was {METRICS[name].format(trial.metrics[name])}, past or close to its limit")
    value = math.log(max(trial.metrics[goal.objective], 1e-9))
    return (-value if METRICS[goal.objective].higher_is_better else value) + OUT_OF_BOUNDS * len(reasons), reasons


def drop_rule(leader: Trial, goal: Goal) -> DropRule | None:
    """When a host may give a trial up, given the best one so far."""
    if goal.objective in ("tps", "notpm", "transactions"):
        return {"tps": CLEARLY_SLOWER * leader.metrics["tps"]}
    if goal.objective in SHARE_ABOVE:
        return {"latency_ms": CLEARLY_LATER * leader.metrics[goal.objective], "share": SHARE_ABOVE[goal.objective]}
    return None
