"""What the baseline's trial points to: the search on its host, and the settings that its waits make worth trying."""

import re

from pgdyno.model.records import Goal, Trial
from pgdyno.model.statements import statements_of
from pgdyno.model.turns import is_of_the_tail
from pgdyno.settings.notes import OF_ONE_QUERY, OF_PLANS, POOL_SIZE, READ_PATH, WRITE_PATH
from pgdyno.settings.spellings import meaning
from pgdyno.tuning.space import Bounds
from pgdyno_agent.formats.spec import SearchSpec, WorkloadSpec
from pgdyno_agent.formats.statements import LONE_SCRIPT

KINDS = ("indexes", "statistics", "plans")
WRITING = re.compile(r"(IO|LWLock): (WAL|DataFile(Write|Extend|Flush|Sync)).*|IPC: SyncRep", re.IGNORECASE)
READING = re.compile(r"IO: (DataFileRead|Aio.*)")
LEAST_SHARE_OF_WAITS = 0.2
USUAL_TIMEOUT_S = 30
OF_SPEED = re.compile(r"(.*\.)?(tps|transactions|mean_ms|p50_ms)|geomean_ms|total_s|elapsed_s|statements_per_s")


def has_own_statements(workload: WorkloadSpec) -> bool:
    return "inputs" in workload or any("sql" in each for each in workload.get("scripts", []))


def settings_worth_trying(names: list[str], waits: dict[str, float], goal: Goal) -> tuple[list[str], str]:
    """With a note that says why."""
    whole = sum(waits.values()) or 1
    writing, reading = (
        sum(s for wait, s in waits.items() if own.fullmatch(wait)) / whole for own in (WRITING, READING)
    )
    seen = f"The baseline's sessions spent {writing:.0%} of their time waiting for writes, and {reading:.0%} for reads"
    is_for_writes = writing >= LEAST_SHARE_OF_WAITS or not (
        OF_SPEED.fullmatch(goal.objective) or (is_of_the_tail(goal.objective) and not writing)
    )
    paths = {"write": WRITE_PATH} if is_for_writes else {}
    paths |= {"read": READ_PATH} if reading >= LEAST_SHARE_OF_WAITS else {}
    wanted = [name for name in names if name == POOL_SIZE or any(name in path for path in paths.values())]
    if not paths:
        return wanted, f"{seen}, so the settings for those are left alone."
    return wanted, f"{seen}, so the {' and '.join(paths)} path's settings are searched too."


def search_spec(
    kinds: list[str],
    baseline: Trial,
    workload: WorkloadSpec,
    goal: Goal,
    bounds: Bounds,
    fixed: list[str],
    ruled: dict[str, str],
) -> SearchSpec:
    """It starts from what is `ruled` for the planner, under which more indexes are used. Its time is yet to be set."""
    free = [name for name in OF_PLANS if name not in fixed and "plans" in kinds]

    def is_new(name: str, value: str) -> bool:
        now = bounds.catalogue[name]["value"] if name in bounds.catalogue else None
        return (
            bounds.takes(name, value)
            and bounds.can_judge(name, value)
            and meaning(f"settings.{name}", value) != meaning(f"settings.{name}", now)
        )

    counts = {each.name: each.figures.get("transactions", 0) for each in statements_of(baseline).values()}
    if (script := goal.objective.rpartition(".")[0]) in counts:
        counts = {script: counts[script]}
    # A query that a setting for all would slow down can keep the present value.
    for_one = [*OF_ONE_QUERY, *({name: bounds.catalogue[name]["value"]} for name in free if name in bounds.catalogue)]
    for_one = for_one if workload["tool"] == "queries" and "plans" in kinds else []
    return SearchSpec(
        kinds=kinds,
        seconds=0,
        index_budget=None,
        counts=None if goal.objective == "geomean_ms" else counts or {LONE_SCRIPT: baseline.metrics["transactions"]},
        timeout_s=float(str(workload.get("timeout_s", USUAL_TIMEOUT_S))),
        levels={name: [value for value in OF_PLANS[name] if is_new(name, value)] for name in free},
        start={name: ruled[name] for name in ("random_page_cost", "jit") if name in free and name in ruled},
        query_levels=[each for each in for_one if all(bounds.takes(*pair) for pair in each.items())],
    )
