"""The values that a search may try: those that the engine takes, the host can hold, and a trial can judge."""

import math
from dataclasses import dataclass

from pgdyno.model.settings import JUDGED_OVER_CHECKPOINTS
from pgdyno_agent.formats import conf
from pgdyno_agent.formats.bundle import SettingRow

Point = dict[str, str]
SIZES = ("64MB", "128MB", "256MB", "512MB", *(f"{2**power}GB" for power in range(9)))
WRITE_PATH = {
    "max_wal_size": SIZES,
    "checkpoint_timeout": ("30s", "1min", "2min", "5min", "10min", "15min", "30min", "1h"),
    "checkpoint_completion_target": ("0.5", "0.7", "0.9"),
    "checkpoint_flush_after": ("0", "64kB", "256kB", "1MB", "2MB"),
    "bgwriter_delay": ("10ms", "50ms", "200ms"),
    "bgwriter_lru_maxpages": ("0", "100", "400", "1000"),
    "wal_buffers": ("1MB", "4MB", "16MB", "64MB"),
    "wal_compression": ("off", "lz4", "zstd"),
    "wal_sync_method": ("fdatasync", "open_datasync"),
    "commit_delay": ("0", "100", "1000"),
    "shared_buffers": SIZES[1:],
    "wal_write_chunk_size": ("4096", "8192"),
    "checkpoint_write_method": ("buffered", "sync", "steady"),
    "checkpoint_write_combine_limit": ("1", "16", "128", "1024"),
    "checkpoint_write_batch_limit": ("1", "2", "8", "64"),
    "checkpointer_write_delay": ("10ms", "30ms", "100ms"),
    "checkpoint_smooth_target": ("0", "0.3"),
    "checkpoint_smooth_margin": ("0", "0.1"),
    "checkpointer_fsync_delay_threshold": ("-1", "1s"),
    "checkpointer_fsync_delay_ratio": ("0", "0.5"),
}
MEMORY = {
    "shared_buffers": SIZES[1:],
    "work_mem": tuple(f"{2**power}MB" for power in range(2, 11)),
    "maintenance_work_mem": SIZES[:6],
    "effective_cache_size": SIZES[3:],
}
PLANNER = {
    "random_page_cost": ("1.1", "2", "4"),
    "effective_cache_size": MEMORY["effective_cache_size"],
    "jit": ("on", "off"),
    "max_parallel_workers_per_gather": ("0", "1", "2", "4", "8"),
    "effective_io_concurrency": ("1", "16", "64", "200"),
    "io_method": ("worker", "sync", "io_uring"),
    "autovacuum_naptime": ("10s", "1min"),
    "autovacuum_vacuum_cost_limit": ("200", "1000", "3000"),
}
GROUPS = {"write": WRITE_PATH, "memory": MEMORY, "planner": PLANNER}
LEVELS = WRITE_PATH | MEMORY | PLANNER
# The shares of memory that each may take. The first three leave a tenth.
MOST_MEMORY_FOR_BUFFERS, MOST_MEMORY_FOR_QUERIES, MOST_MEMORY_FOR_MAINTENANCE, MOST_CACHE = 0.4, 0.4, 0.1, 0.75
SORTS_IN_A_CONNECTION = 2
# The first checkpoint starts one interval in, so the second has finished by the end of the third.
INTERVALS_IN_A_TRIAL = 3


@dataclass(frozen=True)
class Dimension:
    """`home` is the baseline's level. With a `unit` (which may be empty) the levels are numbers, in order."""

    name: str
    levels: tuple[str, ...]
    home: str
    unit: str | None = None

    def nearest(self, value: str) -> str:
        if self.unit is None:
            return next((level for level in self.levels if level.lower() == value.lower()), self.home)
        if (number := conf.in_unit(value, self.unit)) is None:
            return self.home
        return min(self.levels, key=lambda level: abs(math.asinh(_number(level, self.unit)) - math.asinh(number)))


