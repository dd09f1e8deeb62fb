"""Ends all that a job has started once the job's own process dies, or hangs past its deadline.

It is a shell that reads a pipe from the job, so it needs nothing of pgdyno's to be alive. Every process of the job
inherits that pipe. So it finds them all, also the stopped backends of a postmaster that has gone.
"""

from __future__ import annotations

import math
import os
import subprocess

from ..system import commands
from .lab import Lab

GRACE_S = 10  # For the job to act on its deadline itself.
# Each line is the seconds until the next deadline, or 0 for none. A server gets two seconds to free its shared memory.
SCRIPT = """
trap '' HUP INT TERM
left=0
while left=$(timeout -s KILL --foreground "$left" sh -c 'read seconds && echo "$seconds"'); do :; done
exec </dev/null
for signal in CONT CONT CONT CONT KILL KILL; do
    found=$(find /proc/[0-9]*/fd -lname "$PIPE" | cut -d/ -f3 | grep -vx "$JOB") || exit
    kill -s $signal $found
    sleep 0.5
done
"""


class Watchdog:
    def __init__(self, lab: Lab) -> None:
        """It runs as the lab's user, who can always see that user's open files. In a container, root cannot."""
        self.inherited, self._pipe = os.pipe()
        names = {"PIPE": rf"pipe:\[{os.fstat(self._pipe).st_ino}\]", "JOB": str(os.getpid())}
        self._shell = subprocess.Popen(
            ["sh", "-c", SCRIPT],
            stdin=self.inherited,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={**commands.environment(), **names},
            start_new_session=True,
            **(lab.credentials() if lab.exists() else {}),
        )

    def expect_within(self, seconds: float) -> None:
        os.write(self._pipe, b"%d\n" % (seconds and math.ceil(seconds) + GRACE_S))

    def close(self) -> None:
        """Also ends what has left its parent, such as a daemon that COPY PROGRAM started."""
        os.close(self._pipe)
        os.close(self.inherited)
        self._shell.wait()
