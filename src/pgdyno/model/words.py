"""How the CLI, the pages, the reports and the exports all put a figure."""

from collections.abc import Sequence

ENDLESS_PCT = 10_000


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s".removesuffix(" 0 s") if minutes else f"{rest} s"


def plural(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'s' * (count != 1)}"


def interval(ends_pct: Sequence[float]) -> str:
    """With two noisy repeats, one end can run to any number of digits."""
    low, high = ends_pct
    lowest = f"under -{ENDLESS_PCT:,}%" if low < -ENDLESS_PCT < high else f"{low:+.1f}%"
    highest = f"over +{ENDLESS_PCT:,}%" if low < ENDLESS_PCT < high else f"{high:+.1f}%"
    return f"{lowest} to {highest}"
