"""What the goal asks of each workload."""

from pgdyno.errors import BadInput, unknown
from pgdyno.model import rates
from pgdyno.model.metrics import script_of
from pgdyno.model.records import Goal
from pgdyno_agent.formats.spec import WorkloadSpec


def serving(goal: Goal, workload: WorkloadSpec) -> WorkloadSpec:
    """A replay's kinds of statement are not known until its log is read."""
    names = [script["name"] for script in workload.get("scripts", []) if "name" in script]
    for name in (goal.objective, *goal.limits) if "inputs" not in workload else ():
        if (own := script_of(name)) and own[0] not in names:
            problem = unknown("script", own[0], names) if names else "no script has a name"
            raise BadInput(problem, "objective" if name == goal.objective else f"limits.{name}")
    if goal.objective != rates.MAX_RATE:
        return workload
    if not any(name.endswith("_ms") for name in rates.held_limits(goal)):
        raise BadInput("the objective max_rate needs a limit on a latency, such as {p99_ms: 50}", "limits")
    return workload | {"rate_limits": rates.held_limits(goal)}
