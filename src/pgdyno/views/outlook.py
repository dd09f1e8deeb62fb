"""What a planned matrix can be expected to show, going by the noise that is stored for its kind of host."""

from pathlib import Path
from typing import TypedDict

from pgdyno.advice import blocks, intervals
from pgdyno.execution import preflight
from pgdyno.inputs import yaml_text
from pgdyno.matrix import goal
from pgdyno.model import turns, words
from pgdyno.model.conditions import Condition, conditions_of
from pgdyno.model.plans import Plan
from pgdyno.model.records import Goal
from pgdyno.results.result import brief_workload
from pgdyno.store.home import DATABASE
from pgdyno.store.store import Store
from pgdyno.workloads.registry import METRICS
from pgdyno_agent.formats.spec import TrialSpec

MOST_EXPERIMENTS = 30
HOPELESS_PCT = 1000


class Outlook(TypedDict):
    """`smallest_gain_pct` is shown in four experiments of five. It goes by the noise of those `experiments`.

    `doubts` are settings that the engine will probably refuse.
    """

    smallest_gain_pct: float | None
    experiments: list[int]
    turns_would_help: bool
    notes: list[str]
    doubts: list[str]
    doubtful_line: int | None


class PlanWithOutlook(Plan):
    outlook: Outlook


def outlook_of(home: Path, plan: Plan, inventory: Path, content: bytes) -> Outlook:
    """For the plan's first condition. A home that is not there yet is not made."""
    doubts = preflight.check(home, inventory, plan)
    compared = [trial for trial in plan["trials"] if trial["block"] == plan["trials"][0]["block"]]
    wanted, repeats = goal.resolve(dict(plan["experiment"]["goal"])), max(trial["repeat"] for trial in plan["trials"])
    would_help = bool(compared[0].get("could_take_turns")) and not turns.against_goal(wanted)
    found = Outlook(
        smallest_gain_pct=None,
        experiments=[],
        turns_would_help=would_help,
        notes=[],
        doubts=list(map(str, doubts)),
        doubtful_line=yaml_text.line_of(content, doubts[0]) if doubts else None,
    )
    if len(compared) < 2:
        return found
    if budget_s := plan.get("budget_s"):
        one_s = sum(trial["expected_s"] for trial in plan["trials"]) / repeats
        repeats = max(repeats, int(budget_s / one_s))
        found["notes"].append(
            f"Repeats go on until the verdict is settled or {words.duration(budget_s)} are spent, which is about "
            f"{repeats} of every configuration."
        )
    if repeats < 2:
        found["notes"].append("One repeat gives no interval, so no gain can be statistically significant.")
    elif not _add_sensitivity(found, _stored(home, inventory, compared[0]), wanted, len(compared), repeats):
        found["notes"].append(
            "No noise is stored for such trials on these hosts, so it is not known how small a gain this can detect."
        )
    if would_help:
        found["notes"].append(turns.WOULD_HELP)
    return found


def _stored(home: Path, inventory: Path, spec: TrialSpec) -> list[tuple[int, Condition]]:
    """The conditions that were measured as this one will be: of the same workload if there are any, or else script."""
    if not (home / DATABASE).exists():
        return []
    with Store(home) as store:
        kinds, numbers = store.catalogue.on_like_hosts(str(inventory), MOST_EXPERIMENTS)
        found = [
            (number, each)
            for number in numbers
            for each in conditions_of(store.trials.of(number))
            if (each.host_kind in kinds, each.stand_in) == (True, spec["storage"]["stand_in"])
            and (each.configurations[0].setup.get("timing") == "turns") == ("turns" in spec)
            and len(each.configurations[0].measured) > 1
        ]
    own = brief_workload(spec["workload"])
    stated = [each.configurations[0].setup.get("workload", {}) for _, each in found]
    closeness = [(workload == own, workload.get("script") == own.get("script")) for workload in stated]
    return [pair for pair, close in zip(found, closeness, strict=True) if close == max(closeness)]


def _add_sensitivity(
    found: Outlook, stored: list[tuple[int, Condition]], wanted: Goal, count: int, repeats: int
) -> bool:
    metric = METRICS[wanted.objective]
    if (deviation := blocks.deviation_of([each for _, each in stored], metric)) is None:
        return False
    smallest = found["smallest_gain_pct"] = intervals.smallest_gain_pct(deviation, metric, count, repeats)
    found["experiments"] = list(dict.fromkeys(number for number, _ in stored))
    reach = (
        f"a gain of about {smallest:.{int(smallest < 10)}f}% or more" if smallest < HOPELESS_PCT else "hardly any gain"
    )
    found["notes"].append(
        f"This can detect {reach}: in {words.plural(len(found['experiments']), 'experiment')} on this kind of host, "
        f"{metric.title} varied by {deviation:.1%} from trial to trial."
    )
    return True
