"""Runs commands as a user that PostgreSQL accepts: the caller, or `nobody` when the caller is root."""

import os
import pwd
import subprocess
from pathlib import Path

IS_ROOT = os.geteuid() == 0
_NOBODY = pwd.getpwnam("nobody") if IS_ROOT else None


def hand_over(path: Path) -> Path:
    if _NOBODY:
        os.chown(path, _NOBODY.pw_uid, _NOBODY.pw_gid)
    return path


def make_folder(path: Path) -> Path:
    path.mkdir()
    return hand_over(path)


def spawn(command, *, cwd="/", env=None, **options) -> subprocess.Popen:
    """Starts with a bare environment, so that the caller's PG* and MAKE* variables have no say."""
    if _NOBODY:
        options |= {"user": _NOBODY.pw_uid, "group": _NOBODY.pw_gid, "extra_groups": []}
    options.setdefault("stdin", subprocess.DEVNULL)
    bare = {"PATH": "/usr/local/bin:/usr/bin:/bin", "LC_ALL": "C", "HOME": "/nonexistent"}
    return subprocess.Popen([str(word) for word in command], cwd=cwd, env=bare | (env or {}), **options)


def attempt(command, *, feed="", timeout=600, **options) -> subprocess.CompletedProcess:
    """Returns the exit status, and both output streams as `stdout`."""
    options.setdefault("stdin", subprocess.PIPE)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "errors": "replace"}
    with spawn(command, **pipes, **options) as process:
        try:
            output, _ = process.communicate(feed or None, timeout=timeout)
        except BaseException:
            process.kill()
            raise
    return subprocess.CompletedProcess(command, process.returncode, output)


def run(command, **options) -> str:
    result = attempt(command, **options)
    assert result.returncode == 0, f"{command} exited with {result.returncode}:\n{result.stdout[-6000:]}"
    return result.stdout
