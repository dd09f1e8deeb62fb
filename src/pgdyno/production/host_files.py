"""The advice for the host under the server, as the files that make it outlast a reboot."""

from pgdyno.production.prescription import ChosenVolume, Prescription, prose
from pgdyno_agent.formats.boot_files import UDEV_FILE, fstab_line, udev_rule
from pgdyno_agent.formats.conf import SYSCTL_FILE, render_sysctls


def _fstab_line(role: str, volume: ChosenVolume) -> str:
    return fstab_line("<uuid>", f"<{role} folder>", volume.get("filesystem", "auto"), volume.get("mount_options", []))


def _udev_rule(volume: ChosenVolume) -> str:
    return udev_rule(volume.get("bus") or "sata", "<serial>", volume["write_cache"])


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
