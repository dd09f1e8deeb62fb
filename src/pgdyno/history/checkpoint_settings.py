"""The checkpoint settings that a server ran with, each with how it is known."""

import statistics
from dataclasses import dataclass, field

from pgdyno.history.checkpoint_history import SEGMENT_BYTES, History
from pgdyno_agent.formats import conf

MB = 1 << 20
SIZE, TIMEOUT, TARGET, SEGMENTS = (
    "max_wal_size",
    "checkpoint_timeout",
    "checkpoint_completion_target",
    "checkpoint_segments",
)
# Each setting's unit, and the server's bounds in that unit.
BOUNDS = {SIZE: ("MB", 2, 2**31 - 1), TIMEOUT: ("s", 30, 86400), TARGET: (None, 0, 1), SEGMENTS: (None, 1, 2**31 - 1)}
CONF, LOG, DEFAULT = "the configuration", "the log", "the default"
DEFAULT_SIZES = {SIZE: 1024, SEGMENTS: 3}
PAUSE_S = 0.1  # After each buffer, while a checkpoint is ahead of its schedule.
RARE_TIMEOUT_S = 3600
TIMEOUT_TOLERANCE, SIZE_TOLERANCE, NEAR = 0.1, 2, 1.25


def size_text(megabytes: float) -> str:
    whole = round(megabytes)
    return f"{whole // 1024}GB" if whole and whole % 1024 == 0 else f"{whole}MB"


def time_text(seconds: float) -> str:
    whole = round(seconds)
    return f"{whole // 60}min" if whole % 60 == 0 else f"{whole}s"


def text_of(name: str, value: float) -> str:
    return size_text(value) if name == SIZE else time_text(value) if name == TIMEOUT else f"{value:g}"


@dataclass
class InForce:
    """`values` are in the units of BOUNDS. `cycles` is how many checkpoints' WAL the server keeps."""

    size_setting: str
    cycles: int
    values: dict[str, float] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    oldest_version: float = 99

    def settle(self, name: str, stated: float | None, seen: float | None, default: float) -> None:
        candidates = ((CONF, stated), (LOG, seen), (DEFAULT, default))
        self.origins[name], self.values[name] = next((o, value) for o, value in candidates if value is not None)


def in_force(history: History, settings: dict[str, str], changes: dict[str, str], versions: list[float]) -> InForce:
    """`changes` are the reloads that the log tells of. `versions` are the oldest and newest that it could be from."""
    has_segments = versions[1] < 9.5 or (versions[0] < 9.5 and SEGMENTS in settings)
    found = InForce(SEGMENTS if has_segments else SIZE, 2 if has_segments or versions[1] < 11 else 1)
    found.oldest_version = versions[0]
    stated, reloaded = _numbers(settings, found.notes), _numbers(changes, found.notes)
    if reloaded:
        changed = ", ".join(f"{name} to {text_of(name, value)}" for name, value in reloaded.items())
        found.notes.append(f"The log shows a change of {changed}, so its earlier checkpoints ran with other settings.")
    timed_s = history.timed_interval_s()
    if timed_s and not BOUNDS[TIMEOUT][1] <= timed_s <= BOUNDS[TIMEOUT][2]:
        timed_s = None
    if timed_s and (skipped := history.skipped()):
        found.notes.append(
            f"The gaps between timed checkpoints are multiples of {time_text(timed_s)}: the server skipped "
            f"{skipped:,} while it was idle."
        )
    if timed_s and _may_hide_a_shorter_one(history, timed_s, stated.get(TIMEOUT)):
        found.notes.append(
            f"The server was idle at times, and may have skipped checkpoints, so the log does not show {TIMEOUT}: "
            f"it is {time_text(timed_s)} or a part of that."
        )
        timed_s = None
    found.settle(TIMEOUT, stated.get(TIMEOUT), reloaded.get(TIMEOUT, timed_s), 300)
    found.settle(TARGET, stated.get(TARGET), reloaded.get(TARGET), 0.5 if versions[1] < 14 else 0.9)
    if found.origins[TARGET] == DEFAULT and versions[0] < 14 <= versions[1]:
        found.notes.append(f"{TARGET} is taken as 0.9, its default since 14; before that it was 0.5.")
    name = found.size_setting
    seen = _size_seen(history, found, stated.get(name, DEFAULT_SIZES[name]))
    # Distances are whole segments and a little more, so a size that is near the default is the default.
    is_default = seen is None or 1 / NEAR < seen / DEFAULT_SIZES[name] < NEAR
    found.settle(name, stated.get(name), reloaded.get(name, None if is_default else seen), DEFAULT_SIZES[name])
    if not reloaded:
        _check_against_the_log(found, TIMEOUT, timed_s, 1 + TIMEOUT_TOLERANCE)
        _check_against_the_log(found, name, seen, SIZE_TOLERANCE)
    if found.origins[name] != CONF:
        found.notes.append(f"No configuration states {name}. If it is higher than shown here, do not lower it.")
    return found


