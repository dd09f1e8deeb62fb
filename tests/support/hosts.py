"""Lab hosts made of namespaces, each with a real sshd, its own /etc and its own state folder.

Their network hangs off a namespace of its own, so nothing about this machine's network changes.
"""

import glob
import os
import shutil
import signal
import subprocess
from pathlib import Path

import yaml

from lab import BIN, eventually
from pgdyno.engine import patch_series
from pgdyno.engine.patch_series import release_tarball

SUDO_PASSWORD = "correct horse"
BOOT = """
set -e
hostname {name}
mount -t tmpfs tmpfs /run && mkdir /run/sshd
mount -t tmpfs tmpfs /dev/shm
mount -t overlay overlay -o lowerdir=/etc,upperdir={folder}/etc,workdir={folder}/work /etc
echo '127.0.0.1 localhost {name}' > /etc/hosts
id engineer 2>/dev/null || useradd --create-home --home-dir {folder}/home --no-log-init engineer
echo 'engineer:{password}' | chpasswd
echo 'engineer ALL=(ALL) ALL' > /etc/sudoers.d/engineer
{extra}
exec /usr/sbin/sshd -D -e -f /dev/null -h {key} -oAuthorizedKeysFile={key}.pub -oStrictModes=no -oPidFile=none
"""


def missing_tools():
    return [tool for tool in ("/usr/sbin/sshd", "ssh", "sudo", "ip") if not shutil.which(tool)]


class Network:
    def __init__(self, lab):
        self.lab = lab
        self.hosts = {}
        self.key = lab.folder / "key"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key], check=True)
        self.hub = subprocess.Popen(["unshare", "--net", "sleep", "infinity"])
        eventually(lambda: os.readlink(f"/proc/{self.hub.pid}/ns/net") != os.readlink("/proc/self/ns/net"))
        self.ip(self.hub.pid, "link add hub type bridge", "addr add 192.0.2.1/24 dev hub", "link set hub up")
        lab.write("ssh", f'#!/bin/sh\nexec nsenter --target {self.hub.pid} --net ssh "$@"\n').chmod(0o755)
        # The lab's own ansible.cfg, as users have one, holds the way into the vault.
        lab.write("vault-password", "open sesame")
        lab.write("ansible.cfg", "[defaults]\nvault_password_file = vault-password\ninternal_poll_interval = 0.02\n")
        (lab.folder / "group_vars").mkdir()
        secrets = lab.write("group_vars/all.yml", {"ansible_become_password": SUDO_PASSWORD})
        subprocess.run(
            [BIN / "ansible-vault", "encrypt", secrets],
            cwd=lab.folder,
            input=b"",
            capture_output=True,
            check=True,
            env={**os.environ, "LC_ALL": "C.UTF-8"},
        )
        lab.env["PGDYNO_SOURCE"] = str(release_tarball())

    @staticmethod
    def ip(pid, *commands):
        subprocess.run(
            ["nsenter", "--target", str(pid), "--net", "ip", "-batch", "-"],
            input="\n".join(commands),
            text=True,
            check=True,
        )

    def add(self, name, has_engines=True, clock_offset_s=0, **variables):
        folder = self.lab.folder / name
        for part in ("etc", "work"):
            (folder / part).mkdir(parents=True)
        extra = ""
        if clock_offset_s:
            (library,) = glob.glob("/usr/lib/*/faketime/libfaketime.so.1")
            extra = f"echo {clock_offset_s:+} > /etc/faketimerc; echo {library} > /etc/ld.so.preload"
        cache = patch_series.local_lab().cache if has_engines else folder / "cache"
        self.hosts[name] = {
            "script": BOOT.format(name=name, folder=folder, key=self.key, password=SUDO_PASSWORD, extra=extra),
            "variables": {
                "ansible_host": f"192.0.2.{len(self.hosts) + 10}",
                "pgdyno_state_dir": str(folder / "state"),
                "pgdyno_cache_dir": str(cache),
                **variables,
            },
        }
        self.boot(name)

    def boot(self, name):
        host = self.hosts[name]
        namespaces = ["--net", "--mount", "--uts", "--ipc", "--pid", "--fork", "--mount-proc", "--kill-child"]
        log = self.lab.folder / name / "sshd.log"
        with log.open("w") as output:
            host["process"] = subprocess.Popen(
                ["unshare", *namespaces, "sh", "-c", host["script"]], stdout=subprocess.DEVNULL, stderr=output
            )
        eventually(lambda: "listening" in log.read_text() or host["process"].poll() is not None)
        assert host["process"].poll() is None, log.read_text()
        pid, address = host["process"].pid, host["variables"]["ansible_host"]
        host["link"] = f"to{pid}"
        self.ip(
            self.hub.pid, f"link add to{pid} type veth peer name eth0 netns {pid}", f"link set to{pid} master hub up"
        )
        self.ip(pid, "link set lo up", f"addr add {address}/24 dev eth0", "link set eth0 up")
        self.ip(self.hub.pid, "neigh flush all")

    def set_link(self, name, state):
        self.ip(self.hub.pid, f"link set {self.hosts[name]['link']} {state}")

    def switch_off(self, name):
        """Ends every process of the host at once."""
        process = self.hosts[name]["process"]
        if process.poll() is None:
            for child in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split():
                os.kill(int(child), signal.SIGKILL)
            process.wait()

    def inventory(self, *names):
        ssh = (
            "-oStrictHostKeyChecking=no -oUserKnownHostsFile=/dev/null -oServerAliveInterval=2 -oServerAliveCountMax=3"
        )
        common = {
            "ansible_user": "engineer",
            "ansible_become": True,
            "ansible_ssh_private_key_file": str(self.key),
            "ansible_ssh_executable": str(self.lab.folder / "ssh"),
            "ansible_ssh_transfer_method": "piped",
            "ansible_ssh_args": f"-oControlMaster=auto -oControlPersist=5s {ssh}",
            "ansible_control_path_dir": str(self.lab.folder / "control"),
            "ansible_python_interpreter": "/usr/bin/python3",
        }
        hosts = {name: self.hosts[name]["variables"] for name in names or self.hosts}
        return self.lab.write("hosts.yml", yaml.safe_dump({"all": {"vars": common, "hosts": hosts}}))

    def loads_on(self, name):
        return [pid for pid in self.lab.load_is_running() if f"/{name}/" in os.path.realpath(f"/proc/{pid}/cwd")]

    def leftovers(self):
        files = [*self.lab.folder.glob("*/state/undo/*"), *self.lab.folder.glob("*/state/experiments/*")]
        return [*files, *(command for command in self.lab.processes().values() if "ssh" not in command)]

    def close(self):
        for name in self.hosts:
            self.switch_off(name)
        self.hub.kill()
        self.hub.wait()
        eventually(lambda: not self.lab.processes("ssh"))
