"""A streaming standby, on the trial's own host or on another, and the crash test that fails over to it."""

from __future__ import annotations

import contextlib
import threading
import time

from ...cluster.database import Login, Session
from ...engines import engine
from ...formats.bundle import StandbyFacts
from ...formats.errors import LabError, ServerGone
from ...formats.spec import TrialSpec, fails_over
from ...host.job import CHORE_DEADLINE_S, Job
from ...system import processes
from .. import reset
from ..steps import crash
from ..trial import Part
from ..trial_folder import TrialFolder
from .follower import NAME, Follower
from .listener import meet

# Without it, the primary would recycle the WAL that a slow standby still needs.
KEEP_WAL = f"SELECT to_json(slot_name) FROM pg_create_physical_replication_slot('{NAME}', true)"
STATE = f"""
SELECT coalesce((SELECT jsonb_build_object('state', state, 'sync', sync_state, 'ms', 1000 * extract(epoch FROM
    write_lag),
                                           'has_all', replay_lsn >= pg_current_wal_flush_lsn())
                 FROM pg_stat_replication WHERE application_name = '{NAME}'), '{{}}')"""
COMMIT = "SELECT to_json(pg_logical_emit_message(true, 'pgdyno', ''))"
READINGS, PATIENCE_S = 10, 60


class Standby(Part):
    key = "standby"
    is_slow = True
    follower: Follower | None = None

    @staticmethod
    def is_in(spec: TrialSpec) -> bool:
        return "standby" in spec and "standby_host" not in spec

    @staticmethod
    def against(spec: TrialSpec) -> str | None:
        settings = spec["settings"]
        if settings.get("wal_level", "").lower() == "minimal" or "0" in map(
            settings.get, ("max_wal_senders", "max_replication_slots")
        ):
            return "it takes a wal_level above minimal, a WAL sender and a replication slot"
        if "synchronous_standby_names" in settings:
            return "the lab sets synchronous_standby_names itself, by standby.synchronous"
        if spec["storage"]["tablespaces"]:
            return "a standby has one volume, so it cannot follow storage.tablespaces"
        if "turns" in spec and spec["standby"]["delay_ms"]:
            return "a standby.delay runs on while a server rests"
        return None

    def start(self) -> None:
        trial = self.trial
        trial.session.ask(KEEP_WAL)
        settings = self._attach()
        self._await("state", "streaming")
        if self.spec["standby"]["synchronous"]:
            trial.session.ask(
                f"ALTER SYSTEM SET synchronous_standby_names = '{NAME}'; SELECT to_json(pg_reload_conf())"
            )
            self._await("sync", "sync")
        trips = []
        for _ in range(READINGS):
            trial.session.ask(COMMIT)
            time.sleep(0.01 + 0.002 * self.spec["standby"]["delay_ms"])
            trips.append(trial.session.ask(STATE).get("ms"))
        self._await("has_all", True)
        found = StandbyFacts(
            synchronous=trial.session.ask(STATE)["sync"] == "sync",
            delay_ms=self.spec["standby"]["delay_ms"],
            round_trip_ms=min(filter(None, trips), default=0),
            is_remote="standby_host" in self.spec,
            settings=settings,
        )
        self.folder.keep("standby", found)
        if self.spec["workload"]["cache"] == "cold":
            reset.evict([volume.folder for volume in trial.volumes])

    def _attach(self) -> dict[str, str]:
        trial, size = self.trial, self.trial.dataset.size + reset.wal_bytes_to_make(self.spec, self.trial.dataset)
        self.follower = Follower(trial.server, self.spec, self.folder.path / NAME, size, self.folder.bundle)
        try:
            settings = self.follower.start()
        except LabError as error:
            raise LabError(f"on the standby: {error}") from error
        trial.resting.append(self.follower.server.pid)
        return settings

    def _await(self, key: str, value: object) -> None:
        """One that is told to replay late is not waited for."""
        if key == "has_all" and "recovery_min_apply_delay" in {
            **self.spec["settings"],
            **self.spec["standby"]["settings"],
        }:
            return
        if not processes.wait_until(lambda: self.trial.session.ask(STATE).get(key) == value, PATIENCE_S):
            raise LabError("the standby did not catch up with its primary; see standby.log")

    def finish(self) -> None:
        if any(sample.get("replay_lag_s") is None for sample in self.trial.sampler.samples):
            raise self.blame(LabError()) or LabError("the standby lost its connection during the load")

    def blame(self, error: LabError | OSError) -> LabError | None:
        server = self.follower and self.follower.server
        if server and server.log.exists() and not (server.is_running() or server.is_halted):
            return LabError(f"the standby died: {server.complaint()}")
        return None

    def stop(self) -> None:
        if self.follower:
            self.follower.server.halt()


