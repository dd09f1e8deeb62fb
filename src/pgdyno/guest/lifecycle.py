"""Starts, stops and cuts the power of the example lab."""

import json
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import yaml

from pgdyno import paths
from pgdyno.engine import patch_series
from pgdyno.errors import BadInput
from pgdyno.execution.playbook import run_playbook
from pgdyno.guest.machine import DISKS, Machine
from pgdyno.inputs.validation import Scope
from pgdyno.matrix.matrix import parse
from pgdyno.matrix.plan import make_plan
from pgdyno_agent.engines.source import debian_mirror
from pgdyno_agent.host.lab import is_root
from pgdyno_agent.system import commands

MARKER = ".pgdyno-guest"
LENT_ENGINE = "/opt/pgdyno"
ENGINE_ONLY = b"{name: guest, workload: {scale: 1, duration: 1s}}"
SUITE = "bookworm"
PACKAGES = (
    "linux-image-amd64 systemd-sysv udev openssh-server python3 python3-apt python3-venv python3-packaging git "
    "procps postgresql hdparm sdparm nvme-cli e2fsprogs xfsprogs lvm2 mdadm"
)
SIZE = "12G"
FILES = {
    "etc/hostname": "pgdyno-guest\n",
    "etc/fstab": "LABEL=system / ext4 defaults 0 0\n",
    "etc/systemd/network/lab.network": "[Match]\nType=ether\n[Network]\nAddress=10.0.2.15/24\n",
}
# Before the packages: no cluster of the guest's own, and a start-up disk small enough to unpack under emulation.
EARLY_FILES = {
    "etc/postgresql-common/createcluster.d/none.conf": "create_main_cluster = false\n",
    "etc/initramfs-tools/conf.d/small": "MODULES=list\n",
    "etc/initramfs-tools/modules": "virtio_pci\nvirtio_blk\next4\ncrc32c_generic\n",
}


def _machine(folder: Path | None) -> Machine:
    return Machine((folder or patch_series.local_lab().cache / "guest").resolve())


def start(folder: Path | None, with_engine: bool = False) -> Path:
    """Builds the guest the first time. Returns its inventory."""
    machine = _machine(folder)
    folder = machine.folder
    if not (folder / "system.img").exists():
        if not is_root():
            raise BadInput("building the guest's system disk needs root")
        if folder.exists() and any(folder.iterdir()) and not (folder / MARKER).exists():
            raise BadInput(f"{folder} is not empty and holds no guest: choose another directory")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MARKER).touch()
    log = folder / "ansible.log"
    run_playbook("guest", paths.default_inventory(), {}, log).raise_for_failures(log)
    if not (folder / "system.img").exists():
        build(folder)
    if not machine.is_running():
        machine.power_on()
    if with_engine:
        machine.copy_in(_patched_engine(log), LENT_ENGINE)
    inventory = folder / "inventory.yml"
    inventory.write_text(yaml.safe_dump({"all": {"hosts": {"guest": _variables(machine)}}}, sort_keys=False, width=200))
    return inventory


def _patched_engine(log: Path) -> Path:
    """Built on this machine, since the guest has no network and an emulated build would take hours."""
    plan, file = make_plan(parse(ENGINE_ONLY, Scope(log.parent))), log.with_name("plan.json")
    file.write_text(json.dumps(plan | {"datasets": []}))
    variables = {"pgdyno_plan": file}
    outcome = run_playbook("provision", paths.default_inventory(), variables, log)
    run_playbook("clean", paths.default_inventory(), variables, log)
    outcome.raise_for_failures(log)
    (host,) = outcome.reports
    return Path(outcome.reported(host, "engine")[0]["bindir"]).parent


def _variables(machine: Machine) -> dict[str, object]:
    cut = [sys.executable, "-P", "-m", "pgdyno", "guest", "cut", "--dir", str(machine.folder)]
    return {
        "ansible_host": "127.0.0.1",
        "ansible_port": machine.port,
        "ansible_user": "root",
        "ansible_ssh_private_key_file": str(machine.folder / "key"),
        "ansible_ssh_common_args": shlex.join(machine.ssh_options()),
        "ansible_python_interpreter": "/usr/bin/python3",
        "ansible_timeout": 60,
        "pgdyno_scratch_devices": {disk: {"serial": f"pgdyno-{disk}", "wipe": True} for disk in DISKS},
        "pgdyno_power_cut_command": shlex.join(cut),
    }


def stop(folder: Path | None) -> None:
    _machine(folder).power_off()


def cut_power(folder: Path | None) -> None:
    machine = _machine(folder)
    if not machine.is_running():
        raise BadInput(f"no guest is running in {machine.folder}")
    machine.power_off()
    machine.power_on()


def build(folder: Path) -> None:
    """Leaves a kernel, an initrd, the keys, and last of all system.img."""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".build-") as scratch:
        Path(scratch).chmod(0o755)
        root = Path(scratch) / "root"
        _write(Path(scratch) / "early", EARLY_FILES)
        options = ["--variant=minbase", f"--include={PACKAGES}", "--architectures=amd64"]
        options += ["--dpkgopt=force-confold", "--setup-hook=sync-in early /"]
        options.append('--customize-hook=chroot "$1" systemctl enable systemd-networkd')
        mirror = [f"deb {uri} {SUITE} main" for uri in filter(None, [debian_mirror()])]
        commands.run(["mmdebstrap", *options, SUITE, root, *mirror], cwd=scratch, env=commands.outward_environment())
        for name in ("key", "key.pub"):
            (folder / name).unlink(missing_ok=True)
        commands.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "pgdyno-guest", "-f", folder / "key"])
        _write(root, {**FILES, "root/.ssh/authorized_keys": (folder / "key.pub").read_text()})
        (folder / "known_hosts").write_text(f"guest {(root / 'etc/ssh/ssh_host_ed25519_key.pub').read_text()}")
        shutil.copyfile(next(root.glob("boot/vmlinuz-*")), folder / "kernel")
        shutil.copyfile(next(root.glob("boot/initrd.img-*")), folder / "initrd")
        commands.run(["mkfs.ext4", "-q", "-L", "system", "-d", root, Path(scratch) / "system.img", SIZE])
        (Path(scratch) / "system.img").replace(folder / "system.img")


def _write(root: Path, files: dict[str, str]) -> None:
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)
