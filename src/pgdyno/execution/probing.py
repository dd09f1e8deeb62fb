"""Examines storage with pg_test_fsync, in the background. An inventory has one set of probes at a time."""

import functools
import json
from pathlib import Path
from typing import Annotated, NotRequired, TypedDict

from pydantic import Field

from pgdyno.errors import Busy, PgdynoError
from pgdyno.execution import background
from pgdyno.execution.experiments import clean_hosts
from pgdyno.execution.playbook import Event, run_playbook
from pgdyno.inputs.validation import Schema, Words
from pgdyno.matrix.probes import make_probe_plan
from pgdyno.model.plans import Plan
from pgdyno.results.bundle import find_bundles, read_bundle
from pgdyno.results.probes import add_probe
from pgdyno.store.store import Store
from pgdyno_agent.formats.files import fingerprint, read_json, write_json

STATUS, CANCELLED = "status.json", "cancelled"


class Request(Schema):
    """Each of the lists is tried with each of the others."""

    device: Words = ["directory"]
    filesystem: Words = []
    write_cache: Words = []
    profile: Words = []
    mount_options: list[str] = []
    write_latency: str | None = None
    bandwidth: str | None = None
    engine: str = "patched"
    seconds: Annotated[int, Field(ge=1, le=600)] = 2

    def plan(self) -> Plan:
        given = {key: own for key, own in self.model_dump(exclude={"engine", "seconds"}).items() if own}
        vary = {key: own for key, own in given.items() if isinstance(own, list)}
        return make_probe_plan(vary, {key: given[key] for key in given.keys() - vary.keys()}, self.engine, self.seconds)


class Probing(TypedDict):
    """`error` is that of the last run, and `probes` has the ids of those that it finished."""

    running: bool
    phase: str | None
    error: str | None
    error_code: NotRequired[str]
    probes: NotRequired[list[int]]


def start(store: Store, plan: Plan, inventory: Path, hosts: list[str]) -> Path:
    folder = store.home / "probes" / f".on-{fingerprint(str(inventory))}"

    def before() -> None:
        store.require_room()
        (folder / CANCELLED).unlink(missing_ok=True)
        write_json(folder / STATUS, Probing(running=True, phase="Starting", error=None))

    if not background.start(folder, functools.partial(_work, store.home, folder, plan, inventory, hosts), before):
        raise Busy("a probe is running already; wait for it, or cancel it")
    return folder


def newest(home: Path) -> Path:
    files = sorted(home.glob(f"probes/.on-*/{STATUS}"), key=lambda file: file.stat().st_mtime)
    return files[-1].parent if files else home / "probes"


def status(folder: Path) -> Probing:
    is_alive, file = background.is_alive(folder), folder / STATUS
    found: Probing = read_json(file) if file.exists() else {"running": False, "phase": None, "error": None}
    if found["running"] and not is_alive:
        return {"running": False, "phase": None, "error": "it was interrupted; `pgdyno clean --all` tidies its host"}
    return found | {"running": is_alive}


def cancel(folder: Path) -> Probing:
    if status(folder)["running"]:
        (folder / CANCELLED).touch()
    return status(folder)


def _work(home: Path, folder: Path, plan: Plan, inventory: Path, hosts: list[str]) -> None:
    """Probes that finished are stored even if a later one could not."""

    def note(event: Event) -> None:
        if event["event"] == "task":
            write_json(folder / STATUS, Probing(running=True, phase=f"{event['host']}: {event['task']}", error=None))

    own, ended = home / "probes" / plan["experiment"]["uid"], Probing(running=False, phase=None, error=None)
    own.mkdir()
    (own / "plan.json").write_text(json.dumps(plan))
    variables, log = {"pgdyno_plan": own / "plan.json", "pgdyno_bundles": own}, own / "ansible.log"
    try:
        with Store(home) as store:
            outcome = run_playbook(
                "probe", inventory, variables, log, ",".join(hosts), note, (folder / CANCELLED).exists
            )
            ended["probes"] = [add_probe(store, read_bundle(bundle), bundle) for bundle in find_bundles(own)]
            if outcome.status != 0:
                try:
                    clean_hosts(store, inventory, [plan["experiment"]["uid"]])
                finally:
                    if not outcome.stopped:
                        outcome.raise_for_failures(log)
                raise PgdynoError("it was cancelled; `pgdyno probe --list` shows the probes that finished")
    except PgdynoError as failure:
        ended |= {"error": str(failure), "error_code": failure.code}
    write_json(folder / STATUS, ended)
