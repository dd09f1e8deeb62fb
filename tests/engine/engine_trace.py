"""Records the system calls with which a single-user backend writes its files."""

import re
from typing import NamedTuple

from engine_account import run
from engine_cluster import Cluster

_CALLS = "/^pwrite,/^sync_file_range,/^fadvise,/^rename,/^unlink,fsync,fdatasync,fallocate,ftruncate,openat"


class Trace(NamedTuple):
    calls: list[str]
    output: str


def trace(cluster: Cluster, script: str, settings: dict | None = None) -> Trace:
    """Runs one statement a line. The calls are freed of what differs between two equal runs."""
    file = cluster.home / "trace"
    strace = ["strace", "-y", "-s0", "-o", file, f"--trace={_CALLS}"]
    options = [f"--{name}={value}" for name, value in ({"exit_on_error": "on"} | (settings or {})).items()]
    postgres = [cluster.build.program("postgres"), "--single", *options, "postgres"]
    output = run([*strace, *postgres], feed=script, env=cluster.env)

    calls = []
    for line in file.read_text().splitlines():
        if line.startswith("openat") and "O_RDONLY" in line:
            continue
        line = re.sub(r"\d+<", "<", line.replace(str(cluster.data), "DATA"))
        line = re.sub(r"(xlogtemp\.|pg_internal\.init\.|pgsql_tmp|PostgreSQL\.)\d+", r"\1N", line)
        calls.append(" ".join(line.split()))
    return Trace(calls, output)
