"""Which system packages a piece of work needs, judged by what they provide."""

from __future__ import annotations

import glob
import os
from typing import NamedTuple

from ..devices import write_cache
from ..formats.files import Json
from ..system import commands
from . import facts
from .lab import Lab, is_root


class Package(NamedTuple):
    provides: str  # A program, or globs of absolute paths with `|` between them.
    debian: str
    redhat: str


def _same(provides: str, name: str = "") -> Package:
    return Package(provides, name or provides, name or provides)


LOCALES = Package("/usr/share/i18n/locales/en_US", "locales", "glibc-locale-source")
NEEDS: dict[str, list[Package]] = {
    "build_without_llvm": [
        *map(_same, ("gcc", "make", "bison", "flex", "patch", "tar", "gzip", "bzip2")),
        Package("/usr/include/stdio.h", "libc6-dev", "glibc-devel"),
        Package("/usr/share/perl*/**/FindBin.pm", "perl", "perl"),
        Package("pkg-config", "pkg-config", "pkgconf-pkg-config"),
        Package("/usr/include/lz4.h", "liblz4-dev", "lz4-devel"),
        Package("/usr/include/zstd.h", "libzstd-dev", "libzstd-devel"),
        Package("/usr/include/zlib.h", "zlib1g-dev", "zlib-devel"),
        Package("/usr/include/unicode/ucol.h", "libicu-dev", "libicu-devel"),
        Package("/usr/include/openssl/ssl.h", "libssl-dev", "openssl-devel"),
        Package("/usr/include/uuid/uuid.h", "uuid-dev", "libuuid-devel"),
        Package("/usr/include/libxml2/libxml/parser.h", "libxml2-dev", "libxml2-devel"),
    ],
    "ext3": [_same("mkfs.ext3", "e2fsprogs")],
    "ext4": [_same("mkfs.ext4", "e2fsprogs")],
    "xfs": [_same("mkfs.xfs", "xfsprogs")],
    "btrfs": [_same("mkfs.btrfs", "btrfs-progs")],
    "emulated": [_same("nbdkit"), Package("nbdfuse", "libnbd-bin", "nbdfuse")],
    "disk_profile": [
        Package(
            "/usr/lib/*/nbdkit/plugins/nbdkit-python-plugin.so|/usr/lib64/nbdkit/plugins/nbdkit-python-plugin.so",
            "nbdkit-plugin-python",
            "nbdkit-python-plugin",
        )
    ],
    "dbt2": [LOCALES, Package("which", "debianutils", "which")],
    "database": [LOCALES, *map(_same, ("tar", "gzip", "openssl"))],
    "profile": [Package("perf", "linux-perf", "perf")],
    "ccache": [_same("ccache")],
    "pooler": [_same("pgbouncer")],
    "sata": [_same("hdparm")],
    "scsi": [_same("sdparm")],
    "nvme": [_same("nvme", "nvme-cli")],
}
LLVM = [Package("llvm-config", "llvm-dev", "llvm-devel"), _same("clang"), Package("g++", "g++", "gcc-c++")]
NEEDS["build"] = [*NEEDS["build_without_llvm"], *LLVM]


def _present(provides: str) -> bool:
    if provides.startswith("/"):
        return any(any(glob.iglob(pattern, recursive=True)) for pattern in provides.split("|"))
    return commands.find(provides) is not None


def survey(lab: Lab, needs: list[str], extra: dict[str, str]) -> Json:
    """`extra` maps a program or path to the package that provides it."""
    if "scratch" in needs:
        buses = {write_cache.bus_of(disk) for disk in facts.scratch_disks(lab)}
        needs = [need for need in needs if need != "scratch"] + [bus for bus in write_cache.TOOLS if bus in buses]
    debian = "debian" in f"{facts.os_release('ID')} {facts.os_release('ID_LIKE')}".split()
    wanted = [package for need in needs for package in NEEDS[need]]
    wanted += [_same(provides, name) for provides, name in extra.items()]
    missing = sorted({p.debian if debian else p.redhat for p in wanted if not _present(p.provides)})
    may_sudo = bool(missing) and not is_root() and _may_sudo()
    # There, dnf's bindings exist only for Python 3.6, and Ansible no longer runs on that.
    is_el8 = facts.os_release("PLATFORM_ID") == "platform:el8"
    return {
        "missing": missing,
        "obstacle": "Ansible cannot use dnf on RHEL 8" if is_el8 else "pgdyno has no right to install them",
        "manager": "apt" if debian else "dnf",
        "can_install": (is_root() or may_sudo) and not is_el8 and bool(commands.find("apt-get" if debian else "dnf")),
        "become": may_sudo or (is_root() and "SUDO_USER" in os.environ and bool(commands.find("sudo"))),
    }


def _may_sudo() -> bool:
    return bool(commands.find("sudo")) and commands.attempt(["sudo", "-n", "true"]).returncode == 0
