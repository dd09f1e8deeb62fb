"""Sets up the places where a trial keeps its data, WAL and tablespaces, recording each change first."""

from __future__ import annotations

import shutil
import uuid
from pathlib import Path
from typing import cast

from ..devices import blockdev, filesystems, scratch, write_cache
from ..formats.bundle import VolumeFacts
from ..formats.errors import LabError, Refused
from ..formats.files import flush, read_json, write_json
from ..formats.spec import STAND_INS, StorageSpec, VolumeSpec
from ..host import facts
from ..host.job import Job
from ..host.lab import require_space
from . import emulated_disk

# A stand-in's image is sparse, so room to grow costs nothing until it is used.
GROWTH_FACTOR, GROWTH_BYTES = 3, 4 << 30


class Volume:
    def __init__(self, job: Job, role: str, spec: VolumeSpec, home: Path, log: Path) -> None:
        self.role = role
        self.spec = spec
        self.point = home / "mount"
        self.folder = self.point / "pgdyno"
        self._job = job
        self._home = home
        self._in_memory = spec.get("backing") == "memory"
        self._image = home / "backing" / "image"
        self._log = log
        self._kind = spec["device"] if spec["device"] in ("directory", *STAND_INS) else "scratch"
        self._entry = (
            scratch.entry(job.lab.scratch_devices, spec["device"])
            if self._kind == "scratch"
            else scratch.ScratchEntry()
        )
        self._node: Path | None = None
        self._trimmed = False

    @property
    def is_on_state_disk(self) -> bool:
        return self._kind != "scratch" and not self._in_memory

    def create(self, needed: int) -> None:
        self._job.lab.passable_folder(self.point)
        if self._kind != "directory":
            identifier = str(uuid.uuid4())
            node = self._claim_device(needed, identifier) if self._kind == "scratch" else self._make_image(needed)
            command = filesystems.make_command(self.spec["filesystem"], node, identifier)
            self._job.run(command, self._log, privileged=True)
            write_json(self._home / "uuid.json", identifier)
            self._mount(node)
            require_space(self.point, needed, f"the {self.role} volume")
        self._job.lab.private_folder(self.folder)

    def reopen(self) -> None:
        """After a power cut: the content stays, and everything around it is set up again."""
        if not self._home.exists():
            raise LabError("the trial's storage was cleaned up before it could be recovered")
        if self._kind in STAND_INS:
            self._mount(self._attach_image())
        elif self._kind == "scratch":
            node = filesystems.find(read_json(self._home / "uuid.json"))
            device = str(blockdev.name_of(node))
            self._job.undo.record(
                "device",
                f"the use of {node}",
                device=scratch.identity(device),
                uuid=read_json(self._home / "uuid.json"),
            )
            self._switch_cache(device)
            self._mount(node)

    def _make_image(self, needed: int) -> Path:
        size = self.spec["size"] or GROWTH_FACTOR * needed + GROWTH_BYTES
        self._image.parent.mkdir(mode=0o700)
        if self._in_memory:
            if needed > facts.memory()["MemAvailable"] / 2:
                raise Refused(f"storage.backing: the {self.role} volume would take over half of the available memory")
            self._job.undo.record("mount", f"mount {self._image.parent}", point=str(self._image.parent))
            filesystems.mount(Path("tmpfs"), self._image.parent, "tmpfs", [f"size={size}", "mode=700"])
        with self._image.open("wb") as image:
            image.truncate(size >> 20 << 20)
        flush(self._image)
        return self._attach_image()

    def _attach_image(self) -> Path:
        file = self._image
        if self._kind == "emulated":
            file = emulated_disk.serve(self._job, self._image, self.spec, self._log)
        self._job.undo.record("loop", f"the loop device on {file}", file=str(file))
        return blockdev.attach(file, self.spec["sector_size"])

    def _claim_device(self, needed: int, identifier: str) -> Path:
        device = scratch.locate(self._entry)
        scratch.require_free(device, self._entry.get("wipe", False))
        if (size := blockdev.size(device)) < needed:
            raise Refused(
                f"the {self.role} volume needs {needed / 2**30:.2f} GB, and /dev/{device} has {size / 2**30:.2f} GB"
            )
        self._switch_cache(device)
        self._job.undo.record("device", f"the use of /dev/{device}", device=scratch.identity(device), uuid=identifier)
        self._trimmed = scratch.erase(device)
        return Path("/dev", device)

    def _switch_cache(self, device: str) -> None:
        wanted = self.spec["write_cache"]
        if wanted == "unchanged":
            return
        write_cache.require_switch(device)
        before = write_cache.ask_device(device)
        if before not in ("on", "off"):
            raise LabError(f"storage.write_cache: the state of {device}'s cache cannot be read ({before})")
        self._job.undo.record(
            "write_cache", f"the write cache of /dev/{device}", device=scratch.identity(device), state=before
        )
        write_cache.switch(device, wanted)

    def _mount(self, node: Path) -> None:
        self._node = node
        self._job.undo.record("mount", f"mount {self.point}", point=str(self.point))
        filesystems.mount(node, self.point, self.spec["filesystem"], self.spec["mount_options"])

    def remount(self) -> None:
        """Replays the journal, and leaves nothing of the filesystem in the page cache."""
        assert self._node
        filesystems.unmount(self.point)
        self._mount(self._node)

    def throttle(self) -> None:
        if self._kind == "emulated":
            emulated_disk.throttle(self._image, self.spec)

    def _room(self) -> int:
        """The free space. A stand-in without a stated size is made as large as a trial needs."""
        if self._kind not in STAND_INS or self.spec["size"]:
            return shutil.disk_usage(self.point).free
        return facts.memory()["MemAvailable"] // 2 if self._in_memory else shutil.disk_usage(self._home).free

    def describe(self) -> VolumeFacts:
        """What the kernel and the device say, which is what the trial is labelled with."""
        found = blockdev.describe(self.point) | {"kind": self._kind, "room_bytes": self._room()}
        if self._kind in STAND_INS:
            found |= {"physical_disks": blockdev.describe(self._image).get("physical_disks", []), "virtual": True}
        if self._kind == "emulated":
            found = cast(VolumeFacts, {**found, **emulated_disk.describe(self._image, self.spec)})
        if self._kind == "scratch":
            found |= {
                "name": self.spec["device"],
                "trimmed": self._trimmed,
                "battery": self._entry.get("battery", False),
            }
            found["rpm"] = self._entry.get("rpm") or found["rpm"]
        if found["device"]:
            # The host's own disk is only ever looked at through sysfs.
            found["write_cache"] = write_cache.describe(found["device"], ask=self._kind == "scratch")
        return found


def open_volumes(job: Job, storage: StorageSpec, root: Path, log: Path) -> list[Volume]:
    return [Volume(job, role, spec, root / role, log) for role, spec in storage["volumes"].items()]


def create_volumes(job: Job, storage: StorageSpec, root: Path, needed: dict[str, int], log: Path) -> list[Volume]:
    """`needed` is the space for each role."""
    volumes = open_volumes(job, storage, root, log)
    require_space(job.lab.state, sum(needed[v.role] for v in volumes if v.is_on_state_disk), "the trial")
    job.undo.record("folder", f"directory {root}", path=str(root))
    for volume in volumes:
        volume.create(needed[volume.role])
    return volumes
