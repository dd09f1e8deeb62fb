"""Builds the guest's system disk: Debian, with its packaged PostgreSQL and the write-cache tools."""

import shutil
import tempfile
from pathlib import Path

from pgdyno_agent.engines.source import debian_mirror
from pgdyno_agent.system import commands

SUITE = "bookworm"
PACKAGES = (
    "linux-image-amd64 systemd-sysv udev openssh-server python3 python3-apt "
    "postgresql hdparm sdparm nvme-cli e2fsprogs xfsprogs lvm2 mdadm"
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
