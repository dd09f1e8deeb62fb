"""Sorts trials into conditions, within which configurations can be compared."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from pgdyno.model.factors import DEFAULT, SCHEMA, VOLUME_PREFIXES, Factors, Value, given_in, keyed, name_of, within
from pgdyno.model.records import SEARCH, Trial
from pgdyno.model.setups import Setup, asked_settings
from pgdyno.model.surroundings import surroundings_of
from pgdyno.model.volumes import cache_state
from pgdyno.settings.spellings import meaning

UNKNOWN = "unknown"
# The keys of a workload that say what work is done, and on what data.
ESSENTIAL_KEYS = (
    *("tool", "script", "clients", "connections", "rate"),
    *("scale", "partitions", "warehouses", "tables", "table_size", "setup", "prepare"),
    *("database", "suite", "log", "speed", "held_to"),
)
STAND_IN_KEYS = (
    "storage.device",
    "storage.wal_device",
    "storage.profile",
    "storage.write_latency",
    "storage.bandwidth",
    "storage.backing",
)


class ConditionKey(NamedTuple):
    """Trials are compared only if this is the same. A plan does not know the kinds of host yet."""

    workload: tuple[tuple[str, Value], ...]
    stand_in: str | None
    host_kind: str | None = None

    @classmethod
    def of(cls, factors: Factors, stand_in: str | None, host_kind: str | None = None) -> "ConditionKey":
        return cls(tuple(given_in(factors).items()), stand_in, host_kind)


@dataclass(frozen=True)
class Configuration:
    """One that `hides_a_patch` needs a patched setting, which advice for stock PostgreSQL does not name."""

    number: int
    choices: Factors
    trials: list[Trial]
    hides_a_patch: bool = False

    @cached_property
    def measured(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.state == "done" and not trial.warns("aborted")]

    @cached_property
    def failed(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.state == "failed" and not trial.failed_by_chance]

    def values(self, metric: str) -> list[float]:
        return [trial.metrics[metric] for trial in self.measured if metric in trial.metrics]

    def has(self, choices: Mapping[str, str]) -> bool:
        """A key may lack its section, and a value may be in any spelling."""
        known = self.in_force | self.choices
        return all(
            any(key in (own, name_of(own)) and meaning(own, value) == meaning(own, known[own]) for own in known)
            for key, value in choices.items()
        )

    @property
    def held_to(self) -> str | None:
        """The limits within which its trials looked for the highest rate, if they did."""
        limits = self.setup.get("workload", {}).get("held_to")
        return str(limits) if limits else None

    @property
    def major_version(self) -> int | None:
        match = re.match(r"\d+", self.setup.get("engine", {}).get("version") or "")
        return int(match[0]) if match else None

    @property
    def setup(self) -> Setup:
        return (self.measured or self.trials)[0].setup

    @cached_property
    def in_force(self) -> Factors:
        """Every choice that is known, varied or not, keyed as in a matrix."""
        known: Factors = {
            **keyed("settings", asked_settings(self.setup)),
            **keyed("kernel", self.setup.get("kernel", {})),
            **keyed("storage", self.setup.get("stated_storage", {})),
        }
        known |= keyed("per_query", self.setup.get("per_query", {})) | surroundings_of(self.setup)
        if "schema" in self.setup:
            known[SCHEMA] = self.setup["schema"]["sql"]
        if "data_checksums" in self.setup:
            known["storage.data_checksums"] = "on" if self.setup["data_checksums"] else "off"
        if name := self.setup.get("engine", {}).get("name"):
            known["engine"] = name
        for role, prefix in VOLUME_PREFIXES.items():
            volume = self.setup.get("storage", {}).get(role)
            if volume and volume.get("kind", "directory") != "directory":
                known[f"{prefix}device"] = volume.get("name", volume["kind"])
                known[f"{prefix}filesystem"] = volume["filesystem"]
                known[f"{prefix}mount_options"] = ",".join(volume["mount_options"])
                known[f"{prefix}write_cache"] = cache_state(volume)
        return known | {key: value for key, value in self.choices.items() if key != "variant"}

    @property
    def settings(self) -> dict[str, str]:
        return {name: str(value) for name, value in within("settings", self.in_force).items()}

    def changes_from(self, other: "Configuration") -> Factors:
        """A variant's name does not say what it changes, so for variants all that was in force is compared."""
        known = "variant" in self.choices and self.measured and other.measured and self.in_force != other.in_force
        new, old = (self.in_force, other.in_force) if known else (self.choices, other.choices)
        return {key: new.get(key, DEFAULT) for key in {**new, **old} if str(new.get(key)) != str(old.get(key))}


