"""A slow disk made of nbdkit's filters: one request at a time, a delay on each write, and a bandwidth.

It stalls as a busy disk does, but has no seek cost and no cache. nbdfuse shows it as a file, which a
loop device turns into a block device.
"""

from __future__ import annotations

from pathlib import Path

from . import processes
from .errors import LabError
from .files import Json, last_lines
from .job import Job

UNLIMITED_BITS = 1 << 40
START_PATIENCE_S = 30


def serve(job: Job, image: Path, volume: Json, log: Path) -> Path:
    """Returns the slow file. It has no bandwidth limit until `throttle`, so that the reset is quick."""
    socket = job.temporary_folder() / "nbd"
    point = image.with_name("fuse")
    point.mkdir(exist_ok=True)
    _set_rate(image, UNLIMITED_BITS)
    filters = ["--filter=noparallel", "--filter=delay", "--filter=rate"]
    options = ["serialize=all-requests", f"delay-write={volume['write_latency_ms']:.0f}ms"]
    options += [f"rate={UNLIMITED_BITS}", f"rate-file={image.with_name('rate')}"]
    job.spawn(["nbdkit", "--foreground", "--unix", socket, *filters, "file", image, *options], log, privileged=True)
    _await(socket, log)
    # The mount is recorded on both sides of its server: it may exist before the second record, and
    # should be unmounted while that server still runs.
    job.undo.record("mount", f"mount {point}", point=str(point))
    job.spawn(["nbdfuse", point / "disk", "--unix", socket], log, privileged=True)
    job.undo.record("mount", f"mount {point}", point=str(point))
    _await(point / "disk", log)
    return point / "disk"


def throttle(image: Path, volume: Json) -> None:
    _set_rate(image, volume["bandwidth"] * 8)


def _set_rate(image: Path, bits_per_second: int) -> None:
    draft = image.with_name("rate.new")
    draft.write_text(f"{bits_per_second}\n")
    draft.replace(image.with_name("rate"))


def _await(path: Path, log: Path) -> None:
    if not processes.wait_until(path.exists, START_PATIENCE_S):
        raise LabError(f"the emulated disk did not start: {last_lines(log.read_text(errors='replace'), 3)}")
