"""The example lab that the tests share."""

import subprocess
from pathlib import Path

from pgdyno.guest.machine import Machine

FOLDER = Path("/var/tmp/pgdyno-tests-guest")  # Kept, so that the next run need not build it.


def ask(command):
    machine = Machine(FOLDER)
    options = [*machine.ssh_options(), "-i", FOLDER / "key", "-p", str(machine.port)]
    return subprocess.check_output(["ssh", *options, "root@127.0.0.1", command], text=True)
