"""Builds an engine from source, once for each combination of source, patches, flags and platform."""

from __future__ import annotations

import hashlib
import os
import platform
import re
import shutil
from pathlib import Path

from . import commands
from .errors import LabError, Refused
from .files import Json, fingerprint, read_optional, write_json
from .job import Job, exclusive
from .lab import Lab

BASE_FLAGS = ["--without-icu", "--without-readline", "--without-zlib", "--with-lz4", "--with-zstd"]
# With a fixed prefix and a relative library path, the installed folder can live anywhere.
PREFIX = "/pgsql"
RELOCATABLE = "rpathdir=$$ORIGIN/../lib"
DEADLINE_S = 3 * 3600


def ensure_built(lab: Lab, experiment: str, source: Json, patches: list[Json], flags: list[str]) -> tuple[Path, bool]:
    """Returns the installed folder, and whether it had to be built. A patch has a name and its bytes."""
    recipe = {
        "source_sha256": source["sha256"],
        "patches": [{"name": p["name"], "sha256": hashlib.sha256(p["content"]).hexdigest()} for p in patches],
        "configure_flags": [*BASE_FLAGS, *flags],
        "machine": platform.machine(),
        "libc": " ".join(platform.libc_ver()),
    }
    home = lab.cache / "engines" / fingerprint(recipe)
    if home.exists():
        return home, False
    with exclusive(lab, experiment) as job:
        if home.exists():
            return home, False
        job.set_deadline(DEADLINE_S, "the build")
        scratch = job.scratch_folder(home.with_name(f".{home.name}.build"))
        log = home.with_suffix(".log")
        log.unlink(missing_ok=True)
        tree = _unpack(job, Path(source["path"]), scratch, log)
        for patch in patches:
            _apply(job, patch, tree)
        installed = _compile(job, tree, [*BASE_FLAGS, *flags], log)
        write_json(installed / "build.json", {"id": home.name, **recipe, "kernel_headers": _kernel_headers()})
        commands.run(["sync", "--file-system", installed])
        installed.replace(home)
    return home, True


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


def _apply(job: Job, patch: Json, tree: Path) -> None:
    file = tree.parent / "current.patch"
    file.write_bytes(patch["content"])
    # No fuzz: a hunk that lands in the wrong place would be measured as if it were right.
    command = ["patch", "--strip=1", "--forward", "--batch", "--fuzz=0", "--input", file]
    result = commands.attempt(command, cwd=tree, **job.lab.credentials())
    if result.returncode != 0:
        raise Refused(f"patch {patch['name']} does not apply:\n{(result.stdout + result.stderr).strip()[-1500:]}")


def _compile(job: Job, tree: Path, flags: list[str], log: Path) -> Path:
    stage = tree.parent / "stage"
    make = ["make", "--silent", f"--jobs={len(os.sched_getaffinity(0)) + 1}", RELOCATABLE]
    try:
        job.run(["./configure", "--enable-option-checking=fatal", *flags, f"--prefix={PREFIX}"], log, cwd=tree)
        job.run([*make, "world-bin"], log, cwd=tree)
        job.run([*make, "install-world-bin", f"DESTDIR={stage}"], log, cwd=tree)
    except LabError as error:
        raise type(error)(f"{error}\nThe whole output is in {log}") from error
    return stage / PREFIX.lstrip("/")


def _kernel_headers() -> str | None:
    """What O_SYNC means to a program depends on the headers that it was built with."""
    header = read_optional(Path("/usr/include/linux/version.h")) or ""
    if match := re.search(r"LINUX_VERSION_CODE (\d+)", header):
        code = int(match[1])
        return f"{code >> 16}.{code >> 8 & 255}.{code & 255}"
    return None
