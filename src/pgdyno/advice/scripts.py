"""How each script, or each kind of a replay's statements, fared in one configuration against another."""

import dataclasses
from dataclasses import dataclass

from pgdyno.advice import gates
from pgdyno.advice.effects import Effect
from pgdyno.advice.intervals import ALPHA, bonferroni_critical
from pgdyno.advice.pairs import Pair, effect_of
from pgdyno.model.metrics import by_script
from pgdyno.model.records import Goal
from pgdyno.workloads.registry import METRICS

# Its rate would say only how the load was mixed.
JUDGED_BY = "mean_ms"
MOST_NAMED = 3


@dataclass(frozen=True)
class ScriptEffect:
    """`typical` is before and after. The effect's interval holds for all the scripts at once."""

    name: str
    text: str | None
    tps: float
    typical: tuple[float, float]
    effect: Effect
    is_slower: bool


def script_effects(pair: Pair, goal: Goal) -> list[ScriptEffect]:
    """Those that take the most time come first. Latencies at different rates are not compared."""
    trials = [*pair.first.measured, *pair.second.measured]
    if not pair.first.measured or pair.first.held_to or not all(map(gates.kept_rate, trials)):
        return []
    scripts, texts, found = by_script(trials[0].metrics), pair.first.setup.get("statements", {}), []
    for name, figures in scripts.items():
        metric = f"{name}.{JUDGED_BY}"
        if not (effect := effect_of(pair, dataclasses.replace(goal, objective=metric), 1)):
            continue
        if effect.freedom:
            margin = float(bonferroni_critical(len(scripts), effect.freedom, ALPHA)) * effect.error
            effect = dataclasses.replace(effect, margin=margin)
        is_slower = (effect.interval_pct or (0, 0))[1] < 0 and effect.gain_pct <= -goal.min_gain_pct
        before = pair.first.values(metric)
        typical = effect.scale.typical(before), effect.scale.typical(before, effect.difference)
        found.append(ScriptEffect(name, texts.get(name), figures.get("tps", 0), typical, effect, is_slower))
    return sorted(found, key=lambda each: -each.tps * max(each.typical))


def slower_ones(effects: list[ScriptEffect]) -> str:
    metric, slower = METRICS[JUDGED_BY], [each for each in effects if each.is_slower]
    named = [
        f"{each.name} got slower: its mean latency is {metric.change(each.effect.gain_pct)} "
        f"({metric.format(each.typical[1])} against {metric.format(each.typical[0])})"
        for each in slower[:MOST_NAMED]
    ]
    more = f", and so did {len(slower) - MOST_NAMED} more" if len(slower) > MOST_NAMED else ""
    return f"But {'; '.join(named)}{more}." if slower else ""
