"""Examines storage with pg_test_fsync, and judges what was found."""

import json
from collections.abc import Callable
from pathlib import Path

from pgdyno.errors import PgdynoError
from pgdyno.execution.experiments import clean_hosts
from pgdyno.execution.playbook import Event, run_playbook
from pgdyno.model.plans import Plan
from pgdyno.model.probes import Probe
from pgdyno.results.bundle import find_bundles, read_bundle
from pgdyno.results.probes import add_probe, stored_probes
from pgdyno.store.store import Store


def run_probes(
    store: Store,
    plan: Plan,
    inventory: Path,
    on_event: Callable[[Event], None],
    interrupted: Callable[[], bool],
    limit: str | None = None,
) -> list[Probe]:
    """Probes that finished are stored even if a later one could not."""
    folder = store.home / "probes" / plan["experiment"]["uid"]
    folder.mkdir(parents=True)
    (folder / "plan.json").write_text(json.dumps(plan))
    variables = {"pgdyno_plan": folder / "plan.json", "pgdyno_bundles": folder}
    outcome = run_playbook("probe", inventory, variables, folder / "ansible.log", limit, on_event, interrupted)
    ids = [add_probe(store, read_bundle(bundle), bundle) for bundle in find_bundles(folder)]
    if outcome.status != 0:
        try:
            clean_hosts(store, inventory, [plan["experiment"]["uid"]])
        finally:
            if not outcome.stopped:
                outcome.raise_for_failures(folder / "ansible.log")
        raise PgdynoError("cancelled; `pgdyno probe --list` shows the probes that finished")
    return [probe for probe in stored_probes(store) if probe["id"] in ids]
