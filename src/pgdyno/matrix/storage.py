"""The `storage` and `kernel` sections."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from pgdyno.errors import BadInput, unknown
from pgdyno.inputs.validation import BYTES, Bytes, CommaList, Milliseconds, Schema, Words, in_units, one_of, validate
from pgdyno.model.records import Json
from pgdyno_agent.formats import conf
from pgdyno_agent.formats.spec import (
    FILESYSTEM_NAMES,
    PROFILE_NAMES,
    STAND_INS,
    WRITE_BACK_SYSCTLS,
    StorageSpec,
    VolumeSpec,
    is_plain_mount_option,
)

MAX_TABLESPACES = 8
EMULATION_KEYS = ("profile", "write_latency", "bandwidth", "backing")


def _device(name: object) -> str:
    word = str(name).strip()
    if not re.fullmatch(r"\w[\w.-]{0,59}", word):
        raise ValueError(f"expected directory, loop, emulated or the inventory's name for a device, not {word!r}")
    return word.lower() if word.lower() in ("directory", "none", *STAND_INS) else word


def _mount_options(options: list[str]) -> list[str]:
    options = [option for entry in options for option in entry.split(",")]
    for option in options:
        if not is_plain_mount_option(option):
            raise ValueError(f"{option!r} is not an option that the lab mounts with")
    return [option for option in options if option not in ("defaults", "none")]


def _on_or_off(value: object) -> object:
    return {True: "on", False: "off", None: value}[conf.boolean(str(value))]


Device = Annotated[str, BeforeValidator(_device)]
Filesystem = Annotated[str, one_of("filesystem", FILESYSTEM_NAMES)]
MountOptions = Annotated[Words, AfterValidator(_mount_options)]
WriteCache = Annotated[str, one_of("cache state", ("on", "off", "unchanged")), BeforeValidator(_on_or_off)]


class Storage(Schema):
    device: Device = "directory"  #: For the data. Or `loop`, `emulated`, or a scratch device.
    wal_device: Device = "none"  #: A separate device for the WAL.
    #: Up to 8 more devices. Tables are dealt out whole, largest first.
    tablespaces: Annotated[list[Device], CommaList] = Field([], max_length=MAX_TABLESPACES)
    filesystem: Filesystem = "ext4"  #: Or `ext3`, `xfs` or `btrfs`. Each trial makes it anew.
    mount_options: MountOptions = []  #: Such as `noatime,nobarrier`.
    write_cache: WriteCache = "unchanged"  #: `on` or `off`, for scratch devices that are whole disks.
    wal_filesystem: Filesystem | None = None  #: Default: the data's.
    wal_mount_options: MountOptions | None = None  #: Default: the data's.
    wal_write_cache: WriteCache | None = None  #: Default: the data's.
    size: Bytes | None = None  #: Of a loop or emulated device, whose file is sparse. Default: ample.
    sector_size: Annotated[int, one_of("sector size", ("512", "4096"))] = 512  #: Or 4096.
    profile: Annotated[str, one_of("profile", (*PROFILE_NAMES, "none"))] = "none"  #: Or `hdd`, `cloud` or `ssd`.
    #: An emulated disk's delay on each write, in whole milliseconds. With a profile it has no default, and adds.
    write_latency: Annotated[Milliseconds, Field(le=1000, multiple_of=1)] = 1
    #: `memory` keeps the real disk's stalls out of an emulated one's latencies.
    backing: Annotated[str, one_of("backing", ("disk", "memory"))] = "disk"
    bandwidth: Annotated[Bytes, Field(ge=1 << 20)] = 50 << 20  #: A second. Default: 50MB without a profile.
    data_checksums: bool | None = None  #: Default: that of the baseline's engine.


def resolve(fields: Json) -> StorageSpec:
    """One volume for the data, and one for the WAL and each tablespace that lives apart."""
    storage = validate(Storage, fields, "storage.")
    if storage.device == "none":
        raise BadInput("the data needs a place: directory, loop, emulated or a scratch device", "storage.device")
    tablespaces = [device for device in storage.tablespaces if device != "none"]
    devices = {"data": storage.device, "wal": storage.wal_device}
    devices |= {f"tablespace{number}": device for number, device in enumerate(tablespaces, 1)}
    volumes = {role: _volume(storage, role, device) for role, device in devices.items() if device != "none"}
    scratch = [device for device in devices.values() if device not in ("none", "directory", *STAND_INS)]
    if len(scratch) != len(set(scratch)):
        raise BadInput(
            "a scratch device can hold one volume. Leave wal_device out to keep WAL with the data", "storage"
        )
    resolved = StorageSpec(
        volumes=volumes, tablespaces=len(tablespaces), stand_in=_stand_in(storage, set(devices.values()))
    )
    return resolved if storage.data_checksums is None else resolved | {"data_checksums": storage.data_checksums}


def _volume(storage: Storage, role: str, device: str) -> VolumeSpec:
    if device == "directory":
        return {"device": device}
    volume = VolumeSpec(device=device)
    for key in ("filesystem", "mount_options", "write_cache"):
        override = getattr(storage, f"wal_{key}") if role == "wal" else None
        volume[key] = getattr(storage, key) if override is None else override
    if device in STAND_INS:
        if volume["write_cache"] != "unchanged":
            raise BadInput(
                f"a {device} device has no cache to switch; that takes a scratch device", "storage.write_cache"
            )
        volume |= {"size": int(storage.size) if storage.size else None, "sector_size": storage.sector_size}
    return volume | _emulation(storage) if device == "emulated" else volume


def _emulation(storage: Storage) -> VolumeSpec:
    """A profile has its own speeds, so a delay or a bandwidth comes on top of it only if it was given."""
    plain = storage.profile == "none"
    disk = VolumeSpec(
        device="emulated",
        write_latency_ms=storage.write_latency if plain or "write_latency" in storage.model_fields_set else 0,
        bandwidth=int(storage.bandwidth) if plain or "bandwidth" in storage.model_fields_set else None,
        backing=storage.backing,
    )
    return disk if plain else disk | {"profile": storage.profile}


def _emulated_disk_name(storage: Storage) -> str:
    disk = _emulation(storage)
    profile = disk.get("profile")
    details = []
    if disk["write_latency_ms"] or not profile:
        details.append(f"{disk['write_latency_ms']:g} ms {'more ' if profile else ''}a write")
    if disk["bandwidth"]:
        details.append(f"{'at most ' if profile else ''}{disk['bandwidth'] / 2**20:g} MB/s")
    if disk["backing"] == "memory":
        details.append("in memory")
    name = f"emulated {profile} disk" if profile else "emulated disk"
    return f"{name} ({', '.join(details)})" if details else name


def _stand_in(storage: Storage, devices: set[str]) -> str | None:
    """The nature of the stand-in disks. It is a condition, and goes with the results wherever they appear."""
    names = {"loop": "loop device", "emulated": _emulated_disk_name(storage)}
    return " and ".join(names[kind] for kind in STAND_INS if kind in devices) or None


def idle_keys(fields: Json, resolved: StorageSpec) -> set[str]:
    """The keys that were given but shape no volume, such as a filesystem for a directory."""
    volumes = resolved["volumes"]
    used = {"device", "wal_device", "tablespaces", "data_checksums"}
    if str(fields.get("profile")).strip().lower() == "none":
        used.add("profile")
    for role, volume in volumes.items():
        for key in volume:
            key = key.removesuffix("_ms")
            used.add(f"wal_{key}" if role == "wal" and f"wal_{key}" in fields else key)
    return fields.keys() - used


def refuse_idle(keys: set[str]) -> None:
    for key in sorted(keys):
        needed = "an emulated device" if key in EMULATION_KEYS else "a device that the lab sets up"
        place = "storage.wal_device" if key.startswith("wal_") else "storage.device"
        raise BadInput(f"would have no effect, because it applies to {needed}; see {place}", f"storage.{key}")


def resolve_kernel(fields: Json) -> dict[str, int]:
    for name in fields:
        if name not in WRITE_BACK_SYSCTLS:
            raise BadInput(f"{unknown('sysctl', name, WRITE_BACK_SYSCTLS)}", "kernel")
        if name.endswith("_bytes") and name.replace("_bytes", "_ratio") in fields:
            raise BadInput(f"setting it clears {name.replace('_bytes', '_ratio')}; give only one", f"kernel.{name}")
    return {name: _sysctl_value(name, value) for name, value in fields.items()}


def _sysctl_value(name: str, value: object) -> int:
    if isinstance(value, int) and value >= 0:
        return value
    if name.endswith("_bytes"):
        try:
            return int(in_units(value, BYTES, "B", "B"))
        except (ValueError, OverflowError) as error:
            raise BadInput(f"{error}", f"kernel.{name}") from None
    raise BadInput(f"expected a whole number, not {value!r}", f"kernel.{name}")
