"""The home as a folder: private to its owner, and with room set aside for the day that its disk is full."""

import contextlib
import os
import re
import shutil
import stat
from pathlib import Path

from pgdyno.errors import HomeFull, HomeReadOnly, PgdynoError

DATABASE, RESERVE = "pgdyno.sqlite3", ".reserve"
NOTIFY = "notify"
FOLDERS, LOGS = ("experiments", "probes"), ("apply.log", "clean.log", "configure.log")
OWN = re.compile(
    "|".join(
        [
            *FOLDERS,
            *LOGS,
            "token",
            NOTIFY,
            "capturing",
            f"{DATABASE}.*",
            RESERVE,
            r"\.(events|undoing|upload|restore)-.*",
        ]
    )
)
LEAST_FREE_BYTES, LEAST_RESERVE_BYTES, MOST_RESERVE_BYTES = 1 << 20, 1 << 20, 64 << 20


def make_private(home: Path) -> None:
    """Makes the home if need be. A folder that also holds other things, such as /tmp, keeps its own mode."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not home.stat().st_mode & 0o077:
        return
    # One that is read-only, or somebody else's, can still be read.
    with contextlib.suppress(OSError):
        if all(OWN.fullmatch(entry.name) or entry.name == "lost+found" for entry in home.iterdir()):
            _close(home)
            return
        for name in FOLDERS:
            (home / name).mkdir(mode=0o700, exist_ok=True)
        for name in {DATABASE, *LOGS} - set(os.listdir(home)):  # SQLite's other files take the database's mode.
            (home / name).touch(0o600)
        for entry in home.iterdir():
            if OWN.fullmatch(entry.name):
                _close(entry)


def _close(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        path.chmod(stat.S_IMODE(path.stat().st_mode) & ~0o077)


def is_full(home: Path) -> bool:
    return home.is_dir() and shutil.disk_usage(home).free < LEAST_FREE_BYTES


def obstacle(home: Path) -> PgdynoError | None:
    if any(os.path.exists(each) and not os.access(each, os.W_OK) for each in (home, home / DATABASE)):
        return HomeReadOnly(home)
    return HomeFull(home) if is_full(home) else None


def require_room(home: Path) -> None:
    """A full disk shows as many other faults, such as a host that seems to drop out, so this is asked first."""
    if error := obstacle(home):
        raise error


def set_room_aside(home: Path) -> None:
    """SQLite needs room even to delete: at most as much again as the database has."""
    with contextlib.suppress(OSError):
        wanted = min(MOST_RESERVE_BYTES, LEAST_RESERVE_BYTES * (2 + (home / DATABASE).stat().st_size // (1 << 20)))
        has = (home / RESERVE).stat().st_size if (home / RESERVE).exists() else 0
        if has != wanted and shutil.disk_usage(home).free > 2 * (wanted - has):
            with open(os.open(home / RESERVE, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as reserve:
                os.posix_fallocate(reserve.fileno(), 0, wanted)
                reserve.truncate(wanted)
