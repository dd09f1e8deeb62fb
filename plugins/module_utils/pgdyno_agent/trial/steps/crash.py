"""Crashes a trial's storage under load, then finds out what survived.

A witness commits numbered rows beside the load, one after another, so the highest number that it was
told is committed says exactly which rows must be there afterwards.
"""

from __future__ import annotations

import json
import math
import os
import re
import time
from collections.abc import Callable
from pathlib import Path

from ...cluster.database import DATABASE, WITNESS_TABLE, Login, Session
from ...cluster.server import Server
from ...devices import filesystems
from ...formats import server_log
from ...formats.bundle import Crash, CrashKind
from ...formats.errors import Cancelled, DeadlinePassed, LabError
from ...formats.files import Json
from ...formats.log_times import EPOCH
from ...formats.redaction import discreet_text
from ...formats.spec import TrialSpec, fails_over
from ...host.job import CHORE_DEADLINE_S
from ...storage.volumes import Volume, open_volumes
from ...system import commands
from ...tools.registry import TOOLS
from .. import reset
from ..nodes.server import apply_limits
from ..trial import Part, Trial

WITNESS_NAP_S = 0.005
LEAST_LOAD_S = 2
NEARLY = 0.9
POWER_CUT_PATIENCE_S = 300
CYCLE = """
SELECT jsonb_build_object(
    'redo', redo_lsn::text,
    'syncing', EXISTS (SELECT FROM pg_stat_activity
                       WHERE backend_type = 'checkpointer' AND wait_event = 'DataFileSync'),
    'wal_share', (pg_current_wal_insert_lsn() - redo_lsn) / pg_size_bytes(current_setting('max_wal_size')),
    'planned_s', extract(epoch FROM current_setting('checkpoint_timeout')::interval)
                 * current_setting('checkpoint_completion_target')::float)
FROM pg_control_checkpoint()"""
CHECKPOINT = re.compile(r"checkpoint (?:starting|complete.*?total=([\d.]+))")


class CrashTest(Part):
    key = "crash_test"

    @staticmethod
    def is_in(spec: TrialSpec) -> bool:
        return bool(spec["crash"]) and not fails_over(spec)

    @staticmethod
    def against(spec: TrialSpec) -> str | None:
        return "that runs the load a second time, which a replay cannot do" if "inputs" in spec["workload"] else None

    def finish(self) -> None:
        assert self.spec["crash"]
        trial, server, wait_s = self.trial, self.trial.server, math.ceil(self.spec["crash"]["wait_s"])
        self.job.set_deadline(wait_s + CHORE_DEADLINE_S, "the crash test")
        clients = trial.tool.launch_unmeasured(wait_s + CHORE_DEADLINE_S, self.folder.bundle / "crash-load.log")
        if self.job.lab.can_cut_power:
            self.folder.flush()
            await_power_cut(server, wait_s, lambda pipe: self.folder.set_phase("power_cut", pipe=str(pipe)))
        witnessed = shut_down_filesystems(server, trial.volumes, wait_s)
        for client in clients:
            self.job.end(client)
        server.halt()
        for volume in trial.volumes:
            volume.remount()
        self._recover(witnessed)

    def after_power_cut(self, witnessed: Json) -> None:
        self.job.set_deadline(CHORE_DEADLINE_S, "recovery")
        self.trial.volumes = open_volumes(self.job, self.spec["storage"], self.folder.volumes, self.folder.log)
        for volume in self.trial.volumes:
            volume.reopen()
        apply_limits(self.trial)
        self._recover({"kind": "power_cut", **witnessed})

    def _recover(self, witnessed: Json) -> None:
        trial = self.trial
        data = reset.cluster_in({volume.role: volume.folder for volume in trial.volumes})
        trial.server = trial.entrance = trial.server_on(data, "recovery.log")
        self.folder.keep("crash", recover(trial.server, witnessed, *what_to_check(trial)))


def what_to_check(trial: Trial) -> tuple[str | None, str]:
    tool = TOOLS[trial.spec["workload"]["tool"]]
    return None if trial.dataset.database else tool.imbalance_query(
        trial.spec["workload"]
    ), trial.dataset.login.database


class CheckpointCycle:
    """Watches for the worst point: a checkpoint that is about to finish, when the most WAL needs replaying."""

    def __init__(self, server: Server, session: Session) -> None:
        self._session = session
        self._log = server.log
        self._read = 0
        self._started: float | None = None
        self._last_length_s = float("inf")

    def redo_at_worst_point(self) -> str | None:
        """Where recovery would start if now is the worst point."""
        with self._log.open("rb") as log:
            log.seek(self._read)
            text = log.read().rpartition(b"\n")[0]
        self._read += len(text)
        for entry in server_log.entries(filter(EPOCH.match, text.decode(errors="replace").splitlines())):
            if found := CHECKPOINT.match(entry.message):
                self._started = None if found[1] else entry.time
                self._last_length_s = float(found[1] or self._last_length_s)
        if self._started is None:
            return None
        now = self._session.ask(CYCLE)
        due = time.time() - self._started >= NEARLY * min(self._last_length_s, now["planned_s"])
        return str(now["redo"]) if due or now["syncing"] or now["wal_share"] >= NEARLY else None


