"""Where the lab keeps its things on a host, and as whom it runs PostgreSQL."""

from __future__ import annotations

import os
import pwd
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from ..formats.errors import Interrupted, Refused
from ..formats.files import Json
from ..system import commands

MARKER = ".pgdyno"
ROOT_USER = "pgdyno"


def require_space(path: Path, needed: int, purpose: str) -> None:
    free = shutil.disk_usage(path).free
    if free < needed:
        raise Interrupted(f"{purpose} needs {needed / 2**30:.2f} GB under {path}, where {free / 2**30:.2f} GB is free")


def is_root() -> bool:
    return os.geteuid() == 0


def safe_name(name: str) -> str:
    """Guards a name from a spec before it becomes part of a path."""
    if not re.fullmatch(r"\w[\w.+-]{0,99}", name):
        raise Refused(f"{name!r} cannot be used as a name: use letters, digits, '.', '_' and '-'")
    return name


@dataclass(frozen=True)
class Lab:
    state: Path
    cache: Path
    user: str
    scratch_devices: dict[str, Json] = field(default_factory=dict)
    can_cut_power: bool = False
    host_kind: str | None = None

    @classmethod
    def from_options(cls, options: Json) -> Lab:
        if is_root():
            state, cache = "/var/lib/pgdyno", "/var/cache/pgdyno"
            user = options.get("user") or ROOT_USER
        else:
            state = (os.environ.get("XDG_STATE_HOME") or "~/.local/state") + "/pgdyno"
            cache = (os.environ.get("XDG_CACHE_HOME") or "~/.cache") + "/pgdyno"
            user = pwd.getpwuid(os.geteuid()).pw_name
        return cls(
            state=Path(options.get("state_dir") or state).expanduser().resolve(),
            cache=Path(options.get("cache_dir") or cache).expanduser().resolve(),
            user=user,
            scratch_devices=options.get("scratch_devices") or {},
            can_cut_power=bool(options.get("can_cut_power")),
            host_kind=options.get("host_kind") or None,
        )

    def experiment(self, uid: str) -> Path:
        return self.state / "experiments" / safe_name(uid)

    @property
    def kept(self) -> Path:
        """The user's files and restored databases, by their content. They outlast an experiment."""
        return self.state / "kept"

    def credentials(self) -> Json:
        """Arguments that make a subprocess run as the lab's user."""
        if not is_root():
            return {}
        account = pwd.getpwnam(self.user)
        return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}

    def hand_over(self, path: Path) -> Path:
        if is_root():
            account = pwd.getpwnam(self.user)
            os.chown(path, account.pw_uid, account.pw_gid)
        return path

    def private_folder(self, path: Path) -> Path:
        """Makes a folder that only the lab's user can enter."""
        self.passable_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
        return self.hand_over(path)

    def passable_folder(self, path: Path) -> Path:
        """Makes a folder, and its parents, that the lab's user can pass through whatever the umask."""
        if not path.is_dir():
            self.passable_folder(path.parent)
            path.mkdir(exist_ok=True)
            path.chmod(0o755)
        return path

    def exists(self) -> bool:
        try:
            pwd.getpwnam(self.user)
        except KeyError:
            return False
        return (self.state / MARKER).exists()

    def create(self) -> bool:
        """Makes the lab's user and folders, and says whether anything changed."""
        new_user = self._create_user()
        for folder in (self.cache, self.state):
            self.passable_folder(folder)
            if commands.attempt(["test", "-x", folder], **self.credentials()).returncode != 0:
                raise Refused(f"user {self.user} cannot reach {folder}: every directory above it must let them pass")
        if (self.state / MARKER).exists():
            return new_user
        # The lab deletes things under its state folder, so it must never adopt somebody else's.
        if {entry.name for entry in self.state.iterdir()} - {"lost+found"}:
            raise Refused(f"{self.state} is not empty and was not made by pgdyno: choose another state directory")
        (self.state / MARKER).touch()
        return True

    def _create_user(self) -> bool:
        """PostgreSQL refuses to run as root, and the host's own `postgres` must stay out of the lab."""
        try:
            pwd.getpwnam(self.user)
        except KeyError:
            options = ["--system", "--user-group", "--home-dir=/nonexistent", "--shell=/usr/sbin/nologin"]
            commands.run(["useradd", *options, "--", self.user])
            return True
        return False
