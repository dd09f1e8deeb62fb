"""What a server's logged checkpoints show: why they started, how fast WAL grew, and where syncs stalled."""

import bisect
import itertools
import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Final, TypedDict

from pgdyno.model.records import Json
from pgdyno.results.checkpoint_log import Logged

SEGMENT_BYTES = 16 << 20
STALL_S = 1
CAUSES = ("timed", "forced", "requested", "shutdown", "unknown")
# A silence this much longer than the usual interval is an idle server or a hole in the log.
HOLE, HOLE_S = 20, 3600
OVERLAP_S = 2
LEAST_TIMEOUT_S, SHARE_THAT_MUST_FIT = 30, 0.8
AS_LOGGED: Final = ("restartpoint", "buffers", "write_s", "sync_s", "total_s", "longest_sync_s")


@dataclass(frozen=True)
class WalGrowth:
    """Each of the `stretches` has its seconds and its bytes. `source` names what they are known from."""

    stretches: list[tuple[float, float]]
    source: str

    @property
    def covered_s(self) -> float:
        return float(sum(seconds for seconds, _ in self.stretches))

    def within(self, seconds: float) -> list[float]:
        """The WAL of that many seconds before the end of each stretch. A shorter history gives its mean rate."""
        times = [0, *itertools.accumulate(length for length, _ in self.stretches)]
        totals = [0, *itertools.accumulate(size for _, size in self.stretches)]
        if times[-1] <= seconds:
            return [totals[-1] / times[-1] * seconds] if self.stretches else []

        def written_by(time: float) -> float:
            index = min(bisect.bisect_right(times, time), len(self.stretches)) - 1
            length, size = self.stretches[index]
            return float(totals[index] + (time - times[index]) * size / length)

        return [written_by(max(time, seconds)) - written_by(max(time, seconds) - seconds) for time in times[1:]]


class LoggedCheckpoint(TypedDict):
    """`start` is in seconds since the epoch. `interval_s` and the WAL are counted from the start of the one before."""

    start: float | None
    cause: str
    flags: str
    restartpoint: bool
    buffers: int
    write_s: float
    sync_s: float
    total_s: float
    longest_sync_s: float | None
    stall: bool
    interval_s: float | None
    wal_bytes: int | None
    wal_bytes_per_s: float | None
    wal_estimated: bool


class HistorySummary(TypedDict):
    completed: int
    timed: int
    forced: int
    requested: int
    shutdown: int
    unknown: int
    forced_pct: float | None
    median_interval_s: float | None
    wal_bytes_per_s: float | None
    peak_wal_bytes_per_s: float | None
    sync_stalls: int
    longest_sync_s: float | None


def cause_of(flags: str) -> str:
    """`forced` is by max_wal_size. `requested` is by CHECKPOINT, a base backup or the like."""
    words = set(flags.split())
    meanings = {"shutdown": {"shutdown", "end-of-recovery"}, "forced": {"wal", "xlog"}, "timed": {"time"}}
    default = "unknown" if flags == "unknown" else "requested"
    return next((cause for cause, signs in meanings.items() if words & signs), default)


def percentile(values: Sequence[float], percent: float) -> float:
    return sorted(values)[max(1, math.ceil(len(values) * percent / 100)) - 1]


def _are_multiples(intervals: Sequence[float], unit: float) -> bool:
    fitting = sum(each > unit / 2 and abs(math.remainder(each, unit)) <= OVERLAP_S + each / 2000 for each in intervals)
    return fitting >= SHARE_THAT_MUST_FIT * len(intervals)


