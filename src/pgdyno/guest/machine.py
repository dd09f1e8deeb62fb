"""Runs the guest.

Its SATA disk is served by nbdkit, whose cache filter holds writes until a flush, as a drive's volatile
cache does, and whose delay makes a write take one turn of a 7,200 rpm disk. Killing both QEMU and
nbdkit is therefore a true power cut.
"""

import re
import shlex
import signal
import socket
import subprocess
from pathlib import Path

from pgdyno_agent.formats.errors import LabError
from pgdyno_agent.formats.files import last_lines, read_json, read_optional, write_json
from pgdyno_agent.system import commands, processes

DISKS = ("sata", "scsi", "nvme", "virtio", "multipath")
DISK_BYTES = 2 << 30
MEMORY_MB = 2048
BOOT_PATIENCE_S = 600


class Machine:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._processes = folder / "processes.json"

    @property
    def port(self) -> int:
        """Chosen once, so that the inventory stays true across power cuts."""
        file = self.folder / "port"
        if not file.exists():
            with socket.create_server(("127.0.0.1", 0)) as probe:
                file.write_text(str(probe.getsockname()[1]))
        return int(file.read_text())

    def ssh_options(self) -> list[str]:
        return [f"-oUserKnownHostsFile={self.folder / 'known_hosts'}", "-oHostKeyAlias=guest", "-oIdentitiesOnly=yes"]

    def is_running(self) -> bool:
        return self._processes.exists() and all(map(processes.is_alive, read_json(self._processes)))

    def power_off(self) -> None:
        running = read_json(self._processes) if self._processes.exists() else []
        for process in running:
            processes.send(process, signal.SIGKILL)
        processes.wait_until(lambda: not any(map(processes.is_alive, running)), 60)
        self._processes.unlink(missing_ok=True)

    def power_on(self) -> None:
        """Returns when the guest takes SSH connections."""
        self.power_off()
        for disk in DISKS:
            with (self.folder / f"{disk}.img").open("ab") as image:
                image.truncate(DISK_BYTES)
        drive = self._start_drive()
        write_json(self._processes, [drive])
        qemu = self._spawn(self._qemu())
        write_json(self._processes, [drive, processes.identify(qemu.pid)])
        processes.wait_until(lambda: qemu.poll() is not None or self._answers(), BOOT_PATIENCE_S, 1)
        if not self._answers():
            self.power_off()
            raise LabError(
                f"the guest did not start: {last_lines((self.folder / 'console.log').read_text(errors='replace'))}"
            )

    def _start_drive(self) -> processes.Process:
        """nbdkit puts itself in the background: in the foreground, some versions end with their parent."""
        pid_file = self.folder / "sata.pid"
        for leftover in (pid_file, self.folder / "sata.socket"):
            leftover.unlink(missing_ok=True)
        filters = ["--filter=cache", "--filter=delay", "file", "sata.img", "cache=writeback", "delay-write=8ms"]
        # Each block of the cache takes one turn to write, so it has the size of a track.
        filters.append("cache-min-block-size=512K")
        self._spawn(["nbdkit", "--pidfile", pid_file.name, "--unix", "sata.socket", *filters]).wait()
        if not processes.wait_until(lambda: read_optional(pid_file), 30):
            raise LabError(f"nbdkit did not start; see {self.folder / 'console.log'}")
        return processes.identify(int(pid_file.read_text()))

    def _spawn(self, command: list[str]) -> subprocess.Popen[bytes]:
        with (self.folder / "console.log").open("ab") as log:
            return subprocess.Popen(
                command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )

    def _ssh(self, command: str) -> list[object]:
        options = [*self.ssh_options(), "-oBatchMode=yes", "-oConnectTimeout=10", "-i", self.folder / "key"]
        return ["ssh", *options, "-p", self.port, "root@127.0.0.1", command]

    def _answers(self) -> bool:
        return commands.attempt(self._ssh("true")).returncode == 0

    def copy_in(self, folder: Path, place: str) -> None:
        """Replaces the guest's folder `place`, durably: the guest only ever stops by losing power."""
        unpack = "rm -rf {0} && mkdir -p {0} && tar --extract --directory {0} && sync".format(shlex.quote(place))
        with subprocess.Popen(["tar", "--create", "--directory", folder, "."], stdout=subprocess.PIPE) as tar:
            commands.run(self._ssh(unpack), input=None, stdin=tar.stdout)

    def _qemu(self) -> list[str]:
        # Some virtual machines have a /dev/kvm with no hardware behind it, which is slower than emulation.
        accelerated = re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text())
        options = [
            ("-machine", f"pc,accel={'kvm:tcg' if accelerated else 'tcg'}"),
            ("-cpu", "Nehalem"),  # The default lacks x86-64-v2, which NumPy needs.
            ("-smp", "2"),
            ("-m", str(MEMORY_MB)),
            ("-display", "none"),
            ("-serial", "stdio"),
            ("-kernel", "kernel"),
            ("-initrd", "initrd"),
            # The kernel takes QEMU's SATA disk for a bridged one, and would cut its writes into pieces of 128 kB.
            ("-append", "root=LABEL=system rw console=ttyS0 quiet mitigations=off libata.force=max_sec_lba48"),
            # The guest can reach nothing, and only this machine can reach it.
            ("-nic", f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{self.port}-:22"),
            ("-device", "virtio-rng-pci"),
            ("-drive", "file=system.img,format=raw,if=virtio"),
            ("-drive", "file=nbd:unix:sata.socket,format=raw,if=none,id=sata"),
            *(("-drive", f"file={disk}.img,format=raw,if=none,id={disk},discard=unmap") for disk in DISKS[1:]),
            ("-device", "ahci,id=ahci"),
            ("-device", "ide-hd,bus=ahci.0,drive=sata,serial=pgdyno-sata,rotation_rate=7200"),
            ("-device", "virtio-scsi-pci,id=hba"),
            ("-device", "scsi-hd,bus=hba.0,drive=scsi,serial=pgdyno-scsi"),
            ("-device", "nvme,drive=nvme,serial=pgdyno-nvme"),
            ("-device", "virtio-blk-pci,drive=virtio,serial=pgdyno-virtio"),
            # One NVMe namespace that two controllers lead to.
            ("-device", "nvme-subsys,id=paths,nqn=pgdyno"),
            *(("-device", f"nvme,id={path},serial=pgdyno-multipath,subsys=paths") for path in ("first", "second")),
            ("-device", "nvme-ns,bus=first,drive=multipath,nsid=1,shared=on"),
        ]
        return ["qemu-system-x86_64", "-nodefaults", *(word for option in options for word in option)]
