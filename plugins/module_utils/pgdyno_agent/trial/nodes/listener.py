"""Lets one other host of the inventory reach a trial's server: its driver, or its standby."""

from __future__ import annotations

import base64
import hashlib
import hmac
import os
import secrets
import socket

from ...cluster.database import DATABASE, SUPERUSER, Database, Login, identifier
from ...engines.engine import Engine
from ...formats.errors import Interrupted, LabError
from ...formats.spec import TrialSpec
from ...host.job import CHORE_DEADLINE_S, Job
from ..trial import Part, Trial
from ..trial_folder import TrialFolder

SCRAM_ITERATIONS = 4096


class Listener(Part):
    """The database host's side: one address, one client, one password that only the two hosts know."""

    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        network = self.spec.get("driver") or self.spec["standby_host"]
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
        return "driver" in spec or "standby_host" in spec

    def set_up(self) -> None:
        """The server waits until the other host is free, since its start sets the clock of its checkpoints."""
        bits, kind = 128 if ":" in self._client else 32, "hostssl" if self.spec.get("is_private") else "host"
        databases, users = f"{DATABASE},{identifier(self.trial.dataset.login.database)}", map(identifier, self._roles)
        databases = databases if "driver" in self.spec else "replication"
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


def meet(job: Job, folder: TrialFolder, engine: Engine, password: str) -> Database:
    """The other host's side. It waits until the server is listening."""
    folder.announce_ready()
    server = folder.wait_for_partner()
    if server["phase"] != "listening":
        raise Interrupted("the server was not waiting for this host")
    password_file = job.temporary_folder() / "pgpass"
    password_file.touch(0o600)
    password_file.write_text(f"*:*:*:*:{password}\n")
    database = Database(job, engine, server["address"], server["port"], job.lab.hand_over(password_file))
    database.is_encrypted = bool(folder.spec.get("is_private"))
    return database.logged_in(Login(*server.get("login", ())))
