"""How a server was started, so that it can be started the same way again, also once it is down."""

from __future__ import annotations

import contextlib
import os
import re
import resource
import shlex
import shutil
import signal
import time
from pathlib import Path
from typing import Literal, TypedDict

from ..formats.errors import LabError, Refused
from ..formats.files import last_lines, read_optional
from ..system import commands, processes
from .live_server import LiveServer

DEBIAN_CLUSTERS = Path("/etc/postgresql")
KEPT_LIMITS = (resource.RLIMIT_NOFILE, resource.RLIMIT_STACK, resource.RLIMIT_CORE, resource.RLIMIT_MEMLOCK)
# Somebody's own command may return before the server has stopped or started.
GRACE_S = 10
ROOM_TO_RESTART = 48 << 20  # For two segments of WAL, and a checkpoint.
STATUS_LINE = 7  # Of postmaster.pid.


class Launch(TypedDict):
    """`stop` is empty if `start` restarts. `environment` and `limits` are the server's own."""

    manager: Literal["command", "systemd", "pg_ctlcluster", "pg_ctl"]
    stop: list[str]
    start: list[str]
    environment: dict[str, str]
    limits: list[tuple[int, int, int]]
    program: str
    data: str
    logs: list[str]


def postmaster(data: str) -> tuple[int, str] | None:
    """Its id and status. After a crash, the file may name some other process."""
    lines = (read_optional(Path(data, "postmaster.pid")) or "").splitlines()
    with contextlib.suppress(OSError, IndexError, ValueError):
        if os.path.samefile(f"/proc/{int(lines[0])}/cwd", data):
            return int(lines[0]), "".join(lines[STATUS_LINE:]).strip() or "starting"
    return None


def _words(file: Path) -> list[str]:
    return [os.fsdecode(word) for word in file.read_bytes().split(b"\0")[:-1]]


def of(server: LiveServer) -> Launch:
    data, config = server.places["data"], server.config_file
    if not (found := postmaster(data)):
        raise Refused(f"the server that answers does not run on this host, or in {data} as it is seen from here")
    process = Path("/proc", str(found[0]))
    program = Path(os.readlink(process / "exe").removesuffix(" (deleted)"))
    stderr = Path(os.readlink(process / "fd/2"))
    log = stderr if stderr.is_file() else Path(data, "pgdyno-restart.log")
    control = [str(program.with_name("pg_ctl")), f"--timeout={server.params['timeout']}"]
    folder, options = _absolute(_words(process / "cmdline")[1:], data, config)
    launch: Launch = {
        "manager": "pg_ctl",
        "stop": [*control, "stop", "--mode=fast", f"--pgdata={data}"],
        "start": [*control, "start", f"--pgdata={folder}", f"--log={log}", f"--options={shlex.join(options)}"],
        "environment": dict(word.partition("=")[::2] for word in _words(process / "environ") if "=" in word[1:]),
        "limits": [],
        "program": str(program),
        "data": data,
        "logs": [str(log), str(Path(data, server.places["log_directory"]))],
    }
    with contextlib.suppress(OSError):
        launch["limits"] = [(which, *resource.prlimit(found[0], which)) for which in KEPT_LIMITS]
    if own := list(map(str, server.params["restart_command"] or [])):
        return launch | {"manager": "command", "stop": [], "start": own}
    if unit := _unit_of(found[0]):
        return launch | {"manager": "systemd", "stop": [], "start": ["systemctl", "--no-ask-password", "restart", unit]}
    if config.with_name("start.conf").exists() and commands.find("pg_ctlcluster"):
        root, cluster = config.parents[2], [config.parents[1].name, config.parent.name]
        command = ["env", f"PG_CLUSTER_CONF_ROOT={root}"] * (root != DEBIAN_CLUSTERS) + ["pg_ctlcluster", *cluster]
        patience = ["--", "-t", str(server.params["timeout"])]
        stop, start = [*command, "stop", "--mode", "fast", *patience], [*command, "start", *patience]
        return launch | {"manager": "pg_ctlcluster", "stop": stop, "start": start}
    return launch


def _absolute(arguments: list[str], data: str, config: Path) -> tuple[str, list[str]]:
    """The folder for -D, and the other options. The folder that a relative path started from is no longer known."""
    options, names_a_file, words = [], False, iter(arguments)
    for word in words:
        if word.startswith("-D"):
            if word == "-D":
                next(words, None)
        elif match := re.match(r"(--|-c|)(config[-_]file|data[-_]directory)=", word):
            names_a_file |= match[2].startswith("config")
            options.append(f"{match[0]}{config if match[2].startswith('config') else data}")
        else:
            options.append(word)
    return data if names_a_file else str(config.parent), options


