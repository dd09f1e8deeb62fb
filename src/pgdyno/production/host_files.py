"""The advice for the host under the server, as the files that make it outlast a reboot."""

from pgdyno.production.prescription import ChosenVolume, Prescription, prose
from pgdyno_agent.formats.bundle import KERNEL_WORDS
from pgdyno_agent.formats.conf import SYSCTL_FILE, render_sysctls

UDEV_FILE = "/etc/udev/rules.d/60-pgdyno-write-cache.rules"
A_DISK = 'ACTION=="add", SUBSYSTEM=="block", ENV{{DEVTYPE}}=="disk", '
# The kernel has to look again after a SATA or SCSI switch, or it goes on flushing as before.
RESCAN = "RUN+=\"/bin/sh -c 'echo 1 > /sys%p/device/rescan'\""
UDEV_RULES = {
    "sata": A_DISK + 'ENV{{ID_SERIAL_SHORT}}=="<serial>", RUN+="/sbin/hdparm -W{bit} /dev/%k", ' + RESCAN,
    "scsi": A_DISK + 'ENV{{ID_SERIAL_SHORT}}=="<serial>", RUN+="/usr/bin/sdparm --set=WCE={bit} /dev/%k", ' + RESCAN,
    "virtio": A_DISK + 'ATTR{{serial}}=="<serial>", ATTR{{cache_type}}="{word}"',
    "nvme": A_DISK
    + 'ENV{{ID_SERIAL_SHORT}}=="<serial>", RUN+="/usr/sbin/nvme set-feature /dev/$parent -f 6 --value {bit}"',
}


def _fstab_line(role: str, volume: ChosenVolume) -> str:
    options = ",".join(volume.get("mount_options") or ["defaults"])
    filesystem = volume.get("filesystem", "auto")
    return f"UUID=<uuid> <{role} folder> {filesystem} {options} 0 {2 if filesystem.startswith('ext') else 0}"


def _udev_rule(volume: ChosenVolume) -> str:
    state = volume["write_cache"]
    return UDEV_RULES[volume.get("bus") or "sata"].format(bit=int(state == "on"), word=KERNEL_WORDS[state])


def files(prescription: Prescription) -> dict[str, list[str]]:
    volumes = prescription.volumes
    found = {
        SYSCTL_FILE: render_sysctls(prescription.sysctls).splitlines(),
        "/etc/fstab": [_fstab_line(role, v) for role, v in volumes.items() if {"filesystem", "mount_options"} & set(v)],
        UDEV_FILE: list(dict.fromkeys(_udev_rule(volume) for volume in volumes.values() if "write_cache" in volume)),
    }
    return {path: lines for path, lines in found.items() if lines}


def comments(prescription: Prescription, mark: str = "#") -> list[str]:
    lines = []
    for path, content in files(prescription).items():
        blanks = " Fill in what is in angle brackets." if "<" in "".join(content) else ""
        lines += [mark, *prose([f"On the host, put this in {path}, so that it survives a reboot.{blanks}"], mark)]
        lines += [f"{mark}   {' '.join(line.split())}" for line in content]
    return lines
