"""One trial, from the reset to the bundle."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Iterator
from pathlib import Path

from ..cluster import settings
from ..cluster.database import Database, Session
from ..cluster.sampler import Sampler
from ..cluster.server import Server
from ..collecting.collectors import Collectors
from ..collecting.statements import install_unmeasured, preloading
from ..databases import restoring
from ..engines import engine
from ..formats import conf
from ..formats.errors import Cancelled, Dropped, LabError, ServerGone, ServerKilled
from ..formats.files import Json, read_json
from ..host import facts, neighbours
from ..host.job import CHORE_DEADLINE_S, Job
from ..storage import demands
from ..storage.volumes import Volume, create_volumes, open_volumes
from ..system import barrier, processes, sysctl
from ..tools.load import Load
from ..tools.registry import TOOLS
from . import capacity, crash, dataset, reset
from .driver import Admission
from .measure import run_load
from .trial_folder import TrialFolder

DRIVER_GRACE_S = 120


@contextlib.contextmanager
def blaming_a_dead_server(server: Server) -> Iterator[None]:
    """What a client says when its server has gone does not name the cause."""
    try:
        yield
    except (Cancelled, Dropped):
        raise
    except LabError as error:
        has_died = processes.wait_until(lambda: not server.is_running(), 5 if isinstance(error, ServerGone) else 0.5)
        if server.was_stopped_from_outside():
            raise ServerKilled("the server was stopped from outside the trial") from error
        if has_died:
            raise LabError(f"the server died: {server.complaint()}") from error
        raise


class Trial:
    def __init__(self, job: Job, folder: TrialFolder) -> None:
        self.job = job
        self.folder = folder
        self.spec = folder.spec
        self.workload = self.spec["workload"]
        self.tool = TOOLS[self.workload["tool"]]
        folder.keep("host", facts.describe_host(job.lab))
        experiment = self.spec["experiment"]["uid"]
        self.engine = engine.load(job.lab, experiment, self.spec["engine"])
        self.client = engine.load(job.lab, experiment, self.spec["client_engine"])
        self.dataset = dataset.load(job.lab, experiment, self.spec["dataset"])
        self._own_roles = self.tool.roles(job.lab, self.spec)
        self._roles = self._own_roles or [self.dataset.login.user]
        folder.keep("engine", self.engine.facts)
        if self.dataset.database:
            folder.keep("database", self.dataset.database | {"user": ", ".join(self._roles)})
        self.prepared_s = 0.0  # It counts against the deadline.
        self._counts_statements = "statements" in self.spec.get("collect", [])
        # Progress counts the load's seconds from Ansible's next task, so that task must not start before such work.
        self._has_slow_start = bool(self.workload["prepare"] or self.workload["cache"] == "hot")
        self._spare_segments = reset.place_for_spare_segments(self.spec, self.dataset)

    def run(self, network: Json | None) -> None:
        """With `network`, the load comes from a driver host."""
        admission = Admission(network, self.folder, self.dataset.login, self._roles) if network else None
        volumes, server = self.prepare(admission)
        self._measure(server, volumes, admission)
        if self.spec["crash"]:
            self._crash(server, volumes, math.ceil(self.spec["crash"]["wait_s"]))
        server.halt()
        self._reduce(server)
        self.hand_on_segments(server)

    def hand_on_segments(self, server: Server) -> None:
        if self._spare_segments:
            reset.set_segments_aside(server.data, self._spare_segments)

    def finish_after_power_cut(self, witnessed: Json) -> None:
        self.job.set_deadline(CHORE_DEADLINE_S, "recovery")
        volumes = open_volumes(self.job, self.spec["storage"], self.folder.volumes, self.folder.log)
        for volume in volumes:
            volume.reopen()
            volume.throttle()
        self._set_sysctls()
        self._reduce(self._recover(volumes, {"kind": "power_cut", **witnessed}))

    def load(self, server: Server) -> Load:
        database = Database(self.job, self.client, server.host, server.port).logged_in(self.dataset.login)
        return self.tool(database, self.spec, self.folder.work, self.folder.bundle)

    def prepare(self, admission: Admission | None) -> tuple[list[Volume], Server]:
        demands.check_rights(self.job.lab, self.spec)
        if self.dataset.fault:
            raise LabError(self.dataset.fault)
        self.job.set_deadline(CHORE_DEADLINE_S, "the reset")
        self.job.scratch_folder(self.folder.work)
        log = self.folder.log
        wal_bytes = reset.wal_bytes_to_make(self.spec, self.dataset)
        needed = reset.space_needed(self.spec["storage"], self.dataset, wal_bytes)
        volumes = create_volumes(self.job, self.spec["storage"], self.folder.volumes, needed, log)
        if not (admission or self._has_slow_start) and reset.is_quick(self.dataset, wal_bytes, self._spare_segments):
            self.folder.announce_ready()  # Ansible's next task can start meanwhile.
        folders = {volume.role: volume.folder for volume in volumes}
        data = reset.copy_cluster(self.job, self.dataset, folders, log)
        reset.make_segments(self.job, self.dataset, data, wal_bytes, self._spare_segments)
        server = self._server(data, "server.log")
        preloaded = preloading(self.engine, self.spec["settings"]) if self._counts_statements else {}
        server.configure({**self.spec["settings"], **preloaded})
        if admission:
            admission.open_port(server)
        reset.settle(self.job, folders, self.workload["cache"], log)
        for volume in volumes:
            volume.throttle()
        self._set_sysctls()
        return volumes, server

    def _server(self, data: Path, log: str) -> Server:
        is_cut_off = bool(self.dataset.database) and not self.spec.get("allow_outbound")
        if is_cut_off:
            barrier.require()
        return Server(self.job, self.engine, data, self.folder.bundle / log, is_cut_off)

    def _set_sysctls(self) -> None:
        for name, value in self.spec["kernel"].items():
            self.job.undo.record("sysctl", f"sysctl {name}", **sysctl.way_back(name))
            sysctl.write(name, value)
        self.folder.keep("host", facts.describe_host(self.job.lab))

    def _measure(self, server: Server, volumes: list[Volume], admission: Admission | None) -> None:
        described = {volume.role: volume.describe() for volume in volumes}
        self.folder.keep("storage", described)
        if admission or not self._has_slow_start:
            self.folder.announce_ready()
        if admission:
            # Not before the driver is free: the server's start sets the clock of its checkpoints.
            self.job.set_deadline(0, "waiting")
            self.folder.wait_for_partner()
            self.job.set_deadline(CHORE_DEADLINE_S, "the start")
        server.start()
        with blaming_a_dead_server(server), Session(server) as session:
            self.get_ready(server, session)
            if not admission:
                self.folder.announce_ready()
            devices = {role: volume["device"] for role, volume in described.items() if volume["device"]}
            collectors = Collectors(server, session, self.spec, self.dataset.login)
            sampler = Sampler(session, self.engine.major, devices, collectors.on_sample)
            try:
                self._apply_load(server, session, sampler, admission)
            finally:
                self.folder.keep("samples", sampler.samples)
            self.keep_collected(collectors)

    def keep_collected(self, collectors: Collectors) -> None:
        if self.spec.get("collect"):
            self.job.set_deadline(CHORE_DEADLINE_S, "reading what was collected")
            self.folder.keep("collected", collectors.close())

    def get_ready(self, server: Server, session: Session) -> None:
        actual = settings.read_back(session)
        self.folder.keep("settings", actual)
        settings.verify(self.spec["settings"], actual)
        checksums = actual["data_checksums"]["value"]
        if self.spec["storage"].get("data_checksums") not in (None, conf.boolean(checksums)):
            raise LabError(f"storage.data_checksums did not take: the server has them {checksums}")
        if self._counts_statements:
            install_unmeasured(server)
        loaded = restoring.as_superuser(server, self.dataset.login.database) if self.dataset.database else server
        if self._own_roles and self.dataset.database:
            restoring.let_in(server, self.dataset.database, self._roles, list(self.spec["settings"]), self.folder.log)
        if self.workload["prepare"]:
            began = time.monotonic()
            self.job.set_deadline(self.spec["deadline_s"], "workload.prepare")
            loaded.execute(self.workload["prepare"], self.folder.log, scale=self.workload.get("scale"))
            self.job.set_deadline(CHORE_DEADLINE_S, "the start")
            self.prepared_s = time.monotonic() - began
        if self.workload["cache"] == "hot":
            loaded.execute(reset.PREWARM, self.folder.log)

    def _apply_load(self, server: Server, session: Session, sampler: Sampler, admission: Admission | None) -> None:
        self.folder.wait_for_quiet()
        before = neighbours.read()
        if admission:
            # The driver keeps the trial's deadline. This one is for a driver that is never heard from.
            self.job.set_deadline(self.spec["deadline_s"] + DRIVER_GRACE_S, "the load", self.prepared_s)
            admission.admit(session)
            admission.sample_while_driven(session, sampler)
        elif "rate_limits" in self.workload:
            rate = capacity.find(self.load(server), sampler, self.folder)
            self.spec = {**self.spec, "workload": {**self.workload, "rate": rate}}  # For a crash test.
        else:
            self.job.set_deadline(self.spec["deadline_s"], "the load", self.prepared_s)
            load = self.load(server)
            self.folder.keep("window", run_load(load, load.get_ready(), sampler.take))
        self.folder.keep("neighbours", neighbours.since(before))
        sampler.take_last()

    def _crash(self, server: Server, volumes: list[Volume], wait_s: int) -> None:
        self.job.set_deadline(wait_s + CHORE_DEADLINE_S, "the crash test")
        clients = self.load(server).launch_unmeasured(wait_s + CHORE_DEADLINE_S, self.folder.bundle / "crash-load.log")
        if self.job.lab.can_cut_power:
            self.folder.flush()
            crash.await_power_cut(server, wait_s, lambda pipe: self.folder.set_phase("power_cut", pipe=str(pipe)))
        witnessed = crash.shut_down_filesystems(server, volumes, wait_s)
        for client in clients:
            self.job.end(client)
        server.halt()
        for volume in volumes:
            volume.remount()
        self._recover(volumes, witnessed)

    def _recover(self, volumes: list[Volume], witnessed: Json) -> Server:
        data = reset.cluster_in({volume.role: volume.folder for volume in volumes})
        server = self._server(data, "recovery.log")
        imbalance = None if self.dataset.database else self.tool.imbalance_query(self.workload)
        self.folder.keep("crash", crash.recover(server, witnessed, imbalance, self.dataset.login.database))
        return server

    def _reduce(self, server: Server) -> None:
        """A driver host has its own window and logs."""
        if (window := self.folder.bundle / "window.json").exists():
            self.job.set_deadline(CHORE_DEADLINE_S, "reading the transaction log")
            self.folder.keep("transactions", self.load(server).reduce(read_json(window)))
