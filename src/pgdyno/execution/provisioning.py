"""Provides hosts with a plan's engines and data: all of them at first, and later ones when a trial names them."""

import json
import math
from collections.abc import Callable
from pathlib import Path

from pgdyno.errors import BadInput
from pgdyno.execution import taken_dumps
from pgdyno.execution.playbook import Event, Outcome, run_playbook
from pgdyno.model.hosts import kind_of
from pgdyno.model.plans import Plan
from pgdyno.model.records import Experiment
from pgdyno.model.words import duration
from pgdyno.store.experiments import Host
from pgdyno.store.store import Store


def provide(
    store: Store,
    experiment: Experiment,
    plan: Plan,
    hosts: list[str],
    should_stop: Callable[[], bool],
    name: str = "plan",
) -> list[Host]:
    """With no `hosts`, all of the inventory's. Returns those that can run trials, or none if it was stopped."""
    folder = store.folder(experiment.id)
    file, log, dsn = folder / f"{name}.json", folder / "ansible.log", folder / taken_dumps.ADDRESS_FILE
    file.write_text(json.dumps(plan))

    def show_task(event: Event) -> None:
        if event["event"] == "task":
            store.experiments.set_phase(experiment.id, event["task"])
        elif event["event"] == "progress":
            activity, share, left_s = (p := event["progress"])["activity"], p["share"], p["seconds_left"]
            left = f", about {duration(10 * math.ceil(left_s / 10))} left" if left_s else ""
            store.experiments.set_phase(
                experiment.id, activity if share is None else f"{activity}: {share:.0%}{left}", share
            )

    variables = {"pgdyno_plan": file, "pgdyno_input_dsn_file": dsn}
    variables["pgdyno_input_controller_cache"] = taken_dumps.cache_of(folder)
    inventory = Path(str(experiment.inventory))
    outcome = run_playbook("provision", inventory, variables, log, ",".join(hosts), show_task, should_stop)
    if outcome.stopped:
        return []
    dsn.unlink(missing_ok=True)
    facts = {
        host: outcome.reported(host, "host")[0] for host in sorted(outcome.reports.keys() - outcome.failures.keys())
    }
    usable = [
        host
        for host, each in facts.items()
        if not each["is_driver"] and (each["driver"] or each.get("standby")) in (None, *facts)
    ]
    # A host that is down costs only its share. A refusal means that the matrix itself needs mending.
    if not usable or not all(map(outcome.unreachable, outcome.failures)):
        outcome.raise_for_failures(log)
        raise BadInput(
            "the inventory has no host that is not a driver or a standby's, or that was picked along with its own"
        )
    for host, failure in outcome.failures.items():
        store.experiments.add_note(experiment.id, f"{host} could not be reached: {failure['message']}")
    store.experiments.set_phase(experiment.id, None)
    return [_register(store, experiment, host, outcome) for host in usable]


def _register(store: Store, experiment: Experiment, name: str, outcome: Outcome) -> Host:
    (facts,), known = outcome.reported(name, "host"), store.experiments.hosts(experiment.id)
    engines = {engine["name"]: engine["id"] for engine in outcome.reported(name, "engine")}
    engines |= {f"input {each['key']}": each["fingerprint"] for each in outcome.reported(name, "input")}
    host = known.get(name) or Host(name, kind_of(facts, {h.kind: h.facts for h in known.values()}), facts, {})
    for key in (key for key in engines if host.engines.setdefault(key, engines[key]) != engines[key]):
        what = "the dump or the log" if key.startswith("input ") else f"an engine on {name}"
        raise BadInput(f"{what} has changed since this experiment began; run the matrix anew")
    store.experiments.add_host(experiment.id, host)
    return host
