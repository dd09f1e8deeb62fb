"""Every refusal to format a device, with the device's content intact afterwards. The devices are the tests' own."""

import os
import subprocess
from pathlib import Path

import pytest

from pgdyno_agent.devices import scratch
from pgdyno_agent.formats.errors import Refused
from pgdyno_agent.formats.files import sha256_of

pytestmark = pytest.mark.root


def inventory(lab, disk, **entry):
    return lab.inventory(pgdyno_scratch_devices={"spare": {"path": str(disk), **entry}})


def write_at(disk, offset, content):
    with disk.open("r+b") as raw:
        raw.seek(offset)
        raw.write(content)
        os.fsync(raw.fileno())


def assert_refused(disk, reason, wipe=False):
    before = sha256_of(disk)
    with pytest.raises(Refused, match=reason):
        scratch.require_free(disk.name, wipe)
    assert sha256_of(disk) == before


@pytest.mark.parametrize("command", [["mkfs.ext4", "-q"], ["mkfs.ext4", "-q", "-L", "pgdyno"], ["mkswap", "-q"]])
def test_a_device_with_a_signature_is_refused_unless_it_may_be_wiped(disk, command):
    subprocess.run([*command, disk], check=True)
    assert_refused(disk, "holds data .* that the lab did not make")
    scratch.require_free(disk.name, wipe=True)


def test_a_partition_table_is_refused(disk):
    write_at(disk, 446, bytes([0, 0, 2, 0, 0x83, 0, 0, 0, 0, 8, 0, 0, 0, 8, 0, 0]) + bytes(48) + b"\x55\xaa")
    assert_refused(disk, r"holds data \(dos\)")


def test_data_without_a_signature_is_refused(disk):
    write_at(disk, 123_456_789, b"somebody's only copy")
    assert_refused(disk, "of no known kind")


def test_a_mounted_device_is_refused_even_with_wipe(lab, disk):
    subprocess.run(["mkfs.ext4", "-q", disk], check=True)
    (point := lab.folder / "mounted").mkdir()
    subprocess.run(["mount", disk, point], check=True)
    try:
        (point / "precious").write_text("still here")
        matrix = lab.matrix(storage={"device": "spare"})
        assert (
            f"is mounted on {point}" in lab.run("run", matrix, "-i", inventory(lab, disk, wipe=True), status=2).stderr
        )
        assert (point / "precious").read_text() == "still here"
    finally:
        subprocess.run(["umount", point], check=True)


@pytest.mark.parametrize(("flags", "reason"), [(os.O_EXCL, r"is in use \(as swap"), (0, "is in use by process")])
def test_a_device_in_use_is_refused_even_with_wipe(disk, flags, reason):
    descriptor = os.open(disk, os.O_RDONLY | flags)
    try:
        assert_refused(disk, reason, wipe=True)
    finally:
        os.close(descriptor)


def test_a_filesystem_that_somebody_made_after_the_lab_was_killed_is_not_released(disk):
    subprocess.run(["mkfs.ext4", "-q", disk], check=True)
    before = sha256_of(disk)
    scratch.release(disk.name, "the-labs-own-uuid", same_boot=True)
    assert sha256_of(disk) == before


@pytest.mark.parametrize(
    ("storage", "entry", "reason"),
    [
        ({"device": "other"}, {}, "nor one of this host's pgdyno_scratch_devices (spare)"),
        ({"device": "spare"}, {"wipe": "false"}, "true or false, without quotes"),
        ({"device": "spare"}, {}, "add `wipe: true`"),
        ({"device": "spare", "write_cache": "off"}, {"wipe": True}, "has no cache to switch"),
    ],
)
def test_a_run_is_refused_before_the_device_is_touched(lab, disk, storage, entry, reason):
    subprocess.run(["mkfs.ext4", "-q", disk], check=True)
    before = sha256_of(disk)
    assert reason in lab.run("run", lab.matrix(storage=storage), "-i", inventory(lab, disk, **entry), status=2).stderr
    assert sha256_of(disk) == before


def test_a_blank_device_is_trimmed_used_again_and_checked_for_space(lab, disk):
    sizes = {"small": "64MB", "again": "64MB", "too large": "1GB"}
    variants = {name: {"settings.max_wal_size": size} for name, size in sizes.items()}
    workload = {"script": {"sql": "SELECT 1"}, "scale": 1, "transactions": 10}
    matrix = lab.matrix(storage={"device": "spare"}, workload=workload, variants=variants)
    shown = lab.json("run", matrix, "-i", inventory(lab, disk), status=1)
    trials = {trial["factors"]["variant"]: trial for trial in shown["trials"]}
    for name in ("small", "again"):
        volume = trials[name]["storage"]["data"]
        assert (trials[name]["state"], volume["device"], volume["trimmed"]) == ("done", disk.name, True)
    assert f"and {disk} has 0.31 GB" in trials["too large"]["error"]
    assert str(disk) not in Path("/proc/mounts").read_text().split()
    scratch.require_free(disk.name, wipe=False)
