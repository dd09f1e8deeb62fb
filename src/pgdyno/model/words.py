"""How the CLI, the pages, the reports and the exports all put a figure."""

from collections.abc import Sequence


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s".removesuffix(" 0 s") if minutes else f"{rest} s"


def plural(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'s' * (count != 1)}"


def interval(ends_pct: Sequence[float]) -> str:
    return "{:+.1f}% to {:+.1f}%".format(*ends_pct)
