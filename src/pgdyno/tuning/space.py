"""The values that a search may try: those that the engine takes, the host can hold, and a trial can judge."""

import math
import re
from dataclasses import dataclass

from pgdyno.advice.blind_spots import LEAST_CHECKPOINTS
from pgdyno.model.records import Trial
from pgdyno.model.setups import Details
from pgdyno.settings.catalogue import from_trial
from pgdyno.settings.memory import Budget
from pgdyno.settings.notes import INTERVALS_IN_A_TRIAL, JUDGED_OVER_CHECKPOINTS, LEVELS, MEMORY, POOL_SIZE
from pgdyno.settings.refusals import fits
from pgdyno_agent.formats import conf
from pgdyno_agent.formats.bundle import SettingRow
from pgdyno_agent.formats.spec import TrialSpec, WorkloadSpec

Point = dict[str, str]
SPARE_CONNECTIONS = 6
SHARE_OF_ROOM_FOR_WAL = 0.5  # max_wal_size is a soft limit.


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
    clients: float = math.inf

    def takes(self, name: str, value: str) -> bool:
        return name in self.catalogue and fits(name, from_trial({name: self.catalogue[name]})[name], value)

    def can_judge(self, name: str, value: str) -> bool:
        if name in MEMORY:
            now = {setting: row["value"] for setting, row in self.catalogue.items()}
            return _number(value, "B") <= Budget(self.memory_bytes, now).most(name)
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


def project(space: list[Dimension], settings: Point) -> Point:
    return {each.name: each.nearest(settings[each.name]) if each.name in settings else each.home for each in space}


def changes(space: list[Dimension], point: Point) -> Point:
    return {each.name: point[each.name] for each in space if point[each.name] != each.home}