class RemoteStandby(Standby):
    @staticmethod
    def is_in(spec: TrialSpec) -> bool:
        return "standby" in spec and "standby_host" in spec

    @staticmethod
    def against(spec: TrialSpec) -> str | None:
        if "turns" in spec:
            return "a host with a pgdyno_standby cannot take turns, since its standby is not on the host"
        if fails_over(spec):
            return "only a standby on the trial's own host can be promoted; write standby.promote: false"
        return Standby.against(spec)

    def _attach(self) -> dict[str, str]:
        server = self.trial.server
        self.folder.set_phase("listening", address=server.address, port=server.port, size=self.trial.dataset.size)
        processes.wait_until(self.folder.driver_finished.exists, float("inf"), 0.05)
        if (other := self.folder.wait_for_partner()).get("phase") != "streaming":
            raise LabError(f"on the standby's host: {other.get('error') or 'it did not start'}")
        return dict(other["settings"])


def follow(job: Job, folder: TrialFolder, password: str) -> None:
    """The side of a standby's own host. It ends when its primary has."""
    spec = folder.spec
    primary = meet(job, folder, engine.load(job.lab, spec["experiment"]["uid"], spec["engine"]), password)
    job.set_deadline(CHORE_DEADLINE_S + spec["deadline_s"], "the standby")
    follower = Follower(
        primary.logged_in(Login()), spec, folder.volumes, folder.wait_for_partner()["size"], folder.bundle
    )
    folder.set_phase("streaming", settings=follower.start())
    with Session(follower.server) as session:
        while session.ask("SELECT count(*) FROM pg_stat_wal_receiver"):
            time.sleep(0.5)


class Failover(Part):
    key = crash.CrashTest.key
    against = staticmethod(crash.CrashTest.against)

    @staticmethod
    def is_in(spec: TrialSpec) -> bool:
        return fails_over(spec)

    def finish(self) -> None:
        trial = self.trial
        (follower,) = (part.follower for part in trial.parts if isinstance(part, Standby) and part.follower)
        self.job.set_deadline(CHORE_DEADLINE_S, "the crash test")
        clients = trial.tool.launch_unmeasured(CHORE_DEADLINE_S, self.folder.bundle / "crash-load.log")

        def fail() -> None:
            follower.cut_off()
            trial.server.strike()

        # The witness commits to the very end. In a pause after its last commit, the standby would catch up.
        with Session(trial.server) as session, contextlib.suppress(ServerGone):
            witness = crash.Witness(session)
            witness.commit()
            threading.Timer(crash.LEAST_LOAD_S, fail).start()
            while True:
                witness.commit()
        if not trial.server.is_halted:
            raise ServerGone("the server stopped answering before the crash test could stop it")
        trial.server.halt()
        for client in clients:
            self.job.end(client)

        def promote() -> None:
            with Session(follower.server) as session:
                session.ask("SELECT to_json(pg_promote(false))")
                processes.wait_until(lambda: not session.ask("SELECT to_json(pg_is_in_recovery())"), float("inf"))

        outcome = crash.unsurveyed("failover", witness.acknowledged, True)
        self.folder.keep("crash", crash.survey(follower.server, promote, outcome, *crash.what_to_check(trial)))
