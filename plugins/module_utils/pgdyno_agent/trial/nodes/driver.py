"""A trial whose load comes from another host.

The two hosts meet in the database itself: the driver's session announces when the load will start, and
ends when the load does. The driver gives all its times in the server's clock.
"""

from __future__ import annotations

import time

from ...cluster.database import Login, Session
from ...engines import engine
from ...formats.spec import TrialSpec
from ...host import facts
from ...host.job import CHORE_DEADLINE_S, Job
from ...system import processes
from ...tools.registry import TOOLS
from ..loads.fixed import every_second, run_tool, sleep_until
from ..trial import Load
from ..trial_folder import TrialFolder
from .listener import meet

NOTICE_S, GRACE_S = 0.3, 120
CLOCK_READINGS = 20
ANNOUNCEMENT = "pgdyno-launch "
FIND_DRIVER = f"""
SELECT coalesce(jsonb_agg(jsonb_build_array(pid, application_name)), '[]') FROM pg_stat_activity
WHERE application_name LIKE '{ANNOUNCEMENT}%'"""


class Driven(Load):
    """The driver runs the tool and keeps the trial's deadline. This host only samples."""

    @staticmethod
    def is_in(spec: TrialSpec) -> bool:
        return "driver" in spec

    def run(self) -> None:
        trial, gave_up = self.trial, self.folder.driver_finished.exists
        self.job.set_deadline(self.spec["deadline_s"] + GRACE_S, "the load", trial.prepared_s)
        self.folder.set_phase(
            "listening", address=trial.server.address, port=trial.server.port, login=trial.dataset.login
        )
        while not (found := trial.session.ask(FIND_DRIVER)):
            if gave_up():
                return
            time.sleep(NOTICE_S / 5)
        backend, launched = processes.identify(found[0][0]), float(found[0][1].removeprefix(ANNOUNCEMENT))

        def wait_for_the_end() -> None:
            processes.wait_until(lambda: not processes.is_alive(backend) or gave_up(), float("inf"), 0.02)

        sleep_until(launched)
        trial.sampler.take()
        every_second(trial.sampler.take, launched, wait_for_the_end)


def drive(job: Job, folder: TrialFolder, password: str) -> None:
    """The driver's side."""
    spec = folder.spec
    folder.keep("host", facts.describe_host(job.lab))
    client = engine.load(job.lab, spec["experiment"]["uid"], spec["client_engine"])
    work = job.scratch_folder(folder.work)
    database = meet(job, folder, client, password)
    tool = TOOLS[spec["workload"]["tool"]](database, spec, work, folder.bundle)
    database = database.logged_in(Login())
    tool.prepare()
    job.set_deadline(spec["deadline_s"], "the load")
    with Session(database) as session:
        offset = _clock_offset(session)
        launch_at = tool.get_ready(NOTICE_S)
        session.ask(f"SELECT to_json(set_config('application_name', '{ANNOUNCEMENT}{launch_at + offset}', false))")
        window = run_tool(tool, launch_at, lambda: session.ask("SELECT 1"))
    job.set_deadline(CHORE_DEADLINE_S, "reading the transaction log")
    folder.keep("transactions", tool.reduce(window))
    for moment in ("launched", "start", "end", "count_from"):
        window[moment] += offset
    folder.keep("window", {**window, "clock_offset_s": offset})


def _clock_offset(session: Session) -> float:
    """What to add to this host's clock to get the server's, by the quickest of several round trips."""
    readings = []
    for _ in range(CLOCK_READINGS):
        sent, server_time, received = (
            time.time(),
            session.ask("SELECT extract(epoch FROM clock_timestamp())"),
            time.time(),
        )
        readings.append((received - sent, server_time - (sent + received) / 2))
    return float(min(readings)[1])
