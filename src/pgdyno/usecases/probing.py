"""Examines storage with pg_test_fsync, and judges what was found."""

import dataclasses
import json
from collections.abc import Callable
from pathlib import Path

from pgdyno.analysis import durability
from pgdyno.errors import BadInput, PgdynoError
from pgdyno.model.records import Bundle, Json
from pgdyno.readers.bundle import find_bundles, read_bundle
from pgdyno.runner.playbook import run_playbook
from pgdyno.store.store import Store
from pgdyno.usecases.experiments import clean_hosts


def run_probes(
    store: Store,
    plan: Json,
    inventory: Path,
    on_event: Callable[[Json], None],
    interrupted: Callable[[], bool],
) -> list[Json]:
    """Probes that finished are stored even if a later one could not."""
    folder = store.home / "probes" / plan["experiment"]["uid"]
    folder.mkdir(parents=True)
    (folder / "plan.json").write_text(json.dumps(plan))
    variables = {"pgdyno_plan": folder / "plan.json", "pgdyno_bundles": folder}
    outcome = run_playbook("probe", inventory, variables, folder / "ansible.log", None, on_event, interrupted)
    ids = [add_probe(store, read_bundle(bundle), bundle) for bundle in find_bundles(folder)]
    if outcome.status != 0:
        try:
            clean_hosts(store, inventory, [plan["experiment"]["uid"]])
        finally:
            if not outcome.stopped:
                outcome.raise_for_failures(folder / "ansible.log")
        raise PgdynoError("cancelled; `pgdyno probe --list` shows the probes that finished")
    return [probe for probe in stored_probes(store) if probe["id"] in ids]


def findings_of(bundle: Bundle) -> Json:
    try:
        findings = {"state": bundle.manifest["state"], "error": bundle.manifest["error"]}
        findings |= {
            "asked": bundle.spec["storage"]["volumes"]["data"],
            "stand_in": bundle.spec["storage"]["stand_in"],
        }
        if findings["state"] != "done":
            return findings
        volume, host, engine = bundle.parts["storage"]["data"], bundle.parts["host"], bundle.parts["engine"]
        findings |= {
            "storage": {**volume, "virtual": volume.get("virtual") or host["virtual"]},
            "kernel": host["kernel"],
        }
        findings |= {"engine": {key: engine.get(key) for key in ("version", "libc", "kernel_headers")}}
        findings |= {"flushes": bundle.parts["probe"].get("flushes"), **bundle.parts["pg_test_fsync"]}
        durability.judge(findings["storage"], findings, findings["flushes"])
    except (LookupError, TypeError, AttributeError) as error:
        raise BadInput(f"bundle {bundle.spec['key']} is damaged: {error!r}") from error
    return findings


def add_probe(store: Store, bundle: Bundle, folder: Path) -> int:
    return store.probes.add(bundle.manifest, folder, findings_of(bundle))


def stored_probes(store: Store) -> list[Json]:
    cuts = store.trials.power_cuts()

    def judged(probe: Json) -> Json:
        if probe["state"] != "done":
            return probe
        passed = any(
            cut.host == probe["host"]
            and durability.survived(cut.setup["crash"])
            and any(durability.is_same_stack(probe["storage"], volume) for volume in cut.setup["storage"].values())
            for cut in cuts
        )
        return probe | dataclasses.asdict(durability.judge(probe["storage"], probe, probe["flushes"], passed))

    return [judged(probe) for probe in store.probes.all()]
