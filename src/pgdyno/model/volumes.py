"""What a volume that was read back says about its write cache and its barriers."""

from pgdyno.model.records import Json

NO_BARRIERS = ("nobarrier", "barrier=0")


def barriers_are_off(volume: Json) -> bool:
    return any(option in NO_BARRIERS for option in volume["mount_options"])


def cache_state(volume: Json) -> str:
    return str(volume.get("write_cache", {}).get("device", "unknown"))


def cache_may_be_volatile(volume: Json) -> bool:
    return not volume.get("battery") and cache_state(volume) != "off"


def is_same_stack(volume: Json, other: Json) -> bool:
    """The same drive, filesystem, barriers and cache state: what a power cut's result holds for."""

    def stack(each: Json) -> tuple[object, ...]:
        return each.get("serial"), each["filesystem"], barriers_are_off(each), each.get("write_cache")

    return volume["kind"] == other["kind"] == "scratch" and bool(volume.get("serial")) and stack(volume) == stack(other)
