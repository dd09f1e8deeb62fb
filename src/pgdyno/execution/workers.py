"""An experiment's worker is a process of its own, alive for as long as it holds the experiment's lock."""

import contextlib
import fcntl
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

LOCK = "worker.lock"


def _try_lock(file: IO[str], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_alive(folder: Path) -> bool:
    if not (folder / LOCK).exists():
        return False
    with (folder / LOCK).open() as lock:
        return not _try_lock(lock, fcntl.LOCK_SH)


@contextlib.contextmanager
def being_the_worker(folder: Path) -> Iterator[None]:
    """For work that stays in this process."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / LOCK).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def start(folder: Path, module: str, arguments: list[str], before: Callable[[], None]) -> bool:
    """Calls `before` and starts the worker, unless one is alive, and says whether it did. It inherits the lock."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / LOCK).open("a") as lock, (folder / "worker.log").open("a") as log:
        while not _try_lock(lock, fcntl.LOCK_EX):
            if is_alive(folder):
                return False
            time.sleep(0.01)  # Somebody was only looking.
        before()
        subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=subprocess.STDOUT,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )
    return True
