"""A machine as far as a configuration depends on it."""

from typing import Literal, TypedDict, get_args

Disk = Literal["ssd", "cloud", "hdd"]
DISKS: tuple[Disk, ...] = get_args(Disk)


class Hardware(TypedDict, total=False):
    """`disk_bytes` is the size of the disk that the WAL is on."""

    cpus: int
    memory_bytes: int
    disk: Disk
    disk_bytes: int
