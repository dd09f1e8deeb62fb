"""The example lab: real disk controllers, real hdparm and a real power cut, over SSH."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from example_guest import FOLDER, ask
from lab import CHECKOUT, Lab, eventually
from pgdyno.guest.machine import Machine

pytestmark = [pytest.mark.slow, pytest.mark.root]
KERNEL_CACHES = "$(ls /sys/block/[snv][dv]*/queue/write_cache | grep -v 'nvme[0-9]*c')"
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


def test_each_bus_switches_its_cache_reads_it_back_and_restores_it(guest):
    variants = {disk: {"storage.device": disk} for disk in ("scsi", "nvme", "virtio", "multipath")}
    matrix = guest.matrix(
        engine="system", workload=WORKLOAD, settings=SETTINGS, storage={"write_cache": "off"}, variants=variants
    )
    for trial in guest.json("run", matrix, *guest.hosts)["trials"]:
        bus = trial["factors"]["variant"].replace("multipath", "nvme")
        kernel = "write back" if bus == "nvme" else "write through"
        assert trial["storage"]["data"]["write_cache"] == {"bus": bus, "device": "off", "kernel": kernel}
        assert trial["storage"]["data"]["serial"] == f"pgdyno-{trial['factors']['variant']}"
        assert bus != "nvme" or trial["device_use"]["data"]["flushes"] >= trial["metrics"]["transactions"] / 2
    assert ask(f"cat {KERNEL_CACHES}").splitlines() == ["write back"] * 6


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
    assert "faster than the disk rotates" in on["reason"]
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


def test_an_honest_disk_under_lvm_on_md_counts_its_flushes_and_is_not_suspect(guest):
    members = "/dev/disk/by-id/scsi-*pgdyno-scsi /dev/disk/by-id/virtio-pgdyno-virtio"
    inventory = yaml.safe_load(Path(guest.hosts[1]).read_text())
    inventory["all"]["hosts"]["guest"]["pgdyno_scratch_devices"] = {"stack": {"path": "/dev/lab/stack", "wipe": True}}
    try:
        ask(f"mdadm --create /dev/md0 --run --level=1 --raid-devices=2 --assume-clean {members}")
        ask("vgcreate --yes lab /dev/md0 && lvcreate --yes --name stack --size 1G lab")
        options = ["--device", "stack", "--engine", "system", "--seconds", 1]
        (probe,) = guest.json("probe", *options, "-i", guest.write("stack.yml", inventory))["probes"]
    finally:
        ask(f"vgremove --yes lab; mdadm --stop /dev/md0; wipefs --all {members}; sync")
    assert (probe["storage"]["device"][:3], len(probe["storage"]["physical_disks"])) == ("dm-", 2)
    assert probe["flushes"] > probe["one_write_ops_per_s"]["fdatasync"] > 0
    assert probe["verdict"] == "unknown"


def test_version_2_of_cgroups_limits_the_memory_and_tells_of_a_kill(guest):
    assert ask("stat --file-system --format=%T /sys/fs/cgroup").strip() == "cgroup2fs"
    hoard = "SELECT length(repeat('x', pg_size_bytes(current_setting('work_mem'))::int))"
    workload = {"script": [{"sql": hoard}], "scale": 1, "clients": 1, "transactions": 1}
    keys = {"machine": {"memory": "256MB"}, "settings": SETTINGS, "vary": {"settings.work_mem": ["4MB", "400MB"]}}
    trials = guest.json("run", guest.matrix(engine="system", workload=workload, **keys), *guest.hosts, status=1)[
        "trials"
    ]
    modest, greedy = sorted(trials, key=lambda each: each["factors"]["settings.work_mem"] != "4MB")
    assert (modest["state"], modest["machine"]) == ("done", {"memory_bytes": 256 << 20})
    assert "out of memory: the kernel killed" in greedy["error"]
    assert ask("find /sys/fs/cgroup -name 'pgdyno-*'") == ""


def play(guest, *roles):
    playbook = guest.write("own.yml", [{"hosts": "all", "gather_facts": False, "roles": ["pgdyno_host", *roles]}])
    return guest.playbook(playbook, *guest.hosts)


def test_a_kept_cache_state_and_filesystem_outlast_a_power_cut_on_every_bus(guest):
    disks = ("sata", "scsi", "nvme", "virtio", "multipath")
    volumes = [{"device": disk, "path": f"/srv/{disk}", "write_cache": "off"} for disk in disks]
    role = {"role": "pgdyno_storage", "pgdyno_storage_volumes": volumes}
    try:
        play(guest, role)
        guest.run("guest", "cut", "--dir", FOLDER)
        ask("udevadm settle; systemctl is-system-running --wait || true")
        assert "changed=0" in play(guest, role)
    finally:
        ask("umount /srv/*; sed -i /srv/d /etc/fstab; rm -f /etc/udev/rules.d/60-pgdyno-*; sync")
        guest.run("guest", "cut", "--dir", FOLDER)


def test_a_users_playbook_runs_a_trial_with_a_filesystem_and_a_cache_state_of_its_choice(guest):
    engine = {"name": "system", "source": {"kind": "installed", "bindir": None}, "settings": {}}
    keys = {"engine": "system", "scale": 1, "duration": 2, "settings": SETTINGS, "bundles": str(guest.folder / "own")}
    keys |= {"device": "virtio", "filesystem": "xfs", "write_cache": "off"}
    play(
        guest,
        {"role": "pgdyno_engine", "pgdyno_engine_list": [engine]},
        {"role": "pgdyno_pgbench", **{f"pgdyno_pgbench_{key}": value for key, value in keys.items()}},
        {"role": "pgdyno_clean", "pgdyno_clean_experiments": ["standalone"]},
    )
    volume = json.loads(next(guest.folder.glob("own/*/storage.json")).read_text())["data"]
    assert (volume["filesystem"], volume["write_cache"]["device"]) == ("xfs", "off")
    assert set(ask(f"cat {KERNEL_CACHES}").splitlines()) == {"write back"}


def test_a_cluster_under_systemd_is_restarted_by_its_unit_and_rolled_back_and_can_be_upgraded(guest):
    unit, show = "postgresql@15-shop", "runuser -u postgres -- psql -XAtc 'SHOW shared_buffers' 2>/dev/null"
    ask(f"pg_createcluster 15 shop -- --no-sync && systemctl start {unit}")
    try:
        hosts = [*guest.hosts, "--limit", "all[0]", "--restart"]
        broken = guest.write("broken.yml", {"pgdyno_apply_settings": {"huge_pages": "on"}})
        failed = guest.run("apply", broken, *hosts, status=1)
        assert ("shared memory" in failed.stderr, "up, with the old settings" in failed.stdout.splitlines()[-1]) == (
            True,
            True,
        )
        guest.run("apply", guest.write("less.yml", {"pgdyno_apply_settings": {"shared_buffers": "64MB"}}), *hosts)
        assert ask(f"{show}; systemctl is-active {unit}").split() == ["64MB", "active"]
        assert ask(f"systemctl show --value -p MainPID {unit}") == ask(
            "head -1 /var/lib/postgresql/15/shop/postmaster.pid"
        )
        ask("pg_upgradecluster -v 15 --rename upgraded 15 shop")
        assert ask(show).strip() == "128MB"
    finally:
        ask("pg_dropcluster --stop 15 shop; pg_dropcluster --stop 15 upgraded; rm -rf /etc/postgresql/15; sync")


def test_the_controller_is_a_service_of_its_own_user_and_goes_on_after_a_reboot(guest):
    wheels, home = guest.folder / "wheels", "/var/lib/pgdyno-controller/results"
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", wheels, CHECKOUT], check=True)
    for_the_guest = ["--python-version", ask("python3 --version").split()[1], "--only-binary=:all:"]
    subprocess.run([*pip, "download", *for_the_guest, "--dest", wheels, *wheels.iterdir()], check=True)
    Machine(FOLDER).copy_in(wheels, "/srv/wheels")
    ask(r"printf '[install]\nno-index = yes\nfind-links = /srv/wheels\ncompile = no\n' > /etc/pip.conf")
    role = {"role": "pgdyno_controller", "pgdyno_controller_package": "pgdyno", "pgdyno_controller_prefix": "/srv/env"}
    playbook = guest.write("controller.yml", [{"hosts": "all", "roles": [role]}])

    def api(path, body=None):
        script = f"""
