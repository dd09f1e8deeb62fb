"""Gives a trial its own copy of the loaded cluster, flushed to disk and in a stated cache state."""

from __future__ import annotations

import contextlib
import itertools
import math
import os
import shutil
import stat
import subprocess
import threading
import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..cluster.server import Server
from ..formats import conf
from ..formats.files import tree_size
from ..formats.spec import StorageSpec, TrialSpec
from ..host import facts
from ..host.job import Job
from ..system import commands
from ..tools.registry import TOOLS
from .dataset import SEGMENT_NAME, Dataset

DEFAULT_MAX_WAL_SIZE = "1GB"
SPARE_SEGMENTS = 2
ZEROS = bytes(1 << 20)
QUICK_BYTES = 400 << 20
MENDED_BYTES = 64 << 10


def wal_bytes_to_make(spec: TrialSpec, dataset: Dataset) -> int:
    """A server that has run for a while recycles segments, and never pays for zero-filling new ones."""
    megabytes = conf.in_unit(spec["settings"].get("max_wal_size", DEFAULT_MAX_WAL_SIZE), "MB") or 1024
    needed = min(megabytes * 2**20, TOOLS[spec["workload"]["tool"]].wal_ceiling(spec["workload"]))
    return (math.ceil(needed / dataset.wal_segment_size) + SPARE_SEGMENTS) * dataset.wal_segment_size


def following_segments(name: str, segment_size: int, count: int) -> list[str]:
    timeline, high, low = (int(name[at : at + 8], 16) for at in (0, 8, 16))
    per_high = 2**32 // segment_size
    first = high * per_high + low + 1
    return [f"{timeline:08X}{n // per_high:08X}{n % per_high:08X}" for n in range(first, first + count)]


def space_needed(storage: StorageSpec, dataset: Dataset, wal_bytes: int) -> dict[str, int]:
    needed = {role: tree_size(dataset.data / "pg_tblspc" / oid) for role, oid in dataset.tablespaces.items()}
    if "wal" in storage["volumes"]:
        return {**needed, "data": dataset.size, "wal": wal_bytes + dataset.wal_segment_size}
    return {**needed, "data": dataset.size + wal_bytes}


def cluster_in(folders: dict[str, Path]) -> Path:
    return folders["data"] / "data"


@contextlib.contextmanager
def _flushing(folder: Path) -> Iterator[None]:
    """The disk would otherwise stand idle until gigabytes are dirty, or the copy is over."""
    is_over = threading.Event()

    def flush() -> None:
        while not is_over.wait(0.05):
            commands.attempt(["sync", "--file-system", folder])

    (flusher := threading.Thread(target=flush)).start()
    try:
        yield
    finally:
        is_over.set()
        flusher.join()


def _changed_files(copy: Path, original: Path) -> Iterator[tuple[Path, Path]]:
    """Removes what the original lacks. The copy was given the original's times, and any write has changed them."""
    for path in list(copy.iterdir()):
        source, found = original / path.name, path.lstat()
        wanted = source.lstat() if os.path.lexists(source) else None
        if not wanted or wanted.st_mode != found.st_mode or path.is_symlink():
            (shutil.rmtree if stat.S_ISDIR(found.st_mode) else os.unlink)(path)
        elif path.is_dir():
            yield from _changed_files(path, source)
        elif (found.st_size, found.st_mtime_ns) != (wanted.st_size, wanted.st_mtime_ns):
            yield path, source


def _mend(files: tuple[Path, Path]) -> None:
    """A load changes most of the files but few of their pages, and reading is cheaper than writing."""
    with files[0].open("r+b") as copy, files[1].open("rb") as original:
        while wanted := original.read(MENDED_BYTES):
            if (found := copy.read(len(wanted))) != wanted:
                copy.seek(-len(found), os.SEEK_CUR)
                copy.write(wanted)
        copy.truncate()
    shutil.copystat(files[1], files[0])