class Witness:
    def __init__(self, session: Session, tell: Callable[[int], object] = lambda _: None) -> None:
        self.acknowledged = 0
        self._session = session
        self._tell = tell

    def commit(self) -> None:
        time.sleep(WITNESS_NAP_S)
        self.acknowledged = self._session.ask(
            f"INSERT INTO {WITNESS_TABLE} VALUES ({self.acknowledged + 1}) RETURNING n"
        )
        self._tell(self.acknowledged)

    def commit_until_worst_point(self, server: Server, wait_s: float) -> str | None:
        """Returns where recovery should start, or None if the worst point did not come in time."""
        cycle, began = CheckpointCycle(server, self._session), time.monotonic()
        while time.monotonic() - began < max(wait_s, LEAST_LOAD_S):
            self.commit()
            if time.monotonic() - began >= LEAST_LOAD_S and (redo := cycle.redo_at_worst_point()):
                return redo
        return None


def shut_down_filesystems(server: Server, volumes: list[Volume], wait_s: float) -> Json:
    with Session(server) as session:
        witness = Witness(session)
        redo = witness.commit_until_worst_point(server, wait_s)
        # The WAL first, or it could go on saving what the data's filesystem has dropped.
        for volume in sorted(volumes, key=lambda volume: volume.role != "wal"):
            filesystems.shut_down(volume.point)
    return {"kind": "filesystem_shutdown", "acknowledged": witness.acknowledged, "redo": redo}


def await_power_cut(server: Server, wait_s: float, announce: Callable[[Path], None]) -> None:
    """Streams acknowledgements to the controller, which cuts the power when told to. Never returns."""
    folder = server.job.temporary_folder()
    folder.chmod(0o711)
    pipe = folder / "acknowledged"
    os.mkfifo(pipe, 0o600)
    os.chown(pipe, int(os.environ.get("SUDO_UID", os.getuid())), -1)
    announce(pipe)
    server.job.set_deadline(wait_s + POWER_CUT_PATIENCE_S, "waiting for the power cut")
    with pipe.open("w", buffering=1) as stream, Session(server) as session:
        witness = Witness(session, lambda number: print(number, file=stream))
        print(json.dumps({"redo": witness.commit_until_worst_point(server, wait_s)}), file=stream)
        while True:
            witness.commit()


def recover(server: Server, crash: Json, imbalance_query: str | None, database: str = DATABASE) -> Crash:
    # If the checkpoint finished between the aim and the crash, the control file has moved on.
    control = commands.attempt([server.engine.program("pg_controldata"), server.data], **server.job.lab.credentials())
    is_worst = bool(re.search(rf"REDO location: +{crash['redo']}$", control.stdout, re.MULTILINE))

    def start() -> None:
        for name in ("postmaster.pid", "postgresql.auto.conf"):  # The second would have it wait for a standby.
            (server.data / name).unlink(missing_ok=True)
        server.start()

    return survey(server, start, unsurveyed(crash["kind"], crash["acknowledged"], is_worst), imbalance_query, database)


def unsurveyed(kind: CrashKind, acknowledged: int, worst_point: bool) -> Crash:
    return Crash(
        kind=kind, acknowledged=acknowledged, lost_commits=acknowledged, consistent=False, worst_point=worst_point
    )


def survey(
    server: Server, bring_up: Callable[[], None], outcome: Crash, imbalance_query: str | None, database: str
) -> Crash:
    acknowledged, began = outcome["acknowledged"], time.monotonic()
    try:
        bring_up()
        with Session(server) as session:
            session.ask(f"INSERT INTO {WITNESS_TABLE} VALUES (0) RETURNING n")
            outcome["recovery_s"] = time.monotonic() - began
            outcome["lost_commits"] -= session.ask(
                f"SELECT count(DISTINCT n) FROM {WITNESS_TABLE} WHERE n BETWEEN 1 AND {acknowledged}"
            )
            outcome["consistent"] = _is_consistent(server, session, imbalance_query, database)
    except (Cancelled, DeadlinePassed):
        raise
    except (LabError, OSError) as error:
        outcome["damage"] = str(error) if database == DATABASE else discreet_text(str(error))
    server.halt()
    return outcome


def _is_consistent(server: Server, session: Session, imbalance_query: str | None, database: str) -> bool | None:
    """Raises what is damaged. None if the engine came without amcheck."""
    if imbalance_query and session.ask(imbalance_query):
        raise LabError("some transactions are there only in part: the workload's totals do not add up")
    program = server.engine.program("pg_amcheck")
    if not (program.exists() and session.ask("SELECT count(*) FROM pg_available_extensions WHERE name = 'amcheck'")):
        return None
    checked = server.logged_in(Login(database))
    checked.run([program, "--install-missing", "--heapallindexed"], server.log.with_name("amcheck.log"))
    return True
