"""Work in a process of its own, which outlives whoever asked. It is alive for as long as it holds its folder's lock."""

import contextlib
import fcntl
import logging
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

LOCK, LOG_FORMAT = "worker.lock", "%(asctime)s %(name)s: %(message)s"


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


def start(folder: Path, work: Callable[[], None], before: Callable[[], None] = lambda: None) -> bool:
    """Calls `before` and starts the work, unless some is alive, and says whether it did. `work` must pickle.

    It goes through a pipe, since a password may be among its arguments.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / LOCK).open("a") as lock, (folder / "worker.log").open("a") as log:
        while not _try_lock(lock, fcntl.LOCK_EX):
            if is_alive(folder):
                return False
            time.sleep(0.01)  # Somebody was only looking.
        before()
        command = [sys.executable, "-P", "-m", __name__, str(folder)]
        options: dict[str, Any] = {"stdout": log, "stderr": log, "pass_fds": [lock.fileno()], "start_new_session": True}
        pipe = subprocess.Popen(command, stdin=subprocess.PIPE, **options).stdin
        assert pipe
        with contextlib.suppress(BrokenPipeError), pipe:  # A worker that ends at once is noticed by its lock.
            pickle.dump(work, pipe)
    return True


def wait(folder: Path) -> None:
    while is_alive(folder):
        time.sleep(0.1)


if __name__ == "__main__":
    logging.basicConfig(format=LOG_FORMAT)
    logging.getLogger("pgdyno").setLevel(logging.DEBUG)
    pickle.loads(sys.stdin.buffer.read())()
