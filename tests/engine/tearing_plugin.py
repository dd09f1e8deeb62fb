"""A plugin for nbdkit: a disk with a volatile cache, whose power can be cut.

In a cut, each sector that was written since the last flush keeps any one of its versions. So writes are lost, torn
and reordered at once. The file `cut` asks for one at the next flush that has enough sectors outstanding. The answer is
the file `was-cut`, with the count of lost sectors, and the disk takes no write until that file is removed.
"""

import os
import random
from pathlib import Path

API_VERSION = 2
SECTOR = 512


class Cache:
    def __init__(self, image: Path) -> None:
        self.descriptor = os.open(image, os.O_RDWR)
        self.cut, self.was_cut = image.with_name("cut"), image.with_name("was-cut")
        self.overwritten: list[tuple[int, bytes]] = []

    def require_power(self) -> None:
        if self.was_cut.exists():
            raise OSError("the power is off")

    def cut_if_asked(self) -> None:
        if self.cut.exists() and not self.was_cut.exists():
            seed, least_sectors = map(int, self.cut.read_text().split())
            if sum(len(old) for _, old in self.overwritten) >= least_sectors * SECTOR:
                draft = self.was_cut.with_suffix(".new")
                draft.write_text(str(self.tear(random.Random(seed))))
                draft.replace(self.was_cut)

    def tear(self, rng: random.Random) -> int:
        versions: dict[int, list[bytes]] = {}
        for offset, old in self.overwritten:
            for start in range(0, len(old), SECTOR):
                versions.setdefault(offset + start, []).append(old[start : start + SECTOR])
        # A few holes leave intact records behind a torn one, and many leave few pages whole.
        share = rng.choice([0.03, 0.1, 0.5, 0.9])
        lost = [offset for offset in versions if rng.random() < share]
        for offset in lost:
            os.pwrite(self.descriptor, rng.choice(versions[offset]), offset)
        return len(lost)


caches = []


def config(key, value):
    caches.append(Cache(Path(value)))


def open(readonly):
    return caches[0]


def get_size(cache):
    return os.fstat(cache.descriptor).st_size


def pread(cache, buffer, offset, flags):
    os.preadv(cache.descriptor, [buffer], offset)


def pwrite(cache, buffer, offset, flags):
    cache.require_power()
    cache.overwritten.append((offset, os.pread(cache.descriptor, len(buffer), offset)))
    os.pwrite(cache.descriptor, buffer, offset)


def flush(cache, flags):
    cache.cut_if_asked()
    cache.overwritten.clear()
    cache.require_power()
