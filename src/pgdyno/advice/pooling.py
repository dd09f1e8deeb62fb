"""Gathers the evidence of many experiments, each against its own baseline."""

import dataclasses
from collections import Counter
from dataclasses import dataclass

from pgdyno.model.conditions import Condition, Configuration
from pgdyno.model.factors import DEFAULT, Factors
from pgdyno.model.records import Trial
from pgdyno.settings.spellings import meaning

Place = tuple[str | None, int]  # A host and a repeat.


@dataclass(frozen=True)
class Pool:
    """Experiments that had the same baseline under the same condition. Their repeats stay separate blocks."""

    experiments: list[int]
    condition: Condition


def _known(configuration: Configuration) -> Factors:
    """A variant's name can be dropped only if all that it stands for was read back."""
    read_back = configuration.measured and "storage" in configuration.setup
    return configuration.in_force | ({} if read_back else configuration.choices)


def _identity(configuration: Configuration) -> object:
    """An engine's name can outlive its build."""
    build = configuration.setup.get("engine", {}).get("id")
    labs_own = {f"lab_settings.{name}": value for name, value in configuration.setup.get("lab_settings", {}).items()}
    return frozenset(
        (key, meaning(key, value)) for key, value in {**_known(configuration), **labs_own, "": build}.items()
    )


def pools(conditions: list[tuple[int, Condition]], objective: str = "tps") -> list[Pool]:
    """`conditions` are alike, each with its experiment's id. The order is kept."""
    groups: dict[object, list[tuple[int, Condition]]] = {}
    for experiment, condition in conditions:
        groups.setdefault(_identity(condition.configurations[0]), []).append((experiment, condition))
    return [
        Pool([experiment for experiment, _ in group], _merge([c for _, c in group], objective))
        for group in groups.values()
    ]


def _merge(conditions: list[Condition], objective: str) -> Condition:
    firsts: dict[object, Configuration] = {}
    trials: dict[object, list[Trial]] = {}
    places: dict[object, Place] = {}
    for position, condition in enumerate(conditions):
        blocks: dict[object, list[tuple[object, Trial]]] = {}
        for configuration in condition.configurations:
            firsts.setdefault(identity := _identity(configuration), configuration)
            for trial in configuration.trials:
                blocks.setdefault(trial.block, []).append((identity, trial))
        placed = [each for block in blocks.values() for each in _placed(block, position, places, objective)]
        for identity, trial in placed:
            trials.setdefault(identity, []).append(trial)
        places |= {(identity, t.metrics.get(objective)): (t.host, t.repeat) for identity, t in placed if not t.bundle}
    known = {identity: _known(first) for identity, first in firsts.items() if identity in trials}
    keys = {key: None for each in known.values() for key in each}
    varied = [key for key in keys if len({str(each.get(key)) for each in known.values()}) > 1]
    baseline = conditions[0].configurations[0]
    merged = [
        Configuration(number, {key: choices.get(key, DEFAULT) for key in varied} or baseline.choices, trials[identity])
        for number, (identity, choices) in enumerate(known.items())
    ]
    return dataclasses.replace(conditions[0], configurations=merged)


def _placed(
    block: list[tuple[object, Trial]], position: int, earlier: dict[object, Place], objective: str
) -> list[tuple[object, Trial]]:
    """A block's trials, in a block that no other experiment has. A sheet that has grown repeats its earlier rows.

    So imported figures that are there already count once, and their repeat's new ones join them. One equal figure in a
    repeat is chance, but a run that was made apart has no repeat to go by.
    """
    copies = [earlier.get((who, t.metrics[objective])) if objective in t.metrics else None for who, t in block]
    first = block[0][1]
    own: Place = f"{position} {first.host}", first.repeat
    if first.setup.get("timing") != "apart":
        original, count = max(Counter(filter(None, copies)).items(), key=lambda pair: pair[1], default=(own, 0))
        own = original if count >= min(2, len(block)) else own
        copies = [copy if copy == own else None for copy in copies]
    return [
        (who, dataclasses.replace(trial, host=own[0], repeat=own[1]))
        for (who, trial), copy in zip(block, copies, strict=True)
        if not copy
    ]
