"""The example lab: real disk controllers, real hdparm and a real power cut, over SSH."""

import subprocess
from pathlib import Path

import pytest

from lab import Lab
from pgdyno.guest.machine import Machine

pytestmark = [pytest.mark.slow, pytest.mark.root]
FOLDER = Path("/var/tmp/pgdyno-tests-guest")  # Kept, so that the next run need not build it.
KERNEL_CACHES = "/sys/block/[snv][dv]*/queue/write_cache"
WORKLOAD = {"script": "simple-update", "scale": 1, "duration": "2s"}
SETTINGS = {"max_wal_size": "32MB", "min_wal_size": "32MB"}


@pytest.fixture(scope="module")
def guest():
    lab = Lab()
    try:
        lab.hosts = ["-i", lab.run("guest", "start", "--dir", FOLDER).stdout.strip()]
        yield lab
    finally:
        lab.run("guest", "stop", "--dir", FOLDER)
        lab.close()


def ask(command):
    machine = Machine(FOLDER)
    options = [*machine.ssh_options(), "-i", FOLDER / "key", "-p", str(machine.port)]
    return subprocess.check_output(["ssh", *options, "root@127.0.0.1", command], text=True)


def test_each_bus_switches_its_cache_reads_it_back_and_restores_it(guest):
    variants = {disk: {"storage.device": disk} for disk in ("scsi", "nvme", "virtio")}
    matrix = guest.matrix(
        engine="system", workload=WORKLOAD, settings=SETTINGS, storage={"write_cache": "off"}, variants=variants
    )
    for trial in guest.json("run", matrix, *guest.hosts)["trials"]:
        bus = trial["factors"]["variant"]
        kernel = "write back" if bus == "nvme" else "write through"
        assert trial["storage"]["data"]["write_cache"] == {"bus": bus, "device": "off", "kernel": kernel}
    assert ask(f"cat {KERNEL_CACHES}").splitlines() == ["write back"] * 5


def test_a_cache_that_does_not_take_fails_the_trial(guest):
    # The fault: a tool that reports success and changes nothing, as hdparm does on a SCSI disk.
    ask("""printf '#!/bin/sh\\n[ "$1" = -W0 ] || exec /usr/sbin/hdparm "$@"\\n' > /usr/local/sbin/hdparm""")
    ask("chmod +x /usr/local/sbin/hdparm")
    try:
        matrix = guest.matrix(engine="system", workload=WORKLOAD, storage={"device": "sata", "write_cache": "off"})
        (trial,) = guest.json("run", matrix, *guest.hosts, status=1)["trials"]
    finally:
        ask("rm /usr/local/sbin/hdparm; sync")
    assert "asked for off, the device says on" in trial["error"]


def test_cache_on_without_barriers_is_suspect_and_loses_commits_and_cache_off_loses_none(guest):
    options = ["--device", "sata", "--write-cache", "on,off", "--mount-options", "nobarrier", "--engine", "system"]
    on, off = guest.json("probe", *options, "--seconds", 1, *guest.hosts)["probes"]
    assert (on["verdict"], off["verdict"]) == ("suspect", "unknown")
    assert "faster than the disk can turn" in on["reason"]
    assert off["storage"]["write_cache"] == {"bus": "sata", "device": "off", "kernel": "write through"}

    storage = {"device": "sata", "mount_options": "nobarrier"}
    keys = {"workload": WORKLOAD, "settings": SETTINGS, "storage": storage, "crash_test": True, "crash_wait": "3s"}
    matrix = guest.matrix(engine="system", vary={"storage.write_cache": ["off", "on"]}, **keys)
    trials = {
        trial["factors"]["storage.write_cache"]: trial for trial in guest.json("run", matrix, *guest.hosts)["trials"]
    }
    assert {trial["crash"]["kind"] for trial in trials.values()} == {"power_cut"}
    assert trials["on"]["metrics"]["lost_commits"] > 0
    assert (trials["off"]["metrics"]["lost_commits"], trials["off"]["crash"]["consistent"]) == (0, True)
    assert trials["off"]["crash"]["acknowledged"] > 0
    assert [probe["verdict"] for probe in guest.json("probe", "--list")["probes"]] == ["suspect", "honoured"]
    assert ask("ls /var/lib/pgdyno/undo; grep pgdyno /proc/mounts; cat /sys/block/sd*/queue/write_cache").split(
        "\n"
    ) == ["write back", "write back", ""]
