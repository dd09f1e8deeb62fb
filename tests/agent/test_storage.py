"""Filesystems, stand-in disks, sysctls, probes and crash tests, on devices that the tests make."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest

from lab import SHORT, eventually
from pgdyno_agent.devices import filesystems
from pgdyno_agent.formats.errors import LabError, Refused
from pgdyno_agent.host.lab import Lab as HostsLab
from pgdyno_agent.storage import demands
from pgdyno_agent.system import sysctl

pytestmark = pytest.mark.root
sets_sysctls = pytest.mark.xdist_group("chunks")
KERNEL = {"vm.dirty_background_bytes": "12MB", "vm.dirty_expire_centisecs": 1234}


@sets_sysctls
def test_safe_settings_lose_no_commit_on_ext4_or_xfs_and_fsync_off_loses_some(lab):
    before = sysctl.read_all()
    matrix = lab.matrix(
        workload={"scale": 2, "clients": 2, "duration": "2s"},
        settings={"max_wal_size": "32MB", "min_wal_size": "32MB"},
        storage={"device": "loop", "mount_options": "noatime"},
        kernel={"vm.dirty_expire_centisecs": 1234},
        vary={"storage.filesystem": ["ext4", "xfs"], "settings.fsync": ["on", "off"]},
        crash_test=True,
        crash_wait="30s",
    )
    trials = lab.json("run", matrix)["trials"]
    for trial in trials:
        volume, crash, metrics = trial["storage"]["data"], trial["crash"], trial["metrics"]
        assert volume["filesystem"] == trial["factors"]["storage.filesystem"]
        assert "noatime" in volume["mount_options"]
        assert (crash["kind"], trial["stand_in"]) == ("filesystem_shutdown", "loop device")
        assert "says nothing about a drive's write cache" in crash["proves"]
        if trial["factors"]["settings.fsync"] == "on":
            assert (metrics["lost_commits"], crash["consistent"]) == (0, True)
            assert crash["acknowledged"] > 0
            assert metrics["recovery_s"] > 0
            assert trial["device_use"]["data"]["flushes"] > metrics["transactions"] / 4
        else:
            assert metrics["lost_commits"] > 0
    assert any(trial["crash"].get("worst_point") for trial in trials)
    (advice,) = lab.json("recommend", "test")["recommendations"]
    assert [entry["choices"]["settings.fsync"] for entry in advice["excluded"]] == ["off", "off"]
    assert "vm.dirty_expire_centisecs = 1234" in lab.run("export", "test").stdout
    assert (lab.leftovers(), sysctl.read_all()) == ([], before)


def test_wal_and_a_tablespace_live_on_devices_of_their_own(lab):
    storage = {"device": "loop", "filesystem": "ext3", "tablespaces": ["loop"]}
    storage |= {"wal_device": "emulated", "wal_filesystem": "btrfs", "write_latency": "5ms"}
    workload = {**SHORT, "clients": 1, "partitions": 2, "prepare": "UPDATE pgbench_accounts SET bid = 1; CHECKPOINT"}
    matrix = lab.matrix(
        storage=storage, workload=workload, settings={"max_wal_size": "128MB"}, crash_test=True, crash_wait=0
    )
    (trial,) = lab.json("run", matrix)["trials"]
    assert {role: volume["filesystem"] for role, volume in trial["storage"].items()} == {
        "data": "ext3",
        "wal": "btrfs",
        "tablespace1": "ext3",
    }
    assert trial["metrics"]["p50_ms"] > 5
    assert trial["metrics"]["wal_device_write_bytes"] == trial["device_use"]["wal"]["write_bytes"] > 0
    assert (trial["metrics"]["lost_commits"], trial["crash"]["consistent"]) == (0, True)
    assert {"shared_device", "not_worst_point"} <= set(trial["warning_codes"])
    for command in (["list"], ["show", "test"], ["recommend", "test"], ["export", "test"]):
        assert "emulated disk (5 ms a write" in lab.run(*command).stdout
    assert lab.leftovers() == []


def test_a_profile_is_read_back_shows_with_the_result_and_survives_a_crash(lab):
    workload = {**SHORT, "clients": 1}
    storage = {"wal_device": "emulated", "profile": "hdd", "device": "loop"}
    matrix = lab.matrix(
        storage=storage, workload=workload, settings={"max_wal_size": "64MB"}, crash_test=True, crash_wait=0
    )
    (trial,) = lab.json("run", matrix)["trials"]
    assert (trial["storage"]["wal"]["profile"], trial["storage"]["wal"]["rpm"]) == ("hdd", 7200)
    # A commit rewrites the last WAL page, which comes by once a turn.
    assert 0 < trial["metrics"]["tps"] <= 121
    assert (trial["metrics"]["lost_commits"], trial["crash"]["consistent"]) == (0, True)
    for command in (["list"], ["show", "test"], ["recommend", "test"], ["export", "test"]):
        assert "emulated hdd disk" in lab.run(*command).stdout
    assert lab.leftovers() == []


@pytest.mark.parametrize("ending", ["ctrl-c", "sigkill, then clean", "sigkill, then the next run"])
@sets_sysctls
def test_mounts_loops_and_sysctls_are_restored(lab, ending):
    before = sysctl.read_all()
    matrix = lab.matrix(
        workload={"scale": 1, "duration": "60s", "rate": 10}, storage={"device": "emulated"}, kernel=KERNEL
    )
    run = lab.start("run", matrix)
    eventually(lab.load_is_running, 900)
    assert sysctl.read_all()["vm.dirty_background_bytes"] == 12 << 20
    if ending == "ctrl-c":
        run.send_signal(signal.SIGINT)
    else:
        for pid, command in sorted(lab.processes().items()):
            if "python" in command:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
    run.communicate()
    if ending != "ctrl-c":
        assert str(lab.state) in Path("/proc/mounts").read_text()
        eventually(lambda: lab.json("show", "test")["state"] == "interrupted")
        if ending.endswith("run"):
            lab.run("run", lab.matrix(name="next"))
            assert (str(lab.state) in Path("/proc/mounts").read_text(), sysctl.read_all()) == (False, before)
        lab.run("clean")
    assert (lab.leftovers(), sysctl.read_all()) == ([], before)


@pytest.mark.ansible
def test_without_root_the_dimension_that_needs_it_is_named(lab):
    for folder in (lab.state, lab.folder / "cache"):
        folder.mkdir()
        os.chown(folder, 65534, -1)
    unprivileged = {"ansible_become": True, "ansible_become_user": "nobody", "ansible_become_method": "su"}
    unprivileged |= {"ansible_become_flags": "-s /bin/sh", "ansible_python_interpreter": "/usr/bin/python3"}
    inventory = lab.inventory(**unprivileged, ansible_remote_tmp="/tmp", pgdyno_cache_dir=str(lab.folder / "cache"))
    matrix = lab.matrix(storage={"wal_device": "loop"}, kernel={"vm.dirty_ratio": 10})
    message = lab.run("run", matrix, "-i", inventory, status=2).stderr
    assert "root is needed for storage.wal_device: loop, kernel.vm.dirty_ratio" in message


def test_the_hosts_own_filesystem_is_never_crashed(lab):
    assert "only filesystems of its own" in lab.run("run", lab.matrix(crash_test=True), status=2).stderr


def test_a_probe_calls_nobarrier_suspect_and_does_not_trust_a_virtual_disk(lab):
    options = ["--mount-options", "barrier", "--mount-options", "nobarrier"]
    honest, lying = lab.json("probe", "--device", "loop", *options, "--seconds", 1)["probes"]
    assert (honest["verdict"], lying["verdict"]) == ("unknown", "suspect")
    assert honest["flushes"] > honest["one_write_ops_per_s"]["fdatasync"] > 0
    assert honest["wal_sync_method"] in honest["one_write_ops_per_s"]
    assert lying["wal_sync_method"] is None
    assert "barriers are off" in lab.run("probe", "--list").stdout
    assert lab.leftovers() == []


def test_asking_whether_a_filesystem_can_be_shut_down_leaves_it_running(lab, disk):
    subprocess.run(["mkfs.ext4", "-q", disk], check=True)
    (point := lab.folder / "point").mkdir()
    filesystems.mount(disk, point, "ext4", [])
    try:
        assert (filesystems.can_shut_down(point), filesystems.can_shut_down(Path("/proc"))) == (True, False)
        assert (point / "file").write_text("still up")
    finally:
        filesystems.unmount(point)


def shuts_btrfs_down(disk, point):
    """By trying it, where the lab only asks."""
    subprocess.run(["mkfs.btrfs", "--quiet", disk], check=True)
    subprocess.run(["mount", "--mkdir", disk, point], check=True)
    try:
        filesystems.shut_down(point)
    except LabError:
        return False
    finally:
        subprocess.run(["umount", point], check=True)
    return True


def test_a_crash_test_on_btrfs_loses_nothing(lab, disk):
    if not shuts_btrfs_down(disk, lab.folder / "btrfs"):
        pytest.skip("this kernel cannot shut btrfs down")
    storage, settings = {"device": "loop", "filesystem": "btrfs"}, {"max_wal_size": "32MB"}
    (trial,) = lab.json("run", lab.matrix(storage=storage, settings=settings, crash_test=True, crash_wait=1))["trials"]
    assert (trial["metrics"]["lost_commits"], trial["crash"]["consistent"], lab.leftovers()) == (0, True, [])


def test_a_kernel_that_cannot_shut_btrfs_down_is_refused_before_any_trial(lab, monkeypatch):
    planned = lab.json("plan", lab.matrix(storage={"device": "loop", "filesystem": "btrfs"}, crash_test=True))
    monkeypatch.setattr(filesystems, "SHUTDOWN_IOCTL", 0x80045801)  # The fault: a request that no filesystem knows.
    (host := HostsLab.from_options({"state_dir": str(lab.state)})).create()
    with pytest.raises(Refused, match="cannot shut down btrfs"):
        demands.check_shutdown(host, "test", planned["demands"])
    assert str(lab.state) not in Path("/proc/mounts").read_text()
