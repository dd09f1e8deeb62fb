"""Builds PostgreSQL for the tests, once for each combination of source, patches and flags."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from engine_account import make_folder, run

CORES = len(os.sched_getaffinity(0))
LONG_S = 3 * 3600
FLAGS = [
    *("--without-icu", "--without-readline", "--without-zlib", "--with-lz4", "--with-zstd"),
    *("--enable-cassert", "--enable-tap-tests", "--enable-injection-points"),
]
EXTENSIONS = ["amcheck", "pg_buffercache", "pg_commitdelay"]


@dataclass(frozen=True)
class Build:
    tree: Path
    prefix: Path

    def program(self, name: str) -> Path:
        return self.prefix / "bin" / name


@contextmanager
def cached_build(tarball: Path, patches: list[Path], cflags: str) -> Iterator[Build]:
    """Holds a lock while the build is in use, because PostgreSQL's suites write into its tree."""
    flags = [*FLAGS, f"CFLAGS={cflags}"]
    key = hashlib.sha256(repr([flags, EXTENSIONS]).encode())
    for file in (tarball, *patches):
        key.update(hashlib.sha256(file.read_bytes()).digest())
    home = _cache() / key.hexdigest()[:16]
    build = Build(tree=home / "tree", prefix=home / "pgsql")

    with home.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / "complete").exists():
            shutil.rmtree(home, ignore_errors=True)
            make_folder(home)
            _unpack(tarball, patches, make_folder(build.tree))
            _compile(build, flags)
            run(["touch", home / "complete"])
        yield build


def _cache() -> Path:
    cache = Path(f"/var/tmp/pgdyno-tests-{os.geteuid()}")
    cache.mkdir(exist_ok=True)
    assert cache.lstat().st_uid == os.geteuid(), f"{cache} belongs to someone else"
    cache.chmod(0o755)
    return cache


def _unpack(tarball: Path, patches: list[Path], tree: Path) -> None:
    # The build's user may be unable to reach the originals.
    copy = Path(shutil.copyfile(tarball, tree.parent / "source.tar"))
    copy.chmod(0o644)
    run(["tar", "--extract", "--strip-components=1", "--file", copy], cwd=tree)
    copy.unlink()
    for patch in patches:
        with patch.open("rb") as text:
            run(["patch", "--strip=1", "--batch", "--fuzz=0"], stdin=text, cwd=tree)


def _compile(build: Build, flags: list[str]) -> None:
    if not (objects := _cache() / "ccache").exists():
        make_folder(objects)
    env = {"PATH": "/usr/lib/ccache:/usr/bin:/bin", "CCACHE_DIR": str(objects), "CCACHE_MAXSIZE": "1G"}
    run(["./configure", f"--prefix={build.prefix}", *flags], cwd=build.tree)
    for folder in (".", *(f"contrib/{name}" for name in EXTENSIONS)):
        if (build.tree / folder).exists():  # Stock lacks the last.
            run(
                ["make", "--silent", f"--jobs={CORES + 1}", "install"], cwd=build.tree / folder, env=env, timeout=LONG_S
            )
