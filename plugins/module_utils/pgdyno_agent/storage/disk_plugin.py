"""A plugin for nbdkit, which runs it in a Python of its own: a file that answers as late as a disk model says.

It is as fast as it can be until a profile's name appears in the file `asked`. It then renames that file to
`in-force`, which is how the lab reads the profile back.
"""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from .disk_models import FLUSH, PROFILES, READ, WRITE, Disk, Request

API_VERSION = 2
THREAD_MODEL_PARALLEL = 3
ASKED, IN_FORCE = "profile-asked", "profile-in-force"


class PacedImage:
    def __init__(self, path: Path) -> None:
        self.descriptor = os.open(path, os.O_RDWR)
        self._folder = path.parent
        self._lock = threading.Lock()
        self._disk: Disk | None = None

    @contextlib.contextmanager
    def paced(self, kind: str, offset: int = 0, length: int = 0) -> Iterator[None]:
        """The real work, in the body, counts toward the model's time."""
        with self._lock:
            disk = self._disk = self._disk or self._take_up_profile()
            request = Request(kind, offset, length, time.monotonic())
            if disk:
                disk.accept(request)
        yield
        while disk:
            with self._lock:
                now = time.monotonic()
                left = disk.busy_until(request, now) - now
            if left <= 0:
                return
            time.sleep(left)

    def _take_up_profile(self) -> Disk | None:
        try:
            (self._folder / ASKED).replace(self._folder / IN_FORCE)
        except FileNotFoundError:
            return None
        return PROFILES[(self._folder / IN_FORCE).read_text().strip()]()


_images: list[PacedImage] = []


def config(key: str, value: str) -> None:
    _images.append(PacedImage(Path(value)))


def thread_model() -> int:
    return THREAD_MODEL_PARALLEL


def open(readonly: bool) -> PacedImage:
    return _images[0]


def can_multi_conn(image: PacedImage) -> bool:
    return True


def get_size(image: PacedImage) -> int:
    return os.fstat(image.descriptor).st_size


def pread(image: PacedImage, buffer: memoryview, offset: int, flags: int) -> None:
    with image.paced(READ, offset, len(buffer)):
        os.preadv(image.descriptor, [buffer], offset)


def pwrite(image: PacedImage, buffer: memoryview, offset: int, flags: int) -> None:
    with image.paced(WRITE, offset, len(buffer)):
        if os.pwrite(image.descriptor, buffer, offset) < len(buffer):
            raise OSError("the filesystem that holds the image is full")


def flush(image: PacedImage, flags: int) -> None:
    with image.paced(FLUSH):
        os.fdatasync(image.descriptor)
