"""What is known of a volume: its write cache and barriers as read back, and a probe's run of pg_test_fsync."""

from typing import TypedDict

from pgdyno.model.records import ProbeVerdict
from pgdyno_agent.formats.bundle import VolumeFacts
from pgdyno_agent.formats.spec import VolumeSpec

NO_BARRIERS = ("nobarrier", "barrier=0")


def barriers_are_off(volume: VolumeFacts) -> bool:
    return any(option in NO_BARRIERS for option in volume["mount_options"])


def cache_state(volume: VolumeFacts) -> str:
    return str(volume.get("write_cache", {}).get("device", "unknown"))


def cache_may_be_volatile(volume: VolumeFacts) -> bool:
    return not volume.get("battery") and cache_state(volume) != "off"


def is_same_stack(volume: VolumeFacts, other: VolumeFacts) -> bool:
    """The same drive, filesystem, barriers and cache state: what a power cut's result holds for."""

    def stack(each: VolumeFacts) -> tuple[object, ...]:
        return each.get("serial"), each["filesystem"], barriers_are_off(each), each.get("write_cache")

    return volume["kind"] == other["kind"] == "scratch" and bool(volume.get("serial")) and stack(volume) == stack(other)


def ignores_fsync(volume: VolumeFacts) -> bool:
    return volume.get("zfs_sync") == "disabled"


class ProbeFindings(TypedDict, total=False):
    """One that failed has only the first four. `labels` are an imported one's."""

    state: str
    error: str | None
    asked: VolumeSpec
    stand_in: str | None
    storage: VolumeFacts
    kernel: str
    engine: dict[str, str | None]
    flushes: int | None
    one_write_ops_per_s: dict[str, float]
    two_writes_ops_per_s: dict[str, float]
    labels: dict[str, str]


class Probe(ProbeFindings, total=False):
    """Its verdict is not stored, since a later power cut can change it."""

    id: int
    host: str
    created: float
    bundle: str | None
    verdict: ProbeVerdict
    reason: str
    wal_sync_method: str | None
