"""Stacked devices, NVMe multipath, ZFS and RHEL 8, as their kernels and tools describe them. These are stand-ins."""

import pytest

from made_up import advice, made_up
from pgdyno_agent.devices import blockdev, scratch
from pgdyno_agent.host import facts, packages
from pgdyno_agent.host.lab import Lab


@pytest.fixture
def device(tmp_path, monkeypatch):
    monkeypatch.setattr(blockdev, "DEVICES", tmp_path / "block")
    blockdev.DEVICES.mkdir()

    def add(path, flushes=0, slaves=(), **files):
        folder = tmp_path / "devices" / path
        for name, text in {
            "stat": f"{'8 ' * 15}{flushes} 0",
            **dict.fromkeys((f"slaves/{s}" for s in slaves), ""),
            **files,
        }.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        (blockdev.DEVICES / folder.name).symlink_to(folder)

    return add


def test_flushes_are_counted_on_the_disks_under_lvm_and_md(device):
    for disk, flushes in (("sda", 7), ("sdb", 5)):
        device(disk, flushes)
        device(f"{disk}/{disk}1", partition="1")
    device("md0", slaves=["sda1", "sdb1"])
    device("dm-0", slaves=["md0"])
    assert blockdev.counters("dm-0") == {"read_bytes": 4096, "write_bytes": 4096, "flushes": 12}


def test_an_nvme_namespace_with_several_paths_is_one_disk(device):
    for name, flushes, hidden in (("nvme0n1", 0, "0"), ("nvme0c0n1", 3, "1"), ("nvme0c1n1", 4, "1")):
        device(name, flushes, hidden=hidden, **{"device/serial": "S1"})
    assert (scratch.locate({"serial": "S1"}), blockdev.counters("nvme0n1")["flushes"]) == ("nvme0n1", 7)


def test_zfs_without_sync_makes_the_baseline_unsafe(tmp_path, monkeypatch):
    (tmp_path / "zfs").write_text('#!/bin/sh\n[ "$*" = "get -H -o value sync tank/pg" ] && echo disabled')
    (tmp_path / "zfs").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(blockdev, "mount_of", lambda _: blockdev.Mount("/tank", "0:999", "zfs", "tank/pg", []))
    trials = made_up([100, 200], setups=[{"storage": {"data": blockdev.describe(tmp_path)}}] * 2)
    assert "(risk: zfs_sync)" in advice(trials).alarms[0]


def test_on_rhel_8_the_packages_are_named_and_not_installed(monkeypatch):
    monkeypatch.setattr(facts, "os_release", lambda key: {"ID": "rhel", "PLATFORM_ID": "platform:el8"}.get(key, ""))
    monkeypatch.setattr(packages.commands, "find", lambda program: program == "dnf" or None)
    found = packages.survey(Lab.from_options({}), ["xfs"], {})
    assert (found["missing"], found["can_install"], "RHEL 8" in found["obstacle"]) == (["xfsprogs"], False, True)
