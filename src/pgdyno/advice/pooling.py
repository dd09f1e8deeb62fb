"""Gathers the evidence of many experiments, each against its own baseline."""

import dataclasses
from dataclasses import dataclass

from pgdyno.model.conditions import Condition, Configuration
from pgdyno.model.factors import DEFAULT, Factors
from pgdyno.model.records import Trial


@dataclass(frozen=True)
class Pool:
    """Experiments that had the same baseline under the same condition. Their repeats stay separate blocks."""

    experiments: list[int]
    condition: Condition


def _known(configuration: Configuration) -> Factors:
    """A variant's name can be dropped only if all that it stands for was read back."""
    read_back = configuration.measured and "storage" in configuration.setup
    return configuration.in_force | ({} if read_back else configuration.choices)


def _identity(configuration: Configuration) -> frozenset[tuple[str, str]]:
    """An engine's name can outlive its build."""
    build = configuration.setup.get("engine", {}).get("id")
    return frozenset((key, str(value)) for key, value in {**_known(configuration), "": build}.items())


def pools(conditions: list[tuple[int, Condition]]) -> list[Pool]:
    """`conditions` are alike, each with its experiment's id. The order is kept."""
    groups: dict[object, list[tuple[int, Condition]]] = {}
    for experiment, condition in conditions:
        groups.setdefault(_identity(condition.configurations[0]), []).append((experiment, condition))
    return [Pool([experiment for experiment, _ in group], _merge([c for _, c in group])) for group in groups.values()]


def _merge(conditions: list[Condition]) -> Condition:
    members: dict[object, list[tuple[int, Configuration]]] = {}
    for position, condition in enumerate(conditions):
        for configuration in condition.configurations:
            members.setdefault(_identity(configuration), []).append((position, configuration))
    baseline = conditions[0].configurations[0]
    known = [_known(own[0][1]) for own in members.values()]
    keys = [key for key in {k: 0 for each in known for k in each} if len({str(each.get(key)) for each in known}) > 1]
    blocks: dict[object, int] = {}

    def in_own_block(position: int, trial: Trial) -> Trial:
        return dataclasses.replace(trial, repeat=blocks.setdefault((position, trial.block), len(blocks) + 1))

    merged = [
        Configuration(
            number,
            {key: choices.get(key, DEFAULT) for key in keys} or baseline.choices,
            [in_own_block(position, trial) for position, each in own for trial in each.trials],
        )
        for number, (choices, own) in enumerate(zip(known, members.values(), strict=True))
    ]
    return dataclasses.replace(conditions[0], configurations=merged)
