"""What a probe found, and its verdict in the light of the power cuts that are stored."""

import dataclasses
from pathlib import Path

from pgdyno.errors import BadInput
from pgdyno.model.records import Bundle, Json
from pgdyno.model.volumes import is_same_stack
from pgdyno.results import durability
from pgdyno.store.store import Store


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
            and any(is_same_stack(probe["storage"], volume) for volume in cut.setup["storage"].values())
            for cut in cuts
        )
        return probe | dataclasses.asdict(durability.judge(probe["storage"], probe, probe["flushes"], passed))

    return [judged(probe) for probe in store.probes.all()]
