"""The lines that make a filesystem and a write cache's state outlast a reboot."""

from __future__ import annotations

from .bundle import KERNEL_WORDS

UDEV_FILE = "/etc/udev/rules.d/60-pgdyno-write-cache.rules"
A_DISK = 'ACTION=="add", SUBSYSTEM=="block", ENV{{DEVTYPE}}=="disk", '
# The kernel has to look again after a SATA or SCSI switch, or it goes on flushing as before.
RESCAN = "RUN+=\"/bin/sh -c 'echo 1 > /sys%p/device/rescan'\""
UDEV_RULES = {
    "sata": A_DISK + 'ENV{{ID_SERIAL_SHORT}}=="{serial}", RUN+="/sbin/hdparm -W{bit} /dev/%k", ' + RESCAN,
    "scsi": A_DISK + 'ENV{{ID_SERIAL_SHORT}}=="{serial}", RUN+="/usr/bin/sdparm --set=WCE={bit} /dev/%k", ' + RESCAN,
    "virtio": A_DISK + 'ATTR{{serial}}=="{serial}", ATTR{{cache_type}}="{word}"',
    # With multipath a disk's parent is no controller. The namespace's number here stands for all of them.
    "nvme": A_DISK
    + 'ENV{{ID_SERIAL_SHORT}}=="{serial}", RUN+="/usr/sbin/nvme set-feature /dev/%k -n 0xffffffff -f 6 --value {bit}"',
}


def fstab_line(uuid: str, folder: str, filesystem: str, options: list[str]) -> str:
    check_order = 2 if filesystem.startswith("ext") else 0
    return f"UUID={uuid} {folder} {filesystem} {','.join(options) or 'defaults'} 0 {check_order}"


def udev_rule(bus: str, serial: str, state: str) -> str:
    return UDEV_RULES[bus].format(serial=serial, bit=int(state == "on"), word=KERNEL_WORDS[state])
