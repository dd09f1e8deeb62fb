"""A trial whose load comes from another host.

The two hosts meet in the database itself: the driver's session announces when the load will start, and
ends when the load does. The driver gives all its times in the server's clock.
"""

from __future__ import annotations

import base64
import hashlib
import hmac
import os
import secrets
import socket
import time

from ...cluster.database import DATABASE, SUPERUSER, Database, Login, Session, identifier
from ...engines import engine
from ...formats.errors import Interrupted, LabError
from ...formats.spec import TrialSpec
from ...host import facts
from ...host.job import CHORE_DEADLINE_S, Job
from ...system import processes
from ...tools.registry import TOOLS
from ..loads.fixed import every_second, run_tool, sleep_until
from ..trial import Load, Part, Trial
from ..trial_folder import TrialFolder

NOTICE_S, GRACE_S = 0.3, 120
CLOCK_READINGS = 20
SCRAM_ITERATIONS = 4096
ANNOUNCEMENT = "pgdyno-launch "
FIND_DRIVER = f"""
SELECT coalesce(jsonb_agg(jsonb_build_array(pid, application_name)), '[]') FROM pg_stat_activity
WHERE application_name LIKE '{ANNOUNCEMENT}%'"""


class Driver(Part):
    """The database host's side: one address, one client, one password that only the two hosts know."""

    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        network = self.spec["driver"]
        self._roles = list(dict.fromkeys([SUPERUSER, trial.dataset.login.user, *trial.roles]))
        self._address, family = _resolve(network["address"])
        self._client, _ = _resolve(network["driver_address"], family)
        try:
            with socket.create_server((self._address, int(network.get("port") or 0)), family=family) as listener:
                self._port: int = listener.getsockname()[1]
        except OSError as error:
            raise LabError(
                f"cannot listen on {self._address} ({error.strerror}): set pgdyno_address for this host"
            ) from error
        self._password = secrets.token_urlsafe(24)
        self.folder.secret.touch(0o600)
        self.folder.secret.write_text(self._password)

    @staticmethod
    def is_in(spec: TrialSpec) -> bool:
        return "driver" in spec

    def set_up(self) -> None:
        """The server does not start before the driver is free, since its start sets the clock of its checkpoints."""
        bits, kind = 128 if ":" in self._client else 32, "hostssl" if self.spec.get("is_private") else "host"
        databases, users = f"{DATABASE},{identifier(self.trial.dataset.login.database)}", map(identifier, self._roles)
        hba = f"local all all trust\n{kind} {databases} {','.join(users)} {self._client}/{bits} scram-sha-256\n"
        self.trial.server.listen(self._address, self._port, hba)
        if kind == "hostssl":
            self.trial.server.encrypt()
        self.folder.announce_ready()
        self.job.set_deadline(0, "waiting")
        self.folder.wait_for_partner()
        self.job.set_deadline(CHORE_DEADLINE_S, "the start")

    def start(self) -> None:
        """The server is given a verifier, so the password itself cannot reach its log."""
        quiet = "SET log_statement = none; SET log_min_duration_statement = -1; SET transaction_read_only = off"
        for user in self._roles:
            altering = f"ALTER ROLE {identifier(user)} PASSWORD '{_verifier(self._password)}'"
            self.trial.session.ask(f"BEGIN; {quiet}; {altering}; COMMIT; SELECT 1")


class Driven(Load):
    """The driver runs the tool and keeps the trial's deadline. This host only samples."""

    is_in = staticmethod(Driver.is_in)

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


def _resolve(name: str, family: int = socket.AF_UNSPEC) -> tuple[str, int]:
    try:
        found = socket.getaddrinfo(name, None, family, socket.SOCK_STREAM)[0]
    except OSError as error:
        raise LabError(f"cannot resolve {name} ({error.strerror}): set pgdyno_address for that host") from error
    return str(found[4][0]), found[0]


def _verifier(password: str) -> str:
    salt = os.urandom(16)
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, SCRAM_ITERATIONS)
    client_key, server_key = (hmac.digest(salted, name, "sha256") for name in (b"Client Key", b"Server Key"))
    parts = [base64.b64encode(part).decode() for part in (salt, hashlib.sha256(client_key).digest(), server_key)]
    return f"SCRAM-SHA-256${SCRAM_ITERATIONS}:{parts[0]}${parts[1]}:{parts[2]}"


def drive(job: Job, folder: TrialFolder, password: str) -> None:
    """The driver's side."""
    spec = folder.spec
    folder.keep("host", facts.describe_host(job.lab))
    client = engine.load(job.lab, spec["experiment"]["uid"], spec["client_engine"])
    work = job.scratch_folder(folder.work)
    folder.announce_ready()
    server = folder.wait_for_partner()
    if server["phase"] != "listening":
        raise Interrupted("the server was not waiting for its driver")
    password_file = job.temporary_folder() / "pgpass"
    password_file.touch(0o600)
    password_file.write_text(f"*:*:*:*:{password}\n")
    database = Database(job, client, server["address"], server["port"], job.lab.hand_over(password_file))
    database.is_encrypted = bool(spec.get("is_private"))
    tool = TOOLS[spec["workload"]["tool"]](
        database.logged_in(Login(*server.get("login", ()))), spec, work, folder.bundle
    )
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
