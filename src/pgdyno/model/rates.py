"""The objective `max_rate`, for which each trial itself looks for the highest rate that keeps the limits."""

from pgdyno.model.records import Goal

MAX_RATE = "max_rate"
MEASURES = {
    "p50_ms": "median",
    "p90_ms": "p90",
    "p99_ms": "p99",
    "p999_ms": "p99.9",
    "mean_ms": "mean",
    "max_ms": "worst",
}


def held_limits(goal: Goal) -> dict[str, float]:
    """Those that the rate is held to. Any others only keep a configuration from being advised."""
    bounded = {name: limit["max"] for name, limit in goal.limits.items() if "max" in limit}
    held = {name: most for name, most in bounded.items() if name.endswith(("_ms", "failed"))}
    return held if goal.objective == MAX_RATE else {}


def in_words(limits: dict[str, float]) -> str:
    """Such as `a p99 under 50 ms`. It is also what tells whether two trials were held to the same."""

    def one(name: str, most: float) -> str:
        script, _, metric = name.rpartition(".")
        whose = f" for {script}" * bool(script)
        if metric == "failed":
            return f"at most {most:g} failures{whose}"
        measure = MEASURES.get(metric, metric.removesuffix("_ms").replace("_", " "))
        return f"a {measure}{' latency' * (not measure.startswith('p'))} under {most:g} ms{whose}"

    return " and ".join(one(*each) for each in sorted(limits.items()))
