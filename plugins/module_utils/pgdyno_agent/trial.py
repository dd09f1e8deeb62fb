"""One trial, from the reset to the bundle."""

from __future__ import annotations

from pathlib import Path

from . import crash, dataset, demands, engine, facts, pgbench, processes, reset, settings, sysctl
from .errors import LabError, ServerGone
from .files import Json, last_lines, read_json
from .job import Job
from .measure import measure
from .sampler import Sampler
from .server import Server, Session
from .trial_folder import TrialFolder
from .volumes import Volume, create_volumes, open_volumes

CHORE_DEADLINE_S = 4 * 3600


class Trial:
    def __init__(self, job: Job, folder: TrialFolder) -> None:
        self.job = job
        self.folder = folder
        self.spec = folder.spec
        self.workload = self.spec["workload"]
        folder.keep("host", facts.describe_host(job.lab))
        experiment = self.spec["experiment"]["uid"]
        self.engine = engine.load(job.lab, experiment, self.spec["engine"])
        self.client = engine.load(job.lab, experiment, self.spec["client_engine"])
        self.dataset = dataset.load(job.lab, experiment, self.spec["dataset"])
        folder.keep("engine", self.engine.facts)

    def run(self) -> None:
        demands.check_rights(self.job.lab, self.spec)
        self.job.set_deadline(CHORE_DEADLINE_S, "the reset")
        work = self.job.scratch_folder(self.folder.work)
        volumes, server = self._prepare()
        load = pgbench.Pgbench(self.client, server, self.workload, self.spec["seed"], work)
        self._measure(server, load, volumes)
        if self.spec["crash"]:
            self._crash(server, load, volumes)
        server.halt()
        self._reduce()

    def finish_after_power_cut(self, witnessed: Json) -> None:
        self.job.set_deadline(CHORE_DEADLINE_S, "recovery")
        volumes = open_volumes(self.job, self.spec["storage"], self.folder.volumes, self.folder.log)
        for volume in volumes:
            volume.reopen()
            volume.throttle()
        self._set_sysctls()
        self._recover(volumes, {"kind": "power_cut", **witnessed})
        self._reduce()

    def _prepare(self) -> tuple[list[Volume], Server]:
        log = self.folder.log
        wal_bytes = reset.wal_bytes_to_make(self.spec, self.dataset)
        needed = reset.space_needed(self.spec["storage"], self.dataset, wal_bytes)
        volumes = create_volumes(self.job, self.spec["storage"], self.folder.volumes, needed, log)
        folders = {volume.role: volume.folder for volume in volumes}
        data = reset.copy_cluster(self.job, self.dataset, folders, wal_bytes, log)
        server = Server(self.job, self.engine, data, self.folder.bundle / "server.log")
        server.configure(self.spec["settings"])
        reset.settle(self.job, folders, self.workload["cache"], log)
        for volume in volumes:
            volume.throttle()
        self._set_sysctls()
        return volumes, server

    def _set_sysctls(self) -> None:
        for name, value in self.spec["kernel"].items():
            self.job.undo.record("sysctl", f"sysctl {name}", **sysctl.way_back(name))
            sysctl.write(name, value)
        self.folder.keep("host", facts.describe_host(self.job.lab))

    def _measure(self, server: Server, load: pgbench.Pgbench, volumes: list[Volume]) -> None:
        described = {volume.role: volume.describe() for volume in volumes}
        self.folder.keep("storage", described)
        self.folder.announce_ready()
        server.start()
        with Session(server) as session:
            actual = settings.read_back(session)
            self.folder.keep("settings", actual)
            settings.verify(self.spec["settings"], actual)
            if self.workload["prepare"]:
                server.execute(self.workload["prepare"], self.folder.log, scale=self.workload["scale"])
            self.folder.wait_for_quiet()
            self.job.set_deadline(self.spec["deadline_s"], "the load")
            devices = {role: volume["device"] for role, volume in described.items() if volume["device"]}
            sampler = Sampler(session, self.engine.major, devices)
            try:
                window = measure(self.job, load, self.workload, sampler, self.folder.bundle / "load.log")
            except ServerGone as error:
                processes.wait_until(lambda: not server.is_running(), 2)
                raise LabError(f"the server died: {server.complaint()}") from error
            finally:
                self.folder.keep("samples", sampler.samples)
        self.folder.keep("window", window)
        self._judge(window)

    def _judge(self, window: Json) -> None:
        """A load that lost some clients still has a result, with a warning. One that was cut short has none."""
        lasted_s = window["end"] - window["start"]
        cut_short = self.workload["transactions"] or lasted_s < 0.9 * self.workload["duration_s"]
        if window["exit_status"] != 0 and cut_short:
            raise LabError(f"pgbench aborted: {_complaints(self.folder.bundle / 'load.log')}")

    def _crash(self, server: Server, load: pgbench.Pgbench, volumes: list[Volume]) -> None:
        wait_s = self.spec["crash"]["wait_s"]
        self.job.set_deadline(wait_s + CHORE_DEADLINE_S, "the crash test")
        client = self.job.spawn(load.command(wait_s + CHORE_DEADLINE_S), self.folder.bundle / "crash-load.log")
        if self.job.lab.can_cut_power:
            self.folder.flush()
            crash.await_power_cut(server, wait_s, lambda pipe: self.folder.set_phase("power_cut", pipe=str(pipe)))
        witnessed = crash.shut_down_filesystems(server, volumes, wait_s)
        self.job.end(client)
        server.halt()
        for volume in volumes:
            volume.remount()
        self._recover(volumes, witnessed)

    def _recover(self, volumes: list[Volume], witnessed: Json) -> None:
        data = reset.cluster_in({volume.role: volume.folder for volume in volumes})
        server = Server(self.job, self.engine, data, self.folder.bundle / "recovery.log")
        self.folder.keep("crash", crash.recover(server, witnessed, pgbench.keeps_balances(self.workload)))

    def _reduce(self) -> None:
        self.job.set_deadline(CHORE_DEADLINE_S, "reading the transaction log")
        start = read_json(self.folder.bundle / "window.json")["count_from"]
        keep_in = self.folder.bundle if self.workload["keep_log"] else None
        self.folder.keep("transactions", pgbench.reduce_logs(self.folder.work, start, keep_in))


def _complaints(log: Path) -> str:
    output = log.read_text(errors="replace")
    errors = [line.partition("error: ")[2] for line in output.splitlines() if "error: " in line]
    return errors[0] if errors else last_lines(output, 3)
