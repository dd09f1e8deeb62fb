"""What keeps a configuration from being advised, however fast it is."""

from pgdyno.analysis.conditions import Configuration
from pgdyno.analysis.durability import barriers_are_off, cache_may_be_volatile, cache_state, survived
from pgdyno.analysis.effects import prediction_bounds
from pgdyno.model.metrics import METRICS
from pgdyno.model.records import Goal, Json, Trial
from pgdyno.model.risks import RISKS

# As the server shows them, so that every spelling is covered.
RISKY_VALUES = {
    "fsync": "off",
    "full_page_writes": "off",
    "synchronous_commit": "off",
    "wal_level": "minimal",
    "autovacuum": "off",
}
FAILED_SHARE_TOLERANCE = 0.001


def risks_of(configuration: Configuration, baseline: Configuration) -> list[str]:
    found = set()
    for setup in (trial.setup for trial in configuration.measured):
        found |= _setting_risks(setup.get("settings", {}))
        if any(
            barriers_are_off(volume) and cache_may_be_volatile(volume) for volume in setup.get("storage", {}).values()
        ):
            found.add("barriers")
        if setup.get("crash") and not survived(setup["crash"]):
            found.add("lost_commits")
    crashes = [trial.setup.get("crash") for trial in configuration.measured]
    proven = any(crash and crash["kind"] == "power_cut" for crash in crashes) and "lost_commits" not in found
    if _volatile_caches(configuration) - _volatile_caches(baseline) and not proven:
        found.add("write_cache")
    return [risk for risk in RISKS if risk in found]


def _volatile_caches(configuration: Configuration) -> set[str]:
    volumes = [volume for trial in configuration.measured for volume in trial.setup.get("storage", {}).values()]
    return {volume["name"] for volume in volumes if cache_state(volume) == "on" and cache_may_be_volatile(volume)}


def _setting_risks(settings: Json) -> set[str]:
    risks = {name for name, value in RISKY_VALUES.items() if settings.get(name, {}).get("setting") == value}
    if any(row["category"] == "Developer Options" and row["setting"] != row["default"] for row in settings.values()):
        risks.add("developer_options")
    return risks


def reasons_against(configuration: Configuration, baseline: Configuration, goal: Goal) -> list[str]:
    risks = [risk for risk in risks_of(configuration, baseline) if risk not in goal.accept_risks]
    reasons = [f"{RISKS[risk]} (risk: {risk})" for risk in risks]
    return [*reasons, *_unreliability(configuration, baseline, goal), *broken_limits(configuration, goal)]


def _lost_share(trials: list[Trial]) -> float:
    lost = sum(trial.metrics.get("failed", 0) + trial.metrics.get("skipped", 0) for trial in trials)
    return lost / max(1, lost + sum(trial.metrics.get("transactions", 0) for trial in trials))


def _unreliability(configuration: Configuration, baseline: Configuration, goal: Goal) -> list[str]:
    reasons = []
    if failed := [trial for trial in configuration.trials if trial.state == "failed" and not trial.failed_by_chance]:
        reasons.append(f"{len(failed)} of its {len(configuration.trials)} trials failed: {failed[0].error}")
    codes = {warning.code for trial in configuration.measured for warning in trial.warnings}
    if "aborted" in codes:
        reasons.append("clients aborted in its trials")
    own, usual = _lost_share(configuration.measured), _lost_share(baseline.measured)
    if own > 1.1 * usual + FAILED_SHARE_TOLERANCE:
        reasons.append(f"{own:.1%} of its transactions failed or were skipped, against the baseline's {usual:.1%}")
    elif "rate_not_kept" in codes and METRICS[goal.objective].is_latency:
        reasons.append("it did not keep the rate, so its latencies cannot be compared")
    return reasons


def broken_limits(configuration: Configuration, goal: Goal) -> list[str]:
    """A limit is kept only if the next trial is predicted to keep it. The mean is not enough."""
    reasons = []
    for name, limit in goal.limits.items() if configuration.measured else ():
        metric, values = METRICS[name], configuration.values(name)
        bounds = prediction_bounds(values) if len(values) == len(configuration.measured) else None
        if name == "recovery_s" and any(
            w.code == "not_worst_point" for t in configuration.measured for w in t.warnings
        ):
            reasons.append("the limit on recovery_s cannot be checked: a crash missed the worst point")
        elif bounds is None:
            reasons.append(f"the limit on {name} cannot be checked: it takes two trials or more, each measuring it")
        elif bounds[1] > limit.get("max", bounds[1]):
            reasons.append(
                f"{name} may reach {metric.format(bounds[1])}, over the limit of {metric.format(limit['max'])}"
            )
        elif bounds[0] < limit.get("min", bounds[0]):
            reasons.append(
                f"{name} may fall to {metric.format(bounds[0])}, under the limit of {metric.format(limit['min'])}"
            )
    return reasons
