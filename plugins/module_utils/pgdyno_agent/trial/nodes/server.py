"""The server under test, on its own copy of the data."""

from __future__ import annotations

from ...cluster import settings
from ...cluster.database import Session
from ...collecting.statements import install_unmeasured, preloading
from ...databases import restoring
from ...formats import conf
from ...formats.errors import Dropped, LabError, ServerGone, ServerKilled
from ...host import facts
from ...host.job import CHORE_DEADLINE_S
from ...storage import demands
from ...storage.volumes import create_volumes
from ...system import processes, sysctl
from .. import reset
from ..trial import Part, Trial


def apply_limits(trial: Trial) -> None:
    """Not before the reset is over, which they would only slow down."""
    for volume in trial.volumes:
        volume.throttle()
    for name, value in trial.spec["kernel"].items():
        trial.job.undo.record("sysctl", f"sysctl {name}", **sysctl.for_rollback(name))
        sysctl.write(name, value)
    trial.folder.keep("host", facts.describe_host(trial.job.lab))


class ServerNode(Part):
    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        self._counts_statements = "statements" in self.spec.get("collect", [])
        self._spare_segments = reset.place_for_spare_segments(self.spec, trial.dataset)
        self._spare_clusters = reset.place_for_spare_clusters(self.spec, trial.dataset)
        self._has_started = False
        self.folder.keep("host", facts.describe_host(self.job.lab))
        self.folder.keep("engine", trial.engine.facts)
        if trial.dataset.schema:
            self.folder.keep("schema", trial.dataset.schema)
        if trial.dataset.database:
            self.folder.keep("database", trial.dataset.database | {"user": ", ".join(trial.roles)})

    def set_up(self) -> None:
        trial, job, spec, log, dataset = self.trial, self.job, self.spec, self.folder.log, self.trial.dataset
        demands.check_rights(job.lab, spec)
        if dataset.fault:
            raise LabError(dataset.fault)
        job.set_deadline(CHORE_DEADLINE_S, "the reset")
        job.scratch_folder(self.folder.work)
        wal_bytes = reset.wal_bytes_to_make(spec, dataset)
        needed = reset.space_needed(spec["storage"], dataset, wal_bytes)
        if has_spare := bool(self._spare_clusters and any(self._spare_clusters.glob("*"))):
            needed["data"] -= dataset.size
        trial.volumes = create_volumes(job, spec["storage"], self.folder.volumes, needed, log)
        if reset.is_quick(dataset, wal_bytes, self._spare_segments) and not any(part.is_slow for part in trial.parts):
            self.folder.announce_ready()  # Ansible's next task can start meanwhile.
        folders = {volume.role: volume.folder for volume in trial.volumes}
        data = reset.copy_cluster(job, dataset, folders, log, self._spare_clusters)
        reset.make_segments(job, dataset, data, wal_bytes, self._spare_segments)
        trial.server = trial.entrance = trial.server_on(data, "server.log")
        preloaded = preloading(trial.engine, spec["settings"]) if self._counts_statements else {}
        trial.server.configure({**spec["settings"], **preloaded})
        reset.settle(trial.server, folders, spec, not has_spare, log)
        apply_limits(trial)

    def start(self) -> None:
        trial, server = self.trial, self.trial.server
        server.start()
        self._has_started, trial.session = True, Session(server)
        trial.resting.append(server.pid)
        actual = trial.settings = settings.read_back(trial.session)
        self.folder.keep("settings", actual)
        settings.verify(self.spec["settings"], actual)
        checksums = actual["data_checksums"]["value"]
        if self.spec["storage"].get("data_checksums") not in (None, conf.boolean(checksums)):
            raise LabError(f"storage.data_checksums did not take: the server has them {checksums}")
        if self._counts_statements:
            install_unmeasured(server)
        if trial.own_roles and trial.dataset.database:
            restoring.let_in(server, trial.dataset.database, trial.roles, list(self.spec["settings"]), self.folder.log)

    def blame(self, error: LabError | OSError) -> LabError | None:
        """What a client says when its server has gone does not name the cause."""
        if not self._has_started or self.trial.server.is_halted or isinstance(error, (Dropped, OSError)):
            return None
        server = self.trial.server
        has_died = processes.wait_until(lambda: not server.is_running(), 5 if isinstance(error, ServerGone) else 0.5)
        if server.was_stopped_from_outside():
            return ServerKilled("the server was stopped from outside the trial")
        return LabError(f"the server died: {server.complaint()}") if has_died else None

    def stop(self) -> None:
        if self._has_started:
            self._has_started = False
            self.trial.server.halt()
            if self._spare_segments and not self.trial.error:
                reset.set_segments_aside(self.trial.server.data, self._spare_segments)
            if self._spare_clusters and not self.trial.error:
                reset.set_cluster_aside(self.trial.server.data, self.trial.dataset, self._spare_clusters)
