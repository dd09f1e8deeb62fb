"""Starts work that outlives the Ansible task that asked for it."""

from __future__ import annotations

import logging
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from ..formats.errors import LabError
from ..formats.files import last_lines


def detach(log: Path, announce: Callable[[], None], work: Callable[[], None]) -> None:
    """Returns once the new process has called `announce`.

    It forks twice. All code is imported by now, so it does not matter that Ansible deletes the module.
    """
    started, tell_parent = os.pipe()
    if child := os.fork():
        os.close(tell_parent)
        os.waitpid(child, 0)
        if not os.read(started, 1):
            raise LabError(f"the job's process did not start: {last_lines(log.read_text())}")
        return
    try:
        os.setsid()
        if os.fork() == 0:
            os.chdir("/")
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            for stream in (1, 2):
                os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), stream)
            logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", stream=sys.stderr, force=True)
            announce()
            os.write(tell_parent, b"!")
            os.closerange(3, 1024)
            work()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)
