"""A machine's hardware, and which hosts are alike enough for their results to be pooled."""

from collections.abc import Mapping
from typing import Literal, TypedDict, get_args

from pgdyno_agent.formats.bundle import HostFacts

Disk = Literal["ssd", "cloud", "hdd"]
DISKS: tuple[Disk, ...] = get_args(Disk)
MEMORY_TOLERANCE = 0.1


class Hardware(TypedDict, total=False):
    """`disk_bytes` is the size of the disk that the WAL is on."""

    cpus: int
    memory_bytes: int
    disk: Disk
    disk_bytes: int


def _hardware(facts: HostFacts) -> tuple[object, ...]:
    return (
        facts["cpu_model"],
        facts["cpus"],
        facts["disk"].get("model"),
        facts.get("scratch_models"),
        bool(facts.get("driver")),
        bool(facts.get("standby")),
    )


def _alike(one: HostFacts, other: HostFacts) -> bool:
    memories = one["memory_bytes"], other["memory_bytes"]
    return _hardware(one) == _hardware(other) and min(memories) >= (1 - MEMORY_TOLERANCE) * max(memories)


def kind_of(facts: HostFacts, known: Mapping[str, HostFacts]) -> str:
    """`known` has the facts of one host of each kind seen so far. The inventory's word comes first."""
    if facts.get("kind"):
        return str(facts["kind"])
    for kind, other in known.items():
        if not other.get("kind") and _alike(facts, other):
            return kind
    extras = [model for model in (facts["disk"].get("model"), *facts.get("scratch_models", [])) if model]
    extras += ["with a driver"] if facts.get("driver") else []
    extras += ["with a standby's host"] if facts.get("standby") else []
    return ", ".join([f"{facts['cpus']} x {facts['cpu_model']}", f"{facts['memory_bytes'] / 2**30:.1f} GB", *extras])
