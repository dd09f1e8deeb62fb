"""When a result of the lab holds for another server."""

import re

from pgdyno.model.factors import Factors, name_of
from pgdyno.model.hosts import MEMORY_TOLERANCE
from pgdyno.model.machines import Hardware
from pgdyno.model.setups import Details
from pgdyno_agent.formats.bundle import disk_of

KINDS = {"oltp": "short transactions that write", "read": "short reads"}
READS = re.compile(r"select-only|oltp_(read_only|point_select)")
WRITES = re.compile(r"tpcb-like|simple-update|oltp_\w+")
# These say how hard or how long a workload was run, and not what it is.
OF_THE_RUN = re.compile(r"clients|threads|connections|rate|speed|warmup_s|duration_s|transactions|cache|held_to")
# Past this, a machine is too different to scale a result to.
MOST_TIMES = 8


def kind_of(workload: Factors) -> str | None:
    """Only the tools' own workloads have one. A user's scripts or data are like nothing else."""
    scripts = [each.partition("@")[0] for each in str(workload.get("workload.script", "")).split(",")]
    if "workload.database" in workload:
        return None
    if all(map(READS.fullmatch, scripts)):
        return "read"
    return "oltp" if workload.get("workload.tool") == "dbt2" or any(map(WRITES.fullmatch, scripts)) else None


def essence(workload: Factors) -> frozenset[object]:
    return frozenset((key, value) for key, value in workload.items() if not OF_THE_RUN.fullmatch(name_of(key)))


def hardware_of(details: Details) -> Hardware:
    if not (host := details.get("host")):
        return {}
    found = Hardware(cpus=host["cpus"], memory_bytes=host["memory_bytes"])
    volume = details.get("storage", {}).get("data", host["disk"])
    return (
        found | {"disk": disk} if (disk := disk_of(volume if volume.get("kind") != "loop" else host["disk"])) else found
    )


def _times(one: int, other: int) -> float:
    return max(one, other) / min(one, other)


def is_same_disk(measured: Hardware, wanted: Hardware) -> bool:
    """One of no stated kind is taken not to turn."""
    kinds = {measured.get("disk"), wanted.get("disk")}
    return len(kinds) == 1 or (None in kinds and "hdd" not in kinds)


def is_alike(measured: Hardware, wanted: Hardware) -> bool:
    memory_is_near = 1 / _times(measured["memory_bytes"], wanted["memory_bytes"]) >= 1 - MEMORY_TOLERANCE
    return measured["cpus"] == wanted["cpus"] and memory_is_near and is_same_disk(measured, wanted)


def can_scale(measured: Hardware, wanted: Hardware) -> bool:
    times = max(_times(measured["cpus"], wanted["cpus"]), _times(measured["memory_bytes"], wanted["memory_bytes"]))
    return times <= MOST_TIMES and is_same_disk(measured, wanted)
