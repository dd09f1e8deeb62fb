"""The `workload` section. Each tool's own keys are in its descriptor."""

from collections.abc import Mapping, Sequence
from typing import Annotated, cast

from pgdyno.errors import BadInput
from pgdyno.inputs.validation import Schema, Scope, one_of, validate
from pgdyno.model.records import Json
from pgdyno.workloads.descriptor import Workload
from pgdyno.workloads.pgbench import shipped
from pgdyno.workloads.registry import TOOLS
from pgdyno_agent.formats.spec import WorkloadSpec

KEYS = tuple(dict.fromkeys(key for tool in TOOLS.values() for key in tool.model_fields))


class _Choice(Schema):
    tool: Annotated[str, one_of("tool", TOOLS)]


def resolve(fields: Json, scope: Scope) -> WorkloadSpec:
    if fields.keys() & {"files", "suite"}:
        fields = {"tool": "queries", **fields}
    if preset := shipped().get(str(fields.get("script")).lower()):
        fields = {**preset, **fields, "script": preset["script"]}
    tool = validate(_Choice, {"tool": fields.get("tool", "pgbench")}, "workload.").tool
    for key in fields.keys() - TOOLS[tool].model_fields.keys():
        own = [name for name in TOOLS[tool].model_fields if name not in Workload.model_fields]
        raise BadInput(f"{tool} has no such key; its own are {', '.join(own)}", f"workload.{key}")
    return cast(WorkloadSpec, validate(TOOLS[tool], fields | {"tool": tool}, "workload.", scope).for_hosts())


def usual_objective(fixed: Json, vary: Mapping[str, Sequence[object]]) -> str:
    """A replay that keeps its log's pace has the same throughput on any server."""
    fixed = {"workload.tool": "queries"} | fixed if {*fixed, *vary} & {"workload.files", "workload.suite"} else fixed
    tools, speeds = (vary.get(key, [fixed.get(key)]) for key in ("workload.tool", "workload.speed"))
    words = {str(each).strip().lower() for each in (*tools, *speeds)}
    if words - {"none"} == {"queries"}:
        return "geomean_ms"
    return "mean_ms" if "replay" in words and "max" not in words else "tps"
