"""Whatever a trial starts ends, also with nothing of pgdyno's left to end it."""

import contextlib
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab import eventually
from pgdyno_agent.host import cleanup
from pgdyno_agent.host.lab import MARKER
from pgdyno_agent.host.lab import Lab as HostLab

SMALL = {"max_wal_size": "32MB", "min_wal_size": "32MB"}
# Its child leaves it, as a daemon does, and is stopped.
JOB = """
import os, signal, sys
from pathlib import Path
from pgdyno_agent.host import job, lab, watchdog
watchdog.GRACE_S = 0
with job.exclusive(lab.Lab.from_options({"state_dir": sys.argv[1]}), "test") as running:
    running.spawn(["setsid", "--fork", "sh", "-c", "kill -STOP $$; sleep 600; :", sys.argv[1], "daemon"]).wait()
    running.set_deadline(3, "the test")
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.pause()
"""


def is_stopped(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "T"


def test_when_all_of_pgdyno_is_killed_in_a_paired_trial_no_server_or_load_is_left(lab, system_engine):
    workload = {"scale": 1, "script": "select-only", "duration": "60s"}
    vary = {"settings.work_mem": ["4MB", "8MB"]}
    with lab.start(
        "run", lab.matrix(engine="system", paired=True, workload=workload, vary=vary, settings=SMALL)
    ) as run:
        eventually(lambda: len(lab.load_is_running()) == 2 and any(map(is_stopped, lab.processes("postgres:"))), 600)
        for pid in {run.pid, *lab.processes("python")}:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    eventually(lambda: not lab.processes(), 30)
    lab.run("cancel", "test")
    assert lab.leftovers() == []


def test_a_job_that_hangs_past_its_deadline_loses_its_processes(lab):
    HostLab.from_options({"state_dir": lab.state}).create()
    with subprocess.Popen([sys.executable, "-c", JOB, lab.state]) as job:
        try:
            eventually(lambda: any(map(is_stopped, lab.processes("daemon"))))
            eventually(lambda: not lab.processes("daemon").keys() - {job.pid}, 30)
        finally:
            job.terminate()


def test_prepare_is_held_to_the_trials_deadline(lab, system_engine):
    workload = {"scale": 1, "duration": "1s", "prepare": "SELECT pg_sleep(600)"}
    shown = lab.json("run", lab.matrix(engine="system", workload=workload, deadline="2s", settings=SMALL), status=1)
    assert (shown["trials"][0]["error"], lab.leftovers()) == ("workload.prepare passed its deadline of 2 s", [])


def test_two_cleanings_at_once_both_succeed(lab):
    host = HostLab.from_options({"state_dir": str(lab.state)})
    for number in range(2000):
        (host.experiment("test") / str(number) / "work").mkdir(parents=True)
    (host.state / MARKER).touch()
    with ThreadPoolExecutor() as pool:
        done = list(pool.map(lambda _: cleanup.clean(host, ["test"], False, False), range(2)))
    assert sorted(len(each["undone"]) for each in done) == [0, 1]
