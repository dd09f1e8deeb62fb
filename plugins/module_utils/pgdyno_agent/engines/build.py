"""Builds an engine from source, once for each combination of source, patches, flags and platform."""

from __future__ import annotations

import hashlib
import os
import platform
import re
import shutil
import time
import uuid
from pathlib import Path

from ..formats.bundle import Progress
from ..formats.errors import LabError, Refused
from ..formats.files import Json, fingerprint, read_optional, write_json
from ..host import facts
from ..host.background import Background
from ..host.job import Job, exclusive
from ..host.lab import Lab
from ..system import commands

# With all that real databases use: pgcrypto needs OpenSSL, and uuid-ossp a library for UUIDs.
BASE_FLAGS = [
    *("--without-readline", "--with-icu", "--with-zlib", "--with-lz4", "--with-zstd"),
    *("--with-ssl=openssl", "--with-uuid=e2fs", "--with-libxml", "--with-llvm"),
]
# With a fixed prefix and a relative library path, the installed folder can live anywhere.
PREFIX = "/pgsql"
RELOCATABLE = "rpathdir=$$ORIGIN/../lib"
DEADLINE_S = 3 * 3600
# Some of the sources are for other platforms or for tests, and linking and installing come after the last.
SHARE_OF_SOURCES_COMPILED = 0.9


class Build:
    """A patch has a name and its bytes as `content`."""

    def __init__(
        self, lab: Lab, source: Json, patches: list[Json], flags: list[str], archive_folder: Path | None = None
    ) -> None:
        self._lab = lab
        self._tarball = Path(source["path"])
        self._patches = patches
        self._recipe: Json = {
            "source_sha256": source["sha256"],
            "patches": [{"name": p["name"], "sha256": hashlib.sha256(p["content"]).hexdigest()} for p in patches],
            "configure_flags": [*BASE_FLAGS, *flags],
            "machine": platform.machine(),
            "os": facts.os_release("ID") + facts.os_release("VERSION_ID"),
            "libc": " ".join(platform.libc_ver()),
        }
        if any("native" in flag for flag in flags):  # Such as -march=native.
            self._recipe["cpu_model"] = facts.cpu_model()
        self.home = lab.passable_folder(lab.cache / "engines") / fingerprint(self._recipe)
        self.archive = (archive_folder or self.home.parent) / f"{self.home.name}.tar.gz"

    def make_room_for_archive(self) -> None:
        self._lab.passable_folder(self.archive.parent)

    def pack(self) -> None:
        """For the hosts of the same platform, which then need not build."""
        self.make_room_for_archive()
        commands.run(["tar", "--create", "--gzip", "--file", self.archive, "--directory", self.home, "."])

    def ensure(self, experiment: str) -> bool:
        """Unpacks the archive if one has been sent, or else builds. Says whether it had to do either."""
        if self.home.exists():
            self.archive.unlink(missing_ok=True)
            return False
        with exclusive(self._lab, experiment) as job:
            if self.home.exists():
                return False
            job.set_deadline(DEADLINE_S, "the build")
            scratch = job.scratch_folder(self.home.with_name(f".{self.home.name}.{uuid.uuid4().hex[:8]}"))
            installed = self._receive(job, scratch) if self.archive.exists() else self._build(job, scratch)
            commands.run(["sync", "--file-system", installed])
            # Hosts that share a cache do not share a lock.
            if not self.home.exists():
                installed.replace(self.home)
        return True

    def _receive(self, job: Job, scratch: Path) -> Path:
        installed = job.lab.private_folder(scratch / "installed")
        job.run(["tar", "--extract", "--file", self.archive, "--directory", installed], scratch / "log")
        self.archive.unlink()
        return installed

    def _build(self, job: Job, scratch: Path) -> Path:
        log = self.home.with_suffix(".log")
        log.unlink(missing_ok=True)
        tree = _unpack(job, self._tarball, scratch, log)
        for patch in self._patches:
            apply_patch(patch["name"], patch["content"], tree, job.lab.credentials())
        installed = _compile(job, tree, self._recipe["configure_flags"], log)
        provenance = {"id": self.home.name, "kernel_headers": _kernel_headers(), "built_on": platform.node()}
        write_json(installed / "build.json", {**self._recipe, **provenance})
        return installed