def _may_hide_a_shorter_one(history: History, seen_s: float, stated_s: float | None) -> bool:
    """A job that runs every hour on an idle server gives it a checkpoint every hour.

    A checkpoint spreads its writes over a share of the true timeout, so the time that it took can settle the matter.
    """
    shorter_s, timed = stated_s or 300, [row for row in history.rows if row["cause"] == "timed"]
    if seen_s <= shorter_s or any(row["write_s"] > shorter_s for row in timed):
        return False
    distances, gaps = [row["wal_bytes"] for row in timed], history.timed_intervals_s
    is_idle = None not in distances and statistics.median(distances) < MB
    paced = [row["write_s"] for row in timed if row["buffers"] * PAUSE_S > 2 * row["write_s"] > shorter_s / 2]
    is_uneven = history.skipped() and (stated_s or statistics.median(gaps) > 1.5 * seen_s)
    return (
        bool(paced and max(paced) < seen_s / 3)
        or (seen_s % shorter_s == 0 and (is_idle or bool(is_uneven)))
        or seen_s >= RARE_TIMEOUT_S
    )


def _size_seen(history: History, found: InForce, supposed: float) -> float | None:
    """A checkpoint is forced when its distance reaches the server's share of the size. A timed one stayed under it."""
    per_unit = _bytes_in_a_unit(found)
    forced, timed = (
        [row["wal_bytes"] / per_unit for row in history.rows if row["cause"] == cause and row["wal_bytes"]]
        for cause in ("forced", "timed")
    )
    if forced:
        return float(max(BOUNDS[found.size_setting][1], round(statistics.median(forced))))
    return round(max(timed)) if timed and max(timed) > supposed else None


def forcing_bytes(found: InForce) -> float:
    return found.values[found.size_setting] * _bytes_in_a_unit(found)


def _bytes_in_a_unit(found: InForce) -> float:
    return SEGMENT_BYTES if found.size_setting == SEGMENTS else MB / (found.cycles + found.values[TARGET])


def _numbers(settings: dict[str, str], notes: list[str]) -> dict[str, float]:
    numbers = {}
    for name in (name for name in BOUNDS if name in settings):
        unit, least, most = BOUNDS[name]
        text = settings[name].strip()
        suffix = text.lstrip("0123456789. ")
        units = conf.MEMORY_UNITS if unit == "MB" else conf.TIME_UNITS
        value = conf.in_unit(text, unit) if not suffix or suffix in units else None
        if value is not None and least <= value <= most:
            numbers[name] = value
        else:
            notes.append(f"The server would refuse {name} = {text[:40]}, so that value was not used.")
    return numbers


def _check_against_the_log(found: InForce, name: str, seen: float | None, tolerance: float) -> None:
    if seen and not 1 / tolerance <= seen / found.values[name] <= tolerance:
        found.notes.append(
            f"The configuration has {name} = {text_of(name, found.values[name])}, but the log looks like "
            f"{text_of(name, seen)}. See that they are of the same server and time."
        )
