"""What a volume that was read back says about its write cache and its barriers."""

from pgdyno_agent.formats.bundle import VolumeFacts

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
