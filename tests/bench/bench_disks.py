"""Holds each disk profile against fio. It needs root and an otherwise idle machine."""

import contextlib
import json
import random
import statistics
import subprocess
import sys
import tempfile

from pgdyno.matrix import storage
from pgdyno_agent.devices import blockdev
from pgdyno_agent.host import job
from pgdyno_agent.host.lab import Lab
from pgdyno_agent.storage import emulated_disk
from pgdyno_agent.storage.disk_models import Platter

REPEATS = 5
SECONDS = 2
TOLERANCE = 0.2
SIZE = 8 << 30
TRACK = Platter.TRACK_BYTES // 4096 * 4096
SCATTERED_READS = "--rw=randread --bs=4k --size=4G"
FLUSHED_REWRITES = "--rw=write --bs=8k --size=8k --fdatasync=1 --ioengine=psync"


@contextlib.contextmanager
def devices(profile, count):
    """Block devices that are made as a trial's are."""
    volume = storage.resolve({"device": "emulated", "profile": profile, "backing": "memory"})["volumes"]["data"]

    def attach(running, folder):
        folder.mkdir()
        with (image := folder / "image").open("wb") as file:
            file.truncate(SIZE)
        disk = emulated_disk.serve(running, image, volume, folder / "log")
        running.undo.record("loop", f"the loop device on {disk}", file=str(disk))
        node = blockdev.attach(disk, 512)
        emulated_disk.throttle(image, volume)
        assert emulated_disk.describe(image, volume)["profile"] == profile
        return node

    with tempfile.TemporaryDirectory(dir="/dev/shm") as state:
        lab = Lab.from_options({"state_dir": state, "user": "nobody"})
        with job.exclusive(lab, "disks") as running:
            yield [attach(running, lab.state / f"disk-{number}") for number in range(count)]


def fio(node, options):
    command = ["fio", "--name=check", f"--filename={node}", "--direct=1", "--ioengine=libaio", "--randrepeat=0"]
    command += ["--time_based", f"--runtime={SECONDS}", "--ramp_time=500ms", "--output-format=json", *options.split()]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["jobs"][0]


def per_second(node, options):
    result = fio(node, options)
    return result["read"]["iops"] + result["write"]["iops"]


def megabytes(node, options, unit=1e6):
    result = fio(node, f"--bs=1M --iodepth=4 --size=1G {options}")
    return (result["read"]["bw_bytes"] + result["write"]["bw_bytes"]) / unit


def milliseconds(node, options):
    result = fio(node, options)
    return (result["read"]["lat_ns"]["mean"] + result["write"]["lat_ns"]["mean"]) / 1e6


def flush_ms(node):
    return fio(node, FLUSHED_REWRITES)["sync"]["lat_ns"]["mean"] / 1e6


def swing_ms(node, distance):
    """Flushed writes that swing between two tracks, at random angles."""
    angles = random.choices(range(1, TRACK // 4096 - 1), k=240)
    with tempfile.NamedTemporaryFile("w") as replay:
        replay.write(f"fio version 2 iolog\n{node} add\n{node} open\n")
        replay.writelines(f"{node} write {n % 2 * distance + 4096 * angle} 4096\n" for n, angle in enumerate(angles))
        replay.flush()
        return milliseconds(node, f"--read_iolog={replay.name} --ioengine=psync --sync=dsync")


def seek_ms(node, distance):
    return swing_ms(node, distance) - swing_ms(node, 0)


CHECKS = {
    "hdd": [
        ("flushed rewrites of one block a second", 120, lambda n: per_second(n, FLUSHED_REWRITES)),
        ("ms to seek to the next track", 1, lambda n: seek_ms(n, TRACK)),
        ("ms to seek over 1 GB", 8.5, lambda n: seek_ms(n, 1 << 30)),
        ("ms to seek over 6 GB", 16, lambda n: seek_ms(n, 6 << 30)),
        ("MB/s read in sequence", 150, lambda n: megabytes(n, "--rw=read")),
        ("MB/s written in sequence", 150, lambda n: megabytes(n, "--rw=write")),
        ("scattered reads a second, one at a time", None, lambda n: per_second(n, SCATTERED_READS)),
        ("scattered reads a second, 32 at a time", None, lambda n: per_second(n, f"{SCATTERED_READS} --iodepth=32")),
    ],
    "cloud": [
        ("ms a write", 1, lambda n: milliseconds(n, "--rw=randwrite --bs=8k --size=1G")),
        ("ms a read", 1, lambda n: milliseconds(n, SCATTERED_READS)),
        (
            "writes a second, 32 at a time",
            3000,
            lambda n: per_second(n, "--rw=randwrite --bs=8k --size=1G --iodepth=32"),
        ),
        ("MiB/s written in sequence", 125, lambda n: megabytes(n, "--rw=write", 2**20)),
    ],
    "ssd": [
        ("ms a write", 0.1, lambda n: milliseconds(n, "--rw=randwrite --bs=4k --size=64M")),
        ("ms a flush", 1.5, flush_ms),
        ("MB/s written in sequence", 500, lambda n: megabytes(n, "--rw=write")),
        (
            "writes a second, 32 at a time",
            None,
            lambda n: per_second(n, "--rw=randwrite --bs=4k --size=64M --iodepth=32"),
        ),
    ],
}

if __name__ == "__main__":
    for name in sys.argv[1:] or CHECKS:
        with devices(name, 1) as (made,):
            for what, target, measure in CHECKS[name]:
                found = [measure(made) for _ in range(REPEATS)]
                median = statistics.median(found)
                missed = ", MISSED" if target and abs(median / target - 1) > TOLERANCE else ""
                aim = f" (target: {target:g}{missed})" if target else ""
                print(f"{name}, {what}: {median:.4g}, from {min(found):.4g} to {max(found):.4g}{aim}", flush=True)
