"""Runs probes for a request, in a process of its own. A home has one at a time."""

import sys
from pathlib import Path
from typing import Annotated, TypedDict

from pydantic import Field

from pgdyno.errors import PgdynoError
from pgdyno.execution import workers
from pgdyno.execution.allowlist import Allowlist
from pgdyno.execution.launching import Busy
from pgdyno.execution.playbook import Event
from pgdyno.execution.probing import run_probes
from pgdyno.inputs.validation import Schema, Words
from pgdyno.matrix.probes import make_probe_plan
from pgdyno.store.store import Store
from pgdyno_agent.formats.files import read_json, write_json

PLAN, STATUS, CANCELLED = "asked.json", "status.json", "cancelled"


class Request(Schema):
    """Each of the lists is tried with each of the others."""

    inventory: str | None = None
    hosts: Words = []
    device: Words = ["directory"]
    filesystem: Words = []
    write_cache: Words = []
    profile: Words = []
    engine: str = "patched"
    seconds: Annotated[int, Field(ge=1, le=600)] = 2


class Probing(TypedDict):
    """`error` is that of the last run."""

    running: bool
    phase: str | None
    error: str | None


def _folder(home: Path) -> Path:
    return home / "probes" / ".requested"


def start(store: Store, offer: Allowlist, asked: Request) -> None:
    inventory, folder = offer.inventory(asked.inventory, asked.hosts), _folder(store.home)
    vary = {key: own for key in ("device", "filesystem", "write_cache", "profile") if (own := getattr(asked, key))}
    plan = make_probe_plan(vary, {}, asked.engine, asked.seconds)

    def before() -> None:
        store.require_room()
        (folder / CANCELLED).unlink(missing_ok=True)
        write_json(folder / PLAN, {"plan": plan, "inventory": str(inventory), "hosts": asked.hosts})
        write_json(folder / STATUS, Probing(running=True, phase="Starting", error=None))

    if not workers.start(folder, "pgdyno.execution.probe_worker", [str(store.home)], before):
        raise Busy("a probe is running already; wait for it, or cancel it")


def status(home: Path) -> Probing:
    is_alive, file = workers.is_alive(_folder(home)), _folder(home) / STATUS
    found: Probing = read_json(file) if file.exists() else {"running": False, "phase": None, "error": None}
    if found["running"] and not is_alive:
        return {"running": False, "phase": None, "error": "it was interrupted; `pgdyno clean --all` tidies its host"}
    return found


def cancel(home: Path) -> None:
    if status(home)["running"]:
        (_folder(home) / CANCELLED).touch()


def _work(home: Path) -> None:
    folder, error = _folder(home), None
    asked = read_json(folder / PLAN)

    def note(event: Event) -> None:
        if event["event"] == "task":
            write_json(folder / STATUS, Probing(running=True, phase=f"{event['host']}: {event['task']}", error=None))

    try:
        with Store(home) as store:
            limit = ",".join(asked["hosts"]) or None
            run_probes(store, asked["plan"], Path(asked["inventory"]), note, (folder / CANCELLED).exists, limit)
    except PgdynoError as failure:
        error = "it was cancelled" if (folder / CANCELLED).exists() else str(failure)
    write_json(folder / STATUS, Probing(running=False, phase=None, error=error))


if __name__ == "__main__":
    _work(Path(sys.argv[1]))
