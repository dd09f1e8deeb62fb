"""A slow disk served by nbdkit. nbdfuse shows it as a file, which a loop device turns into a block device.

With a profile it answers as one of `disk_models` says. Without, nbdkit's filters make it take one request at a time,
with no seek cost and no cache. Either way, more filters add the volume's delay on each write and its bandwidth.
"""

from __future__ import annotations

import inspect
from pathlib import Path

from ..formats.bundle import Emulation
from ..formats.errors import LabError
from ..formats.files import flush, last_lines, read_optional
from ..formats.spec import VolumeSpec
from ..host.job import Job
from ..system import commands, processes
from . import disk_models, disk_plugin

UNLIMITED_BITS = 1 << 40
START_PATIENCE_S = 30
# nbdfuse deals requests out to its connections in turn, and each takes no new one while it waits for an answer.
CONNECTIONS = 32
# Read now: by the time a detached trial needs them, Ansible has removed the archive that they came in.
PLUGIN_SOURCES = {
    "disk_models.py": inspect.getsource(disk_models),
    "disk_plugin.py": inspect.getsource(disk_plugin),
    "main.py": "from plugin.disk_plugin import *\n",
}


def serve(job: Job, image: Path, volume: VolumeSpec, log: Path) -> Path:
    """Returns the slow file. It has no profile and no bandwidth limit until `throttle`, so that the reset is quick."""
    socket = job.temporary_folder() / "nbd"
    point = image.with_name("fuse")
    point.mkdir(exist_ok=True)
    environment = {**commands.environment(), "PYTHONPATH": str(image.parent), "PYTHONDONTWRITEBYTECODE": "1"}
    command = ["nbdkit", "--foreground", "--unix", socket, *_nbdkit_arguments(image, volume)]
    job.spawn(command, log, privileged=True, env=environment)
    _await(socket, log)
    # The mount is recorded on both sides of its server: it may exist before the second record, and
    # should be unmounted while that server still runs.
    job.undo.record("mount", f"mount {point}", point=str(point))
    parallel = [f"--connections={CONNECTIONS}"] if volume.get("profile") else []
    job.spawn(["nbdfuse", *parallel, point / "disk", "--unix", socket], log, privileged=True)
    job.undo.record("mount", f"mount {point}", point=str(point))
    _await(point / "disk", log)
    return point / "disk"


def throttle(image: Path, volume: VolumeSpec) -> None:
    if volume["bandwidth"]:
        _tell(image.with_name("rate"), volume["bandwidth"] * 8)
    if volume.get("profile"):
        _tell(image.with_name(disk_plugin.ASKED), volume["profile"])
        # The plugin looks for it at its next request.
        flush(image.with_name("fuse") / "disk")


def describe(image: Path, volume: VolumeSpec) -> Emulation:
    """The profile is the one that the running disk has taken up."""
    found = Emulation(
        write_latency_ms=volume["write_latency_ms"], bandwidth=volume["bandwidth"], backing=volume["backing"]
    )
    profile = read_optional(image.with_name(disk_plugin.IN_FORCE))
    if profile != volume.get("profile"):
        raise LabError(f"storage.profile did not take: asked for {volume.get('profile')}, found {profile or 'none'}")
    if profile:
        found |= {"profile": profile, "rpm": 60 * disk_models.Platter.TURNS_PER_S if profile == "hdd" else None}
    return found


def _nbdkit_arguments(image: Path, volume: VolumeSpec) -> list[object]:
    filters: dict[str, list[str]] = {} if volume.get("profile") else {"noparallel": ["serialize=all-requests"]}
    if volume["write_latency_ms"]:
        filters["delay"] = [f"delay-write={volume['write_latency_ms']:.0f}ms"]
    if volume["bandwidth"]:
        _tell(image.with_name("rate"), UNLIMITED_BITS)
        filters["rate"] = [f"rate={UNLIMITED_BITS}", f"rate-file={image.with_name('rate')}"]
    plugin = ["--threads=2", "python", _install_plugin(image)] if volume.get("profile") else ["file"]
    options = [option for each in filters.values() for option in each]
    return [*(f"--filter={name}" for name in filters), *plugin, f"file={image}", *options]


def _install_plugin(image: Path) -> Path:
    """Beside the image, where only root can change it: nbdkit runs it as root."""
    folder = image.with_name("plugin")
    folder.mkdir(exist_ok=True)
    for name, source in PLUGIN_SOURCES.items():
        (folder / name).write_text(source)
    image.with_name(disk_plugin.IN_FORCE).unlink(missing_ok=True)
    return folder / "main.py"


def _tell(file: Path, value: object) -> None:
    draft = file.with_suffix(".new")
    draft.write_text(f"{value}\n")
    draft.replace(file)


def _await(path: Path, log: Path) -> None:
    if not processes.wait_until(path.exists, START_PATIENCE_S):
        raise LabError(f"the emulated disk did not start: {last_lines(log.read_text(errors='replace'), 3)}")