def _unpack(job: Job, tarball: Path, scratch: Path, log: Path) -> Path:
    copy = shutil.copyfile(tarball, scratch / "source.tar")
    unpacked = job.lab.private_folder(scratch / "unpacked")
    try:
        job.run(["tar", "--extract", "--no-same-owner", "--file", copy, "--directory", unpacked], log)
    except LabError as error:
        raise type(error)(f"cannot unpack the source {tarball.name}: {error}") from error
    for script in (unpacked / "configure", *unpacked.glob("*/configure")):
        if script.is_file():
            return script.parent
    raise Refused(f"{tarball.name} is not PostgreSQL's source: it has no configure script")


def apply_patch(name: str, content: bytes, tree: Path, credentials: Json) -> None:
    file = tree.parent / "current.patch"
    file.write_bytes(content)
    # No fuzz: a hunk that lands in the wrong place would be measured as if it were right.
    command = ["patch", "--strip=1", "--forward", "--batch", "--fuzz=0", "--input", file]
    result = commands.attempt(command, cwd=tree, **credentials)
    if result.returncode != 0:
        raise Refused(f"patch {name} does not apply:\n{(result.stdout + result.stderr).strip()[-1500:]}")


def _compile(job: Job, tree: Path, flags: list[str], log: Path) -> Path:
    stage = tree.parent / "stage"
    make = ["make", "--silent", f"--jobs={len(os.sched_getaffinity(0)) + 1}", RELOCATABLE]
    try:
        job.run(["./configure", "--enable-option-checking=fatal", *flags, f"--prefix={PREFIX}"], log, cwd=tree)
        compilers, environment = _through_ccache(job.lab, tree)
        for target in (["world-bin"], ["install-world-bin", f"DESTDIR={stage}"]):
            job.run([*make, *compilers, *target], log, cwd=tree, env=environment)
    except LabError as error:
        raise type(error)(f"{error}\nThe whole output is in {log}") from error
    return stage / PREFIX.lstrip("/")


def _through_ccache(lab: Lab, tree: Path) -> tuple[list[str], dict[str, str]]:
    """Where the host has it. It goes by content, so unlike a tree that is kept, it cannot leave an object stale."""
    if not commands.find("ccache"):
        return [], commands.environment()
    chosen = re.findall(
        r"^(CC|CXX|CLANG) = (\S.*)", read_optional(tree / "src" / "Makefile.global") or "", re.MULTILINE
    )
    own = {"DIR": lab.private_folder(lab.cache / "ccache"), "BASEDIR": tree, "NOHASHDIR": 1, "MAXSIZE": "2G"}
    variables = {f"CCACHE_{name}": str(value) for name, value in own.items()}
    return [f"{name}=ccache {command}" for name, command in chosen], {**commands.environment(), **variables}


def _kernel_headers() -> str | None:
    """What O_SYNC means to a program depends on the headers that it was built with."""
    header = read_optional(Path("/usr/include/linux/version.h")) or ""
    if match := re.search(r"LINUX_VERSION_CODE (\d+)", header):
        code = int(match[1])
        return f"{code >> 16}.{code >> 8 & 255}.{code & 255}"
    return None


def advance(lab: Lab, experiment: str, build: Build, name: str, patience_s: float) -> Progress | bool:
    """Starts the build if need be, and waits a while. Gives its progress, or once it is there whether it is new."""
    background = Background(lab, experiment, f"building-{build.home.name}")
    if not background.has_begun and build.home.exists():
        return build.ensure(experiment)
    is_at_work = background.advance(lambda _: build.ensure(experiment), patience_s)
    return _progress(build, f"Building the engine {name}") if is_at_work else True


def _progress(build: Build, activity: str) -> Progress:
    """By the sources that have an object file. The first of those tells when compiling began."""
    objects, sources = [], 0
    for tree in build.home.parent.glob(f".{build.home.name}.*/unpacked"):
        for folder, _, names in os.walk(tree):
            objects += [os.path.join(folder, name) for name in names if name.endswith(".o") and name != "conftest.o"]
            sources += sum(name.endswith(".c") for name in names)
    share = min(0.99, len(objects) / max(1, sources) / SHARE_OF_SOURCES_COMPILED)
    if share < 0.05:
        return {"activity": activity, "share": share, "seconds_left": None}
    began = min((os.path.getmtime(file) for file in objects if os.path.exists(file)), default=time.time())
    return {"activity": activity, "share": share, "seconds_left": (time.time() - began) * (1 - share) / share}