def _take_back_changes(copy: Path, original: Path) -> None:
    """Leaves out only the files that the copy has lost."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        list(pool.map(_mend, _changed_files(copy, original)))


def place_for_spare_clusters(spec: TrialSpec, dataset: Dataset) -> Path | None:
    is_in_place = [volume["device"] for volume in spec["storage"]["volumes"].values()] == ["directory"]
    is_worth_it = dataset.size > QUICK_BYTES and is_in_place and not spec["crash"]
    return dataset.folder.with_name("spare-clusters") if is_worth_it else None


def set_cluster_aside(data: Path, dataset: Dataset, spares: Path) -> None:
    spares.mkdir(mode=0o700, exist_ok=True)
    data.rename(spares / f"{dataset.folder.name}-{uuid.uuid4().hex}")


def copy_cluster(job: Job, dataset: Dataset, folders: dict[str, Path], log: Path, spares: Path | None = None) -> Path:
    """`folders` has a place for the data, and one for each part that lives apart. Returns the cluster.

    Of an earlier trial's cluster among the `spares`, only the parts that it changed are copied again.
    """
    data = cluster_in(folders)
    if spare := spares and max(
        spares.glob("*"), key=lambda each: each.name.startswith(dataset.folder.name), default=None
    ):
        spare.rename(data)
    command = ["cp", "--archive", "--update", "--reflink=never", "--sparse=never", "--no-target-directory"]
    with _flushing(folders["data"]) if dataset.size > QUICK_BYTES else contextlib.nullcontext():
        if spare:
            _take_back_changes(data, dataset.data)
        job.run([*command, dataset.data, data], log)
    wal = data / "pg_wal"
    parts = {"wal": wal, **{role: data / "pg_tblspc" / oid for role, oid in dataset.tablespaces.items()}}
    for role, part in parts.items():
        if role in folders:
            job.run(["mv", part, folders[role]], log)
            part.symlink_to(folders[role] / part.name)
    return data


def place_for_spare_segments(spec: TrialSpec, dataset: Dataset) -> Path | None:
    """A trial can hand its segments on if they stay on one filesystem, and no recovery will read their old content."""
    volumes = spec["storage"]["volumes"]
    in_place = volumes.get("wal", volumes["data"])["device"] == "directory"
    return dataset.folder.with_name(f"spare-{dataset.wal_segment_size}") if in_place and not spec["crash"] else None


def is_quick(dataset: Dataset, wal_bytes: int, spares: Path | None) -> bool:
    at_hand = tree_size(spares) if spares else 0
    return dataset.size + max(0, wal_bytes - at_hand) <= QUICK_BYTES


def make_segments(job: Job, dataset: Dataset, data: Path, wal_bytes: int, spares: Path | None) -> None:
    size, at_hand = dataset.wal_segment_size, list(spares.glob("*")) if spares else []
    for name in following_segments(dataset.wal_segment, size, wal_bytes // size):
        file = data / "pg_wal" / name
        if at_hand:
            at_hand.pop().rename(file)
            continue
        with file.open("wb", buffering=0) as segment:
            os.fchmod(segment.fileno(), 0o600)
            for _ in range(size // len(ZEROS)):
                segment.write(ZEROS)
        job.lab.hand_over(file)


def set_segments_aside(data: Path, spares: Path) -> None:
    """All but the oldest, so that their number does not grow by the one that each trial's copy brings."""
    spares.mkdir(mode=0o700, exist_ok=True)
    for file in sorted(file for file in (data / "pg_wal").iterdir() if SEGMENT_NAME.fullmatch(file.name))[1:]:
        file.rename(spares / uuid.uuid4().hex)


def evict(folders: Iterable[Path]) -> None:
    for file in (file for folder in folders for file in folder.rglob("*") if file.is_file()):
        with contextlib.suppress(FileNotFoundError), file.open("rb") as stream:
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def settle(server: Server, folders: dict[str, Path], spec: TrialSpec, is_fresh: bool, log: Path) -> None:
    """A fresh copy is in the kernel's cache, if it fits. If not, the cache would keep what the trial before read, which
    had the same seed. And a page counts against the limit of whoever read it first, so a limited server reads its own.
    """
    server.job.run(["sync", "--file-system", *folders.values()], log)
    limit, is_cold = spec.get("machine", {}).get("memory_bytes"), spec["workload"]["cache"] == "cold"
    files = [file for folder in folders.values() for file in sorted(folder.rglob("[0-9]*")) if file.is_file()]
    files = [file for file in files if not SEGMENT_NAME.fullmatch(file.name)]
    starts = list(itertools.accumulate((file.stat().st_size for file in files), initial=0))
    room = limit or facts.memory()["MemAvailable"]
    if is_emptied := is_cold or limit or starts[-1] > room:
        evict(folders.values())
    if is_cold or (is_fresh and not is_emptied):
        return
    names = server.job.temporary_folder() / "files"
    names.write_text("".join(f"{file}\0" for file, start in zip(files, starts) if start < room))
    server.job.run(
        ["xargs", "--null", "--arg-file", names, "cat"], log, confines=server.confines, stdout=subprocess.DEVNULL
    )