@dataclass(frozen=True)
class History:
    """A row for each checkpoint that ended, oldest first. The rest counts only if there is no row.

    `hurried_s` are the gaps that the server complained of, and `forcing_bytes` is the WAL that forces a checkpoint.
    `counted` has a statistics view's counts, by cause.
    """

    rows: list[Json]
    hurried_s: list[float] = field(default_factory=list)
    counted: dict[str, int] = field(default_factory=dict)
    forcing_bytes: float = 0
    timeout_s: float = math.inf

    @property
    def counts(self) -> dict[str, int]:
        counted = Counter(row["cause"] for row in self.rows) or Counter(self.counted or {"forced": len(self.hurried_s)})
        return {cause: counted[cause] for cause in CAUSES}

    @property
    def rated(self) -> list[Json]:
        return [row for row in self.rows if row["wal_bytes_per_s"] is not None]

    @property
    def covered_s(self) -> float:
        return self.growth.covered_s

    @property
    def growth(self) -> WalGrowth:
        stretches: list[tuple[float, float]] = []
        for row in self.rated:
            # A checkpoint is skipped only if nothing was written, so all this WAL is of the last timeout.
            idle_s = row["interval_s"] - self.timeout_s if row["cause"] == "timed" and not row["restartpoint"] else 0
            was_idle = idle_s > self.timeout_s / 2 and row["write_s"] <= self.timeout_s
            own = [(idle_s, 0), (self.timeout_s, row["wal_bytes"])]
            stretches += own if was_idle else [(row["interval_s"], row["wal_bytes"])]
        # The server rounds a gap down to whole seconds.
        implied = [(gap + 0.5, self.forcing_bytes) for gap in self.hurried_s if self.forcing_bytes]
        return WalGrowth(stretches if self.rows else implied, "a log")

    @property
    def overlaps(self) -> bool:
        """One server runs one checkpoint at a time."""
        timed = [row for row in self.rows if row["start"] is not None]
        clashes = sum(b["start"] + OVERLAP_S < a["start"] + a["total_s"] for a, b in itertools.pairwise(timed))
        return clashes > len(timed) / 10

    @property
    def timed_intervals_s(self) -> list[float]:
        return [row["interval_s"] for row in self.rows if row["cause"] == "timed" and row["interval_s"]]

    def timed_interval_s(self) -> float | None:
        """checkpoint_timeout, as the log shows it. An idle server skips checkpoints, which leaves multiples of it."""
        if len(intervals := self.timed_intervals_s) < 2:
            return None
        usual = round(percentile(intervals, 25))
        round_ones = range(min(usual + OVERLAP_S, 86400) // LEAST_TIMEOUT_S * LEAST_TIMEOUT_S, 0, -LEAST_TIMEOUT_S)
        near = [each for each in round_ones[:1] if abs(each - usual) <= OVERLAP_S]
        sample = intervals[:: len(intervals) // 200 + 1]
        return next((each for each in (*near, usual, *round_ones) if each and _are_multiples(sample, each)), usual)

    def skipped(self) -> int:
        """The timed checkpoints that an idle server left out."""
        timeout_s = self.timed_interval_s() or math.inf
        return sum(round(each / timeout_s) - 1 for each in self.timed_intervals_s if _are_multiples([each], timeout_s))

    def wal_within(self, seconds: float) -> list[float]:
        return self.growth.within(seconds)

    def summary(self) -> HistorySummary:
        rated, counts = self.rated, self.counts
        intervals = [row["interval_s"] for row in self.rows if row["interval_s"]] if self.rows else self.hurried_s
        automatic = counts["timed"] + counts["forced"]
        return {
            "completed": sum(counts.values()),
            "timed": counts["timed"],
            "forced": counts["forced"],
            "requested": counts["requested"],
            "shutdown": counts["shutdown"],
            "unknown": counts["unknown"],
            "forced_pct": 100 * counts["forced"] / automatic if automatic and self.rows else None,
            "median_interval_s": statistics.median(intervals) if intervals else None,
            "wal_bytes_per_s": sum(row["wal_bytes"] for row in rated) / self.covered_s if rated else None,
            "peak_wal_bytes_per_s": max((row["wal_bytes_per_s"] for row in rated), default=None),
            "sync_stalls": sum(row["stall"] for row in self.rows),
            "longest_sync_s": max((row["sync_s"] for row in self.rows), default=None),
        }


def history_from(checkpoints: list[Logged]) -> History:
    """A checkpoint's distance is the WAL since the one before it started."""
    rows, previous = [], None
    for each in checkpoints:
        cause, start = cause_of(each["cause"]), each["start"]
        if "total_s" not in each:
            previous = None  # The next one's distance may reach back past it.
            continue
        wal_bytes = each["distance_bytes"]
        if wal_bytes is None and each["retired_segments"] is not None:
            wal_bytes = each["retired_segments"] * SEGMENT_BYTES
        row: Json = {"start": start, "cause": cause, "flags": each["cause"], "wal_bytes": wal_bytes}
        row |= {key: each[key] for key in AS_LOGGED}
        row |= {"stall": each["sync_s"] >= STALL_S, "wal_estimated": each["distance_bytes"] is None}
        row["interval_s"] = round(start - previous, 3) if start and previous and start > previous + 0.001 else None
        rows.append(row)
        previous = None if cause == "shutdown" else start  # The server was then down for some of the interval.
    usual_s = statistics.median([row["interval_s"] for row in rows if row["interval_s"]] or [0])
    for row in rows:
        usable = row["interval_s"] and row["wal_bytes"] is not None and row["interval_s"] <= max(HOLE * usual_s, HOLE_S)
        row["wal_bytes_per_s"] = row["wal_bytes"] / row["interval_s"] if usable else None
    return History(rows)
