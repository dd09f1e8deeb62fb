"""What a probe found, and its verdict in the light of the power cuts that are stored."""

from pathlib import Path

from pgdyno.model.records import Bundle, Trial
from pgdyno.model.volumes import Probe, ProbeFindings, is_same_stack
from pgdyno.results import durability
from pgdyno.results.pg_test_fsync import ONE, TWO
from pgdyno.store.store import Store


def findings_of(bundle: Bundle) -> ProbeFindings:
    asked, manifest, parts = bundle.spec["storage"], bundle.manifest, bundle.parts
    findings = ProbeFindings(
        state=manifest["state"], error=manifest["error"], asked=asked["volumes"]["data"], stand_in=asked["stand_in"]
    )
    if manifest["state"] != "done":
        return findings
    volume, host, engine = parts["storage"]["data"], parts["host"], parts["engine"]
    findings |= {
        "storage": volume | {"virtual": volume.get("virtual") or host["virtual"]},
        "kernel": host["kernel"],
        "engine": {
            "version": engine.get("version"),
            "libc": engine.get("libc"),
            "kernel_headers": engine.get("kernel_headers"),
        },
        "flushes": parts["probe"].get("flushes"),
        "one_write_ops_per_s": parts["pg_test_fsync"][ONE],
        "two_writes_ops_per_s": parts["pg_test_fsync"][TWO],
    }
    return findings


def add_probe(store: Store, bundle: Bundle, folder: Path) -> int:
    return store.probes.add(bundle.manifest, folder, findings_of(bundle))


def stored_probes(store: Store) -> list[Probe]:
    cuts = [cut for cut in store.trials.power_cuts() if (crash := cut.setup["crash"]) and durability.survived(crash)]
    return [_judged(probe, cuts) if probe["state"] == "done" else probe for probe in store.probes.all()]


def _judged(probe: Probe, passed_cuts: list[Trial]) -> Probe:
    volumes = [volume for cut in passed_cuts if cut.host == probe["host"] for volume in cut.setup["storage"].values()]
    passed = any(is_same_stack(probe["storage"], volume) for volume in volumes)
    tables = {ONE: probe["one_write_ops_per_s"], TWO: probe["two_writes_ops_per_s"]}
    found = durability.judge(probe["storage"], tables, probe["flushes"], passed)
    return probe | {"verdict": found.verdict, "reason": found.reason, "wal_sync_method": found.wal_sync_method}
