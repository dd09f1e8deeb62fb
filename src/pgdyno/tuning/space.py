"""The values that a search may try: those that the engine takes, the host can hold, and a trial can judge."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from pgdyno.advice.blind_spots import LEAST_CHECKPOINTS
from pgdyno.model.records import Trial
from pgdyno.model.setups import Details
from pgdyno.settings.catalogue import from_trial
from pgdyno.settings.memory import MB, Budget
from pgdyno.settings.notes import INTERVALS_IN_A_TRIAL, JUDGED_OVER_CHECKPOINTS, LEVELS, MEMORY, POOL_SIZE
from pgdyno.settings.refusals import fits
from pgdyno.settings.spellings import as_setting
from pgdyno_agent.formats import conf
from pgdyno_agent.formats.bundle import SettingRow
from pgdyno_agent.formats.spec import TrialSpec, WorkloadSpec

Point = dict[str, str]
SPARE_CONNECTIONS = 6
SHARE_OF_ROOM_FOR_WAL = 0.5  # max_wal_size is a soft limit.
LARGE_BUFFERS_PCT = range(50, 71, 2)
BUFFERS_PER_WAL_BUFFER = 32


@dataclass(frozen=True)
class Dimension:
    """`home` is the baseline's level. With a `unit` (which may be empty) the levels are numbers, in order.

    `needs` has the other settings that a level comes with.
    """

    name: str
    levels: tuple[str, ...]
    home: str
    unit: str | None = None
    needs: dict[str, Point] = field(default_factory=dict)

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
    clients: float = math.inf

    def takes(self, name: str, value: str) -> bool:
        return name in self.catalogue and fits(name, from_trial({name: self.catalogue[name]})[name], value)

    def budget(self, settings: Point) -> Budget:
        return Budget(self.memory_bytes, {name: row["value"] for name, row in self.catalogue.items()} | settings)

    def can_judge(self, name: str, value: str) -> bool:
        if name in MEMORY:
            return _number(value, "B") <= self.budget({}).most(name)
        if name == "wal_buffers":
            return _number(value, "B") <= self.memory_bytes / BUFFERS_PER_WAL_BUFFER
        if name == "max_parallel_workers_per_gather":
            return int(value) <= self.cpus
        if name == POOL_SIZE:
            return int(value) <= min(self.clients, int(self.catalogue["max_connections"]["value"]) - SPARE_CONNECTIONS)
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


def bounds_of(baseline: Trial, details: Details, workload: WorkloadSpec) -> Bounds:
    volume = details["storage"].get("wal", details["storage"]["data"])
    return Bounds(
        details["settings"] | _pool_size(baseline),
        details["host"]["memory_bytes"],
        SHARE_OF_ROOM_FOR_WAL * volume["room_bytes"],
        workload["warmup_s"] + (workload["duration_s"] or 0),
        baseline.metrics["wal_bytes"],
        baseline.metrics["checkpoints"] >= LEAST_CHECKPOINTS,
        details["host"]["cpus"],
        re.findall(r"--with(out)?-llvm", details["engine"].get("configure") or "--with-llvm")[-1:] == [""],
        workload.get("clients", math.inf),
    )


def _pool_size(baseline: Trial) -> dict[str, SettingRow]:
    if (pooler := baseline.setup.get("pooler")) is None or pooler["mode"] != "transaction":
        return {}
    size = str(pooler["size"])
    row = SettingRow(
        value=size,
        setting=size,
        default=size,
        type="integer",
        min="1",
        max="10000",
        unit=None,
        options=None,
        source="",
        context="sighup",
        category="",
    )
    return {POOL_SIZE: row}


def point_of(spec: TrialSpec) -> Point:
    return spec["settings"] | ({POOL_SIZE: str(spec["pooler"]["size"])} if "pooler" in spec else {})


def at_point(spec: TrialSpec, point: Point) -> TrialSpec:
    moved = spec | {"settings": {name: value for name, value in point.items() if name != POOL_SIZE}}
    return moved | {"pooler": spec["pooler"] | {"size": int(point[POOL_SIZE])}} if POOL_SIZE in point else moved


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


def with_large_buffers(
    space: list[Dimension], baseline: Point, fixed: Collection[str], bounds: Bounds, data_bytes: int
) -> list[Dimension]:
    """Data that outgrows the memory is cached twice, by the server and the kernel, unless one of them has most of it.

    So it adds half of the memory, and the most that adds up with the largest value of all else that is searched.
    """
    if not (buffers := next((each for each in space if each.name == "shared_buffers"), None)):
        return space
    largest, needs = {each.name: each.levels[-1] for each in space}, {}
    for size in (pct * bounds.memory_bytes // 100 // MB * MB for pct in LARGE_BUFFERS_PCT):
        budget = bounds.budget(baseline | largest | {buffers.name: as_setting(size)})
        wal = max(_number(budget.value("wal_buffers"), "B"), min(16 * MB, size / BUFFERS_PER_WAL_BUFFER))
        budget = bounds.budget({**budget.settings, "wal_buffers": f"{wal / 1024:.0f}kB"})
        is_new = size != _number(buffers.home, "B")
        if is_new and size < data_bytes and (lowered := budget.making_room([*fixed, *largest])) is not None:
            needs[as_setting(size)] = lowered
    needs = {size: needs[size] for size in [*needs][:1] + [*needs][-1:]}
    wider = dimension(buffers.name, [*buffers.levels, *needs], buffers.home, bounds.catalogue[buffers.name])
    return [replace(wider, needs=needs) if each is buffers else each for each in space]


def settings_at(space: list[Dimension], point: Point) -> Point:
    changed = changes(space, point)
    needed = (each.needs.get(changed.get(each.name, ""), {}) for each in space)
    return changed | {name: value for settings in needed for name, value in settings.items()}


def project(space: list[Dimension], settings: Point) -> Point:
    return {each.name: each.nearest(settings[each.name]) if each.name in settings else each.home for each in space}


def changes(space: list[Dimension], point: Point) -> Point:
    return {each.name: point[each.name] for each in space if point[each.name] != each.home}
