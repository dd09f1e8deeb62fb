"""Reduces DBT-2's mix logs as the kit's own report does.

A row is: the whole second, the type (or START or TERMINATED), the status, and the response time in
seconds. The kit counts the rows strictly between the last START and the first TERMINATED.
Up to version 0.40 there was no status: a rollback's type is in upper case, and an error's type is E.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from .bundle import Transactions
from .histogram import Histogram
from .pgbench_log import TransactionLog

TYPES = {b"n": "new_order", b"p": "payment", b"o": "order_status", b"d": "delivery", b"s": "stock_level"}
ROLLED_BACK, FINISHED, STATUSES = b"R", (b"C", b"R"), (b"C", b"R", b"E", b"X")
UNTYPED_ERROR = b"e"


def markers(lines: Iterable[bytes]) -> dict[bytes, int]:
    """The seconds of one log's last START and first TERMINATED, as far as it has them."""
    found: dict[bytes, int] = {}
    for row in (line.strip().split(b",") for line in lines if b",START" in line or b",TERMINATED" in line):
        if row[0].isdigit() and len(row[0]) <= 10 and row[1] in (b"START", b"TERMINATED"):
            found[row[1]] = (max if row[1] == b"START" else min)(int(row[0]), found.get(row[1], int(row[0])))
    return found


def parse_row(line: bytes) -> tuple[int, bytes, bytes, int] | None:
    """A transaction's second, type, status and latency in microseconds."""
    row = line.split(b",")
    if len(row) == 4:
        status = b"E" if row[1] == b"E" else ROLLED_BACK if row[1].isupper() else b"C"
        row[1:2] = row[1].lower(), status
    try:
        second, kind, status, latency = int(row[0]), row[1], row[2], round(float(row[3]) * 1_000_000)
    except (ValueError, IndexError, OverflowError):
        return None
    is_known = status in STATUSES and (kind in TYPES or kind == UNTYPED_ERROR)
    return (second, kind, status, latency) if is_known and 0 <= latency < 10**12 and 0 <= second < 10**10 else None


@dataclass
class MixLog:
    """`start` and `end` are the seconds on either side of the window."""

    start: int
    end: int
    latencies: dict[bytes, Counter[int]] = field(default_factory=lambda: {letter: Counter() for letter in TYPES})
    rollbacks: Counter[bytes] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self._all = TransactionLog((self.start + 1) * 1_000_000)
        self._finished: Counter[int] = Counter()

    def read(self, lines: Iterable[bytes]) -> None:
        for line in lines:
            if not (row := parse_row(line)):
                self._all.unreadable += bool(line.strip()) and not markers([line]) and not line.startswith(b"ctime,")
                continue
            second, kind, status, latency = row
            measured = self.start < second < self.end
            if measured and kind in TYPES:
                self.latencies[kind][latency] += 1
                self.rollbacks[kind] += status == ROLLED_BACK
            if status not in FINISHED:
                self._all.failed += measured
            elif second < self.end:
                self._all.add_to_series(second - self.start - 1, 1, latency, latency)
                self._finished[latency] += measured

    def to_json(self) -> Transactions:
        self._all.histogram = Histogram()
        self._all.histogram.add(+self._finished)
        types = {name: _statistics(self.latencies[key], self.rollbacks[key]) for key, name in TYPES.items()}
        notpm = types["new_order"]["count"] * 60 / (self.end - self.start)
        return {**self._all.to_json(), "notpm": notpm, "types": types}


def _statistics(latencies: Counter[int], rollbacks: int) -> dict[str, float]:
    histogram = Histogram()
    histogram.add(latencies)
    counts: dict[str, float] = {"count": histogram.count, "rollbacks": rollbacks}
    if not histogram.count:
        return counts
    microseconds = {"mean": histogram.mean(), "stddev": histogram.deviation()}
    microseconds |= {f"p{percent}": _at_rank(latencies, histogram.count * percent // 100) for percent in (90, 99)}
    microseconds["max"] = histogram.worst[0]
    return {**counts, **{f"{name}_ms": value / 1000 for name, value in microseconds.items()}}


def _at_rank(latencies: Counter[int], rank: int) -> int:
    for latency in sorted(latencies):
        rank -= latencies[latency]
        if rank < 0:
            break
    return latency