def _unit_of(pid: int) -> str | None:
    """A server that was started by hand, or by cron, lies in some other service's unit."""
    match = re.search(
        r"/system\.slice/(?:.*/)?([^/\n]+\.service)$", read_optional(Path(f"/proc/{pid}/cgroup")) or "", re.M
    )
    if not (match and commands.find("systemctl")):
        return None
    shown = commands.attempt(["systemctl", "show", "--property=MainPID", "--value", match[1]]).stdout
    return match[1] if shown.strip() == str(pid) else None


def require_restartable(launch: Launch) -> None:
    if launch["manager"] == "pg_ctl" and (found := postmaster(launch["data"])) and found[0] == 1:
        raise Refused("the server is its container's first process: apply without a restart, and restart the container")
    for folder in (Path(launch["data"]), Path(launch["data"], "pg_wal")):
        if shutil.disk_usage(folder).free < ROOM_TO_RESTART:
            raise Refused(f"the disk under {folder} is full, so the server might not stop cleanly or start again")


def signal_reload(launch: Launch) -> None:
    """This needs no connection, which a bad setting may have made impossible."""
    if found := postmaster(launch["data"]):
        os.kill(found[0], signal.SIGHUP)


def settle(server: LiveServer, launch: Launch) -> float | None:
    """Waits for a start or a stop that is under way. Returns when the server started, if it then answers."""

    def is_settled() -> bool:
        return not (found := postmaster(launch["data"])) or found[1] not in ("starting", "stopping")

    processes.wait_until(is_settled, server.params["timeout"], 0.1)
    if postmaster(launch["data"]):
        processes.wait_until(server.started_at, GRACE_S, 0.2)
    return server.started_at()


def restart(server: LiveServer, launch: Launch) -> None:
    """Or starts it, if it is down. Returns once a new server answers."""
    adopt_limits(launch)
    old, sizes, began = postmaster(launch["data"]), _log_sizes(launch), time.time()
    if launch["manager"] == "systemd":
        _run(server, launch, ["systemctl", "--no-ask-password", "reset-failed", launch["start"][-1]])
    complaint = _run(server, launch, launch["stop"]) if old and launch["stop"] else None
    complaint = complaint or _run(server, launch, launch["start"])

    def is_replaced() -> bool:
        return (now := postmaster(launch["data"])) is not None and now[0] != (old and old[0])

    if launch["manager"] == "command" and not complaint:
        processes.wait_until(lambda: postmaster(launch["data"]) != old, GRACE_S, 0.1)
        settle(server, launch)
        processes.wait_until(is_replaced, GRACE_S if postmaster(launch["data"]) != old else 0, 0.1)
    answers = settle(server, launch)
    if answers and is_replaced():
        return
    if answers:
        raise LabError(f"the server did not restart: {complaint or shlex.join(launch['start']) + ' left it running'}")
    if postmaster(launch["data"]):
        raise LabError(f"the server does not answer after its restart: {complaint or 'see pgdyno_apply_connection'}")
    raise LabError(
        f"the server did not start: {_cause(launch, sizes, began) or complaint or 'its log does not say why'}"
    )


def adopt_limits(launch: Launch) -> None:
    """What this process starts then has the server's resource limits."""
    for which, soft, hard in launch["limits"]:
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(which, (soft, hard))


def _run(server: LiveServer, launch: Launch, command: list[str]) -> str | None:
    """Returns its complaint, if it fails."""
    own = {"env": launch["environment"], **server.as_owner} if launch["manager"] == "pg_ctl" else {}
    status, output = commands.outcome(command, start_new_session=True, **own)
    return None if status == 0 else " ".join(last_lines(output, 3).split()) or f"{command[0]} exited with {status}"


def _log_sizes(launch: Launch) -> dict[Path, int]:
    places = map(Path, launch["logs"])
    files = [file for place in places for file in ([*place.glob("*")] if place.is_dir() else [place])]
    return {file: file.stat().st_size for file in files if file.is_file()}


def _cause(launch: Launch, sizes: dict[Path, int], began: float) -> str | None:
    """Only from what was logged since the restart began, and not from clients that were turned away."""
    texts = []
    for file, size in _log_sizes(launch).items():
        if size != sizes.get(file):
            with file.open("rb") as stream:
                stream.seek(max(size - (1 << 20), sizes.get(file, 0) if sizes.get(file, 0) < size else 0))
                texts.append(stream.read().decode(errors="replace"))
    if launch["manager"] == "systemd":
        options = ["--output=cat", f"--since=@{began:.0f}", f"--unit={launch['start'][-1]}"]
        texts.append(commands.attempt(["journalctl", *options]).stdout)
    causes = re.findall(r"(?:FATAL|PANIC): +(?!the database system is|terminating )(.*)", "\n".join(texts))
    return str(causes[-1]) if causes else None