@dataclass(frozen=True)
class Bounds:
    """What the baseline's trial showed. `catalogue` is its pg_settings."""

    catalogue: dict[str, SettingRow]
    memory_bytes: int
    wal_room_bytes: float
    load_s: float
    wal_bytes: float
    judges_checkpoints: bool
    cpus: int = 1
    has_jit: bool = True

    def takes(self, name: str, value: str) -> bool:
        if not (row := self.catalogue.get(name)):
            return False
        if row["type"] in ("integer", "real"):
            return float(row["min"] or "-inf") <= _number(value, row["unit"]) <= float(row["max"] or "inf")
        return row["type"] != "enum" or value in (row["options"] or [])

    def can_judge(self, name: str, value: str) -> bool:
        if name in MEMORY:
            return _number(value, "B") <= self._most_memory(name)
        if name == "max_parallel_workers_per_gather":
            return int(value) <= self.cpus
        if name == "jit":
            return self.has_jit
        if name == "checkpoint_timeout":
            return INTERVALS_IN_A_TRIAL * _number(value, "s") <= self.load_s
        if name == "max_wal_size":
            # A checkpoint comes after about half of it. Past what a trial writes, all sizes are the same.
            timed = self.can_judge("checkpoint_timeout", self.catalogue["checkpoint_timeout"]["value"])
            reach = 2 * self.wal_bytes / (1 if timed else INTERVALS_IN_A_TRIAL)
            return _number(value, "B") <= min(self.wal_room_bytes, reach)
        return True

    def _most_memory(self, name: str) -> float:
        """As if every connection that the server allows were at work, and every autovacuum worker with one more."""
        if name == "work_mem":
            connections = int(self.catalogue["max_connections"]["setting"])
            return MOST_MEMORY_FOR_QUERIES * self.memory_bytes / connections / SORTS_IN_A_CONNECTION
        if name == "maintenance_work_mem":
            workers = int(self.catalogue["autovacuum_max_workers"]["setting"])
            return MOST_MEMORY_FOR_MAINTENANCE * self.memory_bytes / (workers + 1)
        return (MOST_MEMORY_FOR_BUFFERS if name == "shared_buffers" else MOST_CACHE) * self.memory_bytes


def _number(value: str, unit: str | None) -> float:
    return conf.in_unit(value, unit) or 0


def dimension(name: str, values: list[str], home: str, row: SettingRow) -> Dimension:
    """`row` is the setting's in pg_settings."""
    unit = row.get("unit") or ""
    if row.get("type") in ("integer", "real") and all(conf.in_unit(v, unit) is not None for v in (*values, home)):
        by_number = {_number(value, unit): value for value in (*values, home)}
        return Dimension(name, tuple(by_number[number] for number in sorted(by_number)), home, unit)
    return Dimension(name, tuple({value.lower(): value for value in (*values, home)}.values()), home)


def build(names: list[str], own: dict[str, list[str]], baseline: Point, bounds: Bounds) -> list[Dimension]:
    """`names` are from LEVELS. The user's `own` values have been put to the engine, and are not bounded."""
    values = {n: [v for v in LEVELS[n] if bounds.takes(n, v) and bounds.can_judge(n, v)] for n in names} | own
    space = [
        dimension(name, levels, baseline.get(name, bounds.catalogue[name]["value"]), bounds.catalogue[name])
        for name, levels in values.items()
        if name in bounds.catalogue and (bounds.judges_checkpoints or not JUDGED_OVER_CHECKPOINTS.fullmatch(name))
    ]
    return [each for each in space if len(each.levels) > 1]


def project(space: list[Dimension], settings: Point) -> Point:
    return {each.name: each.nearest(settings[each.name]) if each.name in settings else each.home for each in space}


def changes(space: list[Dimension], point: Point) -> Point:
    return {each.name: point[each.name] for each in space if point[each.name] != each.home}
