"""Runs a playbook and follows the events that its callback writes."""

import configparser
import contextlib
import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypedDict

from pgdyno import paths
from pgdyno.errors import BadInput, PgdynoError, Unreachable
from pgdyno.execution import module_cache
from pgdyno.model.records import Json
from pgdyno_agent.formats.bundle import Progress

CONTENT_PATHS = {
    "roles_path": "ANSIBLE_ROLES_PATH",
    "library": "ANSIBLE_LIBRARY",
    "module_utils": "ANSIBLE_MODULE_UTILS",
    "action_plugins": "ANSIBLE_ACTION_PLUGINS",
    "callback_plugins": "ANSIBLE_CALLBACK_PLUGINS",
}
POLL_S = 0.1
STOP_PATIENCE_S = 5

logger = logging.getLogger(__name__)


class Event(TypedDict, total=False):
    """A line from the callback. A task has the `phase` that its role gave it, if any."""

    event: Literal["task", "progress", "report", "failed", "unreachable"]
    host: str
    task: str
    phase: str | None
    progress: Progress
    report: Json
    message: str
    refused: bool
    home_full: bool


@dataclass
class Outcome:
    """`failures` has the first `failed` or `unreachable` event of each host."""

    status: int = 0
    stopped: bool = False
    failures: dict[str, Event] = field(default_factory=dict)
    reports: dict[str, list[Json]] = field(default_factory=dict)

    def note(self, event: Event) -> None:
        if event["event"] == "report":
            self.reports.setdefault(event["host"], []).append(event["report"])
        elif event["event"] in ("failed", "unreachable"):
            self.failures.setdefault(event["host"], event)

    def reported(self, host: str, kind: str) -> list[Any]:
        return [report[kind] for report in self.reports.get(host, []) if kind in report]

    def unreachable(self, host: str) -> bool:
        return self.failures.get(host, {}).get("event") == "unreachable"

    def raise_for_failures(self, log: Path) -> None:
        if self.failures:
            messages = [f"{host}: {failure['message']}" for host, failure in sorted(self.failures.items())]
            refused = any(failure.get("refused") for failure in self.failures.values())
            is_down = all(map(self.unreachable, self.failures))
            raise (BadInput if refused else Unreachable if is_down else PgdynoError)("\n".join(messages))
        if self.status != 0:
            raise PgdynoError(f"ansible-playbook exited with status {self.status}; see {log}")


def _environment(inventory: Path) -> dict[str, str]:
    """A lab's own ansible.cfg still holds its users, keys and vault; pgdyno adds only where its content is."""
    own = paths.content() / "ansible.cfg"
    users = None if inventory == paths.default_inventory() else _users_configuration()
    settings = configparser.ConfigParser()
    settings.read(own)
    places = {variable: str(own.parent / settings["defaults"][key]) for key, variable in CONTENT_PATHS.items()}
    return {
        "ANSIBLE_PIPELINING": settings["connection"]["pipelining"],
        "ANSIBLE_SSH_EXTRA_ARGS": settings["ssh_connection"]["ssh_extra_args"],
        **os.environ,
        **places,
        "ANSIBLE_CONFIG": users or str(own),
        "ANSIBLE_CALLBACKS_ENABLED": settings["defaults"]["callbacks_enabled"],
        # Ansible refuses to start in a locale that is not UTF-8, or not installed.
        "LC_ALL": "C.UTF-8",
    }


def _users_configuration() -> str | None:
    from ansible.config.manager import find_ini_config_file  # Slow to import.

    found: str | None = find_ini_config_file()
    return found


def _command(tool: str, inventory: Path) -> list[str]:
    """Ansible makes little cyclic garbage, and Python's frequent search for it takes a sixth of a playbook's start."""
    launcher = f"import gc; gc.set_threshold(500_000); from ansible.cli.{tool} import main; "
    launcher += f"{module_cache.statement()}; main()"
    return [sys.executable, "-P", "-c", launcher, "--inventory", str(inventory)]


def _literal(value: object) -> object:
    """Ansible would evaluate plain text as a template."""
    if isinstance(value, list):
        return [_literal(item) for item in value]
    return {"__ansible_unsafe": str(value)} if isinstance(value, str | Path) else value


def check_inventory(inventory: Path, limit: str | None = None) -> list[str]:
    """Returns the names of its hosts, or of those that match Ansible's pattern `limit`."""
    if not os.path.exists(inventory):
        raise BadInput(f"there is no inventory {inventory}")
    result = subprocess.run(
        [*_command("adhoc", inventory), "all", "--list-hosts", *[f"--limit={limit}"] * bool(limit)],
        env=_environment(inventory),
        input="",
        capture_output=True,
        encoding="utf-8",
    )
    if result.returncode != 0 or "hosts (0)" in result.stdout:
        if limit:
            raise BadInput(f"{limit!r} matches none of the hosts {', '.join(check_inventory(inventory))}", "limit")
        raise BadInput(f"Ansible finds no hosts in {inventory}:\n{result.stderr.strip()[-1500:]}")
    return [line.strip() for line in result.stdout.partition("):\n")[2].splitlines()]


def hosts_of(inventory: Path) -> list[str]:
    return ["local"] if inventory == paths.default_inventory() else check_inventory(inventory)


def _playbook_command(name: str, inventory: Path) -> list[str]:
    return [*_command("playbook", inventory), str(paths.content() / "playbooks" / f"{name}.yml")]


def run_playbook(
    name: str,
    inventory: Path,
    variables: Mapping[str, object],
    log: Path,
    host: str | None = None,
    on_event: Callable[[Event], None] = lambda _: None,
    should_stop: Callable[[], bool] = lambda: False,
    options: Sequence[str] = (),
) -> Outcome:
    """Stopping a playbook does not stop the job that it started on a host: clean.yml does that."""
    outcome = Outcome()
    log.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("r", dir=log.parent, prefix=".events-") as events, log.open("ab") as output:
        command = [*_playbook_command(name, inventory), *options]
        command += ["--extra-vars", json.dumps({key: _literal(value) for key, value in variables.items()})]
        logger.info("playbook %s on %s of %s, with %s; output in %s", name, host or "all", inventory, command[-1], log)
        process = subprocess.Popen(
            [*command, *([f"--limit={host}"] if host else [])],
            env={**_environment(inventory), "PGDYNO_EVENTS": events.name},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            unread, ended = "", False
            while not ended and not outcome.stopped:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(POLL_S)
                ended = process.returncode is not None
                *lines, unread = (unread + events.read()).split("\n")
                for event in map(json.loads, lines):
                    logger.debug("%s: %s", event["host"], event.get("task") or event.get("message") or event["event"])
                    outcome.note(event)
                    on_event(event)
                outcome.stopped = not ended and should_stop()
        finally:
            outcome.status = _end(process)
    logger.info("playbook %s ended with status %d", name, outcome.status)
    return outcome


def _end(process: subprocess.Popen[bytes]) -> int:
    for number in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            os.killpg(process.pid, number)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(STOP_PATIENCE_S)
    return process.wait()
