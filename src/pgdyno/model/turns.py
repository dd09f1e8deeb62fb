"""What trials that take turns can judge, and what they cannot."""

from pgdyno.model.factors import name_of, section_of
from pgdyno.model.rates import MAX_RATE
from pgdyno.model.records import Goal
from pgdyno.settings.notes import CHECKPOINT_SETTINGS, PACED

MOST_TAKING_TURNS = 16
WOULD_HELP = "With `paired: true` these configurations would take turns, which cancels most of the noise."
TAIL_LATENCIES = ("stddev_ms", "p90_ms", "p99_ms", "p999_ms", "tenth_worst_ms", "max_ms")
BY_THE_CLOCK = ("replay_lag_s", "pool_wait_ms")
OF_CHECKPOINTS = ("checkpoint_max_s", "wal_size_bytes")


def is_of_the_tail(metric: str) -> bool:
    """Also a script's, and that of one of DBT-2's transactions."""
    return metric.endswith(TAIL_LATENCIES)


def against_choice(key: str) -> str | None:
    name = name_of(key)
    if section_of(key) == "kernel":
        return f"{key} holds for the whole host, so servers that are up at once cannot differ in it"
    if section_of(key) == "settings" and (CHECKPOINT_SETTINGS.fullmatch(name) or PACED.fullmatch(name)):
        return f"turns cannot judge {name}: while a server rests, its timers run on and the kernel writes for it"
    return None


def against_metric(name: str) -> str | None:
    if name == MAX_RATE:
        return f"turns cannot judge {name}: the schedule of a rate runs on while a server rests"
    if is_of_the_tail(name):
        return f"turns cannot judge {name}: the slowest transactions are those that meet a change of turn"
    if name in BY_THE_CLOCK:
        return f"turns cannot judge {name}: its clock runs on while a server rests"
    if name in (*OF_CHECKPOINTS, "checkpoints"):
        return f"turns cannot judge {name}: while a server rests, the clock of its checkpoints runs on"
    return None


def against_goal(goal: Goal) -> str | None:
    return next(filter(None, map(against_metric, (goal.objective, *goal.limits))), None)
