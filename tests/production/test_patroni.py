"""The Patroni export, given to a real Patroni on a real etcd."""

import shutil
import socket
import subprocess

import pytest

from lab import eventually
from servers import Server, advised, inventory_of

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("patroni"), reason="Patroni is not installed")]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class UnderPatroni(Server):
    def create(self):
        etcd, peer, api, port = (f"127.0.0.1:{free_port()}" for _ in range(4))
        self.dsn += f" port={port.partition(':')[2]}"
        postgresql = {
            "listen": port,
            "connect_address": port,
            "data_dir": str(self.data),
            "bin_dir": str(self.bindir),
            "pgpass": str(self.folder / "pgpass"),
            "use_unix_socket": True,
            "parameters": {"unix_socket_directories": str(self.folder)},
            "authentication": {"superuser": {"username": self.user}, "replication": {"username": "replicator"}},
        }
        own = {
            "scope": "shop",
            "name": "one",
            "etcd3": {"host": etcd},
            "restapi": {"listen": api, "connect_address": api},
        }
        self.file = self.lab.write(
            "patroni.yml", {**own, "bootstrap": {"dcs": {"loop_wait": 1}}, "postgresql": postgresql}
        )
        urls = [f"--{key}-urls=http://{etcd}" for key in ("listen-client", "advertise-client")]
        urls += [f"--{key}-urls=http://{peer}" for key in ("listen-peer", "initial-advertise-peer")]
        options = {"cwd": self.folder, "env": {"PATH": "/usr/bin:/bin"}, **self.account.credentials()}
        commands = (["etcd", *urls, f"--initial-cluster=default=http://{peer}"], ["patroni", self.file])
        self.daemons = [subprocess.Popen(command, **options) for command in commands]

    def append(self, text):
        pass

    def control(self, action):
        eventually(lambda: "running" in self.patronictl("list"))

    def patronictl(self, *arguments):
        return subprocess.run(["patronictl", "-c", self.file, *arguments], capture_output=True, text=True).stdout

    def close(self):
        for daemon in reversed(self.daemons):
            daemon.terminate()
            daemon.wait()


def test_patroni_runs_with_all_that_the_export_sets_and_apply_leaves_its_server_alone(lab, servers):
    server, wanted = servers(kind=UnderPatroni), {"work_mem": "32MB", "shared_buffers": "64MB", "max_connections": "25"}
    before = {"work_mem": "4MB", "shared_buffers": "128MB", "max_connections": 100, "max_wal_senders": 10}
    advised(lab, "less", before, wanted | {"max_wal_senders": 2})
    export = lab.run("export", "less", "--format", "patroni").stdout
    assert "Left out: max_wal_senders (2), since Patroni would silently replace a value under 3" in export
    server.patronictl("edit-config", "--force", "--apply", lab.write("export.yml", export))
    eventually(lambda: "Pending restart" in server.patronictl("list"))
    server.patronictl("restart", "--force", "shop")
    assert server.values(*before) == wanted | {"max_wal_senders": "10"}
    assert "Patroni manages this server" in lab.run("apply", "less", "-i", inventory_of(server), status=1).stderr