@dataclass(frozen=True)
class Condition:
    """The first configuration is the baseline."""

    given: Factors
    stand_in: str | None
    host_kind: str | None
    configurations: list[Configuration]

    @property
    def workload(self) -> Factors:
        """As far as it is known, varied or not, keyed as in a matrix."""
        known = keyed("workload", self.configurations[0].setup.get("workload", {}))
        return known or {key: value for key, value in given_in(self.given).items() if value != UNKNOWN}

    @property
    def surroundings(self) -> Factors:
        return given_in(surroundings_of(self.configurations[0].setup))

    @property
    def identity(self) -> tuple[object, ...]:
        took_turns = self.configurations[0].setup.get("timing") == "turns"
        return self.host_kind, self.stand_in, took_turns, frozenset((self.workload | self.surroundings).items())

    def against(self, choices: Mapping[str, str]) -> "Condition | None":
        """With another baseline: of the configurations that have these choices, the nearest to the present one."""
        if not (found := [each for each in self.configurations if each.has(choices)]):
            return None
        baseline = min(found, key=lambda each: len(each.changes_from(self.configurations[0])))
        return replace(self, configurations=[baseline, *(each for each in self.configurations if each is not baseline)])

    def is_like(self, other: "Condition") -> bool:
        """An import need not state all of its condition. But work or data that it leaves out matches nothing."""
        baselines = [each.configurations[0] for each in (self, other)]
        if all("storage" in baseline.setup for baseline in baselines):
            return self.identity == other.identity
        if self.surroundings != other.surroundings:
            return False
        if not (self.workload and other.workload) or self.identity[1:3] != other.identity[1:3]:
            return False
        own, others = ({**each.workload, "host": each.host_kind} for each in (self, other))
        pairs = [(key, own.get(key), others.get(key)) for key in own | others]
        return all(
            name_of(key) not in ESSENTIAL_KEYS
            if (one is None) != (another is None)
            else meaning(key, one) == meaning(key, another)
            for key, one, another in pairs
        )


def conditions_of(trials: list[Trial]) -> list[Condition]:
    current = [trial for trial in trials if trial.state != "superseded" and trial.stage != SEARCH]
    current.sort(key=lambda trial: trial.combination)
    groups: dict[ConditionKey, list[Trial]] = {}
    for trial in current:
        groups.setdefault(ConditionKey.of(trial.factors, trial.stand_in, trial.host_kind), []).append(trial)
    several_kinds = len({trial.host_kind for trial in current}) > 1
    several_disks = len({trial.stand_in for trial in current}) > 1
    return [_condition(group, several_kinds, several_disks) for group in groups.values()]


def _condition(trials: list[Trial], several_kinds: bool, several_disks: bool) -> Condition:
    first = trials[0]
    given = given_in(first.factors)
    if several_disks:
        # A key that changes the nature of the disk is constant here. One that does not is still a choice.
        constant = [key for key in STAND_IN_KEYS if len({trial.factors.get(key) for trial in trials}) == 1]
        disk = {key: first.factors[key] for key in constant if key in first.factors}
        given |= disk or {"disk": first.stand_in or "real"}
    if several_kinds:
        given["host"] = str(first.host_kind)
    by_number: dict[int, list[Trial]] = {}
    for trial in trials:
        by_number.setdefault(trial.combination, []).append(trial)
    configurations = [
        Configuration(number, {k: v for k, v in own[0].factors.items() if k not in given}, own)
        for number, own in by_number.items()
    ]
    return Condition(given, first.stand_in, first.host_kind, configurations)