import json, pathlib, urllib.request as http
token = pathlib.Path("{home}/token").read_text().strip()
headers = {{"Authorization": "Bearer " + token, "Content-Type": "application/json"}}
request = http.Request("http://127.0.0.1:8432/api/v1{path}", {body and json.dumps(body).encode()!r}, headers)
print(http.urlopen(request).read().decode())"""
        return json.loads(ask(f"python3 -c {shlex.quote(script)} || echo {{}}"))

    try:
        guest.playbook(playbook, *guest.hosts)
        assert "changed=0" in guest.playbook(playbook, *guest.hosts)
        assert ask("ps -o user:20= -p $(systemctl show --value -p MainPID pgdyno)").strip() == "pgdyno-controller"
        matrix = {"name": "night", "engine": "system", "workload": WORKLOAD, "settings": SETTINGS, "repeats": 2}
        ask("sync")
        assert api("/experiments", {"matrix": json.dumps(matrix)})["name"] == "night"
        eventually(lambda: api("/experiments/night")["trial_counts"].get("done"), 1200)
        guest.run("guest", "cut", "--dir", FOLDER)
        eventually(lambda: api("/experiments/night").get("state") == "done", 1200)
        assert api("/experiments/night")["trial_counts"] == {"done": 2}
        log = ask("journalctl --unit pgdyno")
        assert ("8432" in log, ask(f"cat {home}/token").strip() in log) == (True, False)
    finally:
        ask("systemctl disable --now pgdyno; userdel --force --remove pgdyno-controller; rm -rf /srv/*; sync")
