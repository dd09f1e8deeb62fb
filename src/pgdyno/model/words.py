"""How the CLI, the pages, the reports and the exports all put a figure."""

import re
from collections.abc import Sequence

from pgdyno_agent.formats.bundle import DatabaseFacts

ENDLESS_PCT = 10_000
SIZES = (("TB", 2**40), ("GB", 2**30), ("MB", 2**20), ("kB", 2**10))
DIRECTION = re.compile(r" (higher|lower|times as \w+)$")


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s".removesuffix(" 0 s") if minutes else f"{rest} s"


def plural(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'s' * (count != 1)}"


def size(count: float) -> str:
    unit, each = next((pair for pair in SIZES if count >= pair[1]), ("bytes", 1))
    return f"{count / each:,.{int(each > 1)}f} {unit}"


def interval(ends_pct: Sequence[float]) -> str:
    """With two noisy repeats, one end can run to any number of digits."""
    low, high = ends_pct
    lowest = f"under -{ENDLESS_PCT:,}%" if low < -ENDLESS_PCT < high else f"{low:+.1f}%"
    highest = f"over +{ENDLESS_PCT:,}%" if low < ENDLESS_PCT < high else f"{high:+.1f}%"
    return f"{lowest} to {highest}"


def between(first: str, second: str) -> str:
    """Two changes as a range, such as 2% to 4% lower. Words that both end in are said once."""
    if (shared := DIRECTION.search(first)) and second.endswith(shared[0]):
        first = first.removesuffix(shared[0])
    return f"{first} to {second}"


def describe_database(own: DatabaseFacts) -> str:
    extensions = f", with {', '.join(own['extensions'])}" if own["extensions"] else ""
    return (
        f"{own['name']} (fingerprint {own['fingerprint'][:8]}) of {own['size_bytes'] / 2**20:,.0f} MB, in "
        f"{own['encoding']} and the {own['locale_provider']} locale {own['locale']}{extensions}, used as {own['user']}"
    )
