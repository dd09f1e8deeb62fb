"""Runs short commands in a known environment."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from typing import Any

from ..formats.errors import LabError
from ..formats.files import last_lines

Command = Sequence[object]
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def search_path() -> str:
    return f"{os.environ.get('PATH', '')}:{SYSTEM_PATH}".strip(":")


def environment() -> dict[str, str]:
    """No locale, so that output reads the same everywhere, and no PG* variable of the user's."""
    return {"PATH": search_path(), "LC_ALL": "C"}


def outward_environment() -> dict[str, str]:
    """For commands that reach a mirror or a repository, and need the user's proxies and credentials."""
    return {**os.environ, **environment(), "GIT_TERMINAL_PROMPT": "0"}


def find(program: str) -> str | None:
    return shutil.which(program, path=search_path())


def attempt(command: Command, **options: Any) -> subprocess.CompletedProcess[str]:
    """Runs a command whose exit status the caller judges."""
    options = {"env": environment(), "cwd": "/", "input": "", **options}
    words = [str(word) for word in command]
    try:
        return subprocess.run(words, capture_output=True, encoding="utf-8", errors="replace", **options)
    except OSError as error:
        raise LabError(f"cannot run {words[0]}: {error.strerror}") from error


def outcome(command: Command, **options: Any) -> tuple[int, str]:
    """The status and all output of a command that may leave a daemon behind, which would hold a pipe open."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as output:
        options = {"env": environment(), "cwd": "/", "stdin": subprocess.DEVNULL, **options}
        try:
            status = subprocess.call([str(word) for word in command], stdout=output, stderr=output, **options)
        except OSError as error:
            return 127, f"cannot run {command[0]}: {error.strerror}"
        output.seek(0)
        return status, output.read()


def run(command: Command, **options: Any) -> str:
    result = attempt(command, **options)
    if result.returncode != 0:
        program = os.path.basename(str(command[0]))
        raise LabError(f"{program} failed: {last_lines(result.stderr or result.stdout)}")
    return result.stdout
