"""Sorts trials into conditions, within which configurations can be compared."""

from dataclasses import dataclass

from pgdyno.model.records import Factors, Trial

STAND_IN_KEYS = (
    "storage.device",
    "storage.wal_device",
    "storage.write_latency",
    "storage.bandwidth",
    "storage.backing",
)


@dataclass(frozen=True)
class Configuration:
    number: int
    choices: Factors
    trials: list[Trial]

    @property
    def measured(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.state == "done"]

    def values(self, metric: str) -> list[float]:
        return [trial.metrics[metric] for trial in self.measured if metric in trial.metrics]


@dataclass(frozen=True)
class Condition:
    """The first configuration is the baseline."""

    given: Factors
    stand_in: str | None
    host_kind: str | None
    configurations: list[Configuration]


def conditions_of(trials: list[Trial]) -> list[Condition]:
    current = sorted((trial for trial in trials if trial.state != "superseded"), key=lambda t: t.combination)
    groups: dict[object, list[Trial]] = {}
    for trial in current:
        workload = tuple((key, value) for key, value in trial.factors.items() if key.startswith("workload."))
        groups.setdefault((workload, trial.stand_in, trial.host_kind), []).append(trial)
    several_kinds = len({trial.host_kind for trial in current}) > 1
    several_disks = len({trial.stand_in for trial in current}) > 1
    return [_condition(group, several_kinds, several_disks) for group in groups.values()]


def _condition(trials: list[Trial], several_kinds: bool, several_disks: bool) -> Condition:
    first = trials[0]
    given = {key: value for key, value in first.factors.items() if key.startswith("workload.")}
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
