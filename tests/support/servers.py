"""Real servers that stand for somebody's production: not the lab's, and started as an administrator would."""

import getpass
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pgdyno_agent.host.lab import Lab as HostLab


def conda_bindir(version):
    """The versions that Debian does not have."""
    folder = Path(f"/var/tmp/pgdyno-tests-postgresql-{version}")  # Kept, for the next run.
    if not (folder / "bin" / "postgres").exists():
        if not shutil.which("micromamba"):
            pytest.skip("micromamba is not installed")
        options = ["--quiet", "--yes", "--override-channels", "--channel=conda-forge", f"--prefix={folder}"]
        subprocess.run(["micromamba", "create", *options, f"postgresql={version}"], check=True)
    return folder / "bin"


class Server:
    def __init__(self, lab, bindir, name="db", settings="", primary=None):
        self.lab, self.bindir, self.name, self.account = lab, bindir, name, HostLab.from_options({})
        self.folder = lab.folder / name
        self.folder.mkdir()
        self.account.hand_over(self.folder)
        self.data = self.config = self.folder / "data"
        self.user = self.account.user if os.geteuid() == 0 else getpass.getuser()
        self.dsn = f"host={self.folder} dbname=postgres user={self.user}"
        if primary:
            self.run("pg_basebackup", "--no-sync", "--checkpoint=fast", "-R", "-d", primary.dsn, "-D", self.data)
        else:
            self.create()
        self.append(f"listen_addresses = ''\nunix_socket_directories = '{self.folder}'\n{settings}")
        self.control("start")

    def create(self):
        self.run("initdb", "--no-sync", "--auth=trust", "--locale=C", "-D", self.data)

    def run(self, program, *arguments, **options):
        options = {"cwd": self.folder, "env": {"PATH": "/usr/bin:/bin"}, **self.account.credentials(), **options}
        return subprocess.check_output([self.bindir / program, *map(str, arguments)], text=True, **options).strip()

    def control(self, action, *options):
        """With a relative -D, and a variable that only the server has."""
        self.run(
            "pg_ctl", action, "-D", "data", "-l", "log", *options, env={"PATH": "/usr/bin:/bin", "BUCKET": "it's mine"}
        )

    def append(self, text):
        with (self.config / "postgresql.conf").open("a") as file:
            print(text, file=file)

    def sql(self, script):
        return self.run("psql", "-XAtq", "-v", "ON_ERROR_STOP=1", self.dsn, input=script)

    def values(self, *names):
        return dict(zip(names, self.sql("".join(f"SHOW {name};" for name in names)).split("\n"), strict=True))

    @property
    def started(self):
        return self.sql("SELECT pg_postmaster_start_time()")

    def files(self):
        return {file.name: file.read_text() for file in self.config.glob("*.conf")}

    @property
    def variables(self):
        return {
            "user": self.user,
            "psql": str(self.bindir / "psql"),
            "connection": self.dsn,
            "sysctl_file": str(self.lab.folder / "sysctl.conf"),
            "state_dir": str(self.lab.folder / "ways-back"),
            "timeout": 60,
        }

    def close(self):
        if (self.data / "postmaster.pid").exists():
            self.control("stop", "--mode=immediate")


def inventory_of(*servers):
    local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    hosts = {
        each.name: local | {f"pgdyno_apply_{key}": value for key, value in each.variables.items()} for each in servers
    }
    return servers[0].lab.write("production.yml", {"all": {"hosts": hosts}})


def advised(lab, name, before, after, tps=(100, 150)):
    """Stores results in which the settings `after` beat those `before`."""
    header = ",".join(["repeat", *(f"settings.{key}" for key in before), "tps"])
    rows = [
        ",".join(map(str, [repeat, *settings.values(), level + repeat * (1 + number) / 10]))
        for repeat in range(1, 6)
        for number, (settings, level) in enumerate(zip((before, before | after), tps, strict=True))
    ]
    lab.run("import", lab.write(f"{name}.csv", "\n".join([header, *rows, ""])), "--name", name)
