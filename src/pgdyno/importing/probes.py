"""pg_test_fsync's output from elsewhere, stored as a probe of the disk that the user describes."""

import dataclasses
import re

from pgdyno.errors import BadInput
from pgdyno.importing.gathered import Gathered, Outcome
from pgdyno.importing.readers.runs import Findings
from pgdyno.inputs.source import NothingToImport, Source, unreadable_lines
from pgdyno.model.volumes import ProbeFindings
from pgdyno.results import durability, probes
from pgdyno.results.pg_test_fsync import METHODS, ONE, TWO, Output, Tables
from pgdyno.store.store import Store
from pgdyno_agent.formats.bundle import VolumeFacts
from pgdyno_agent.formats.files import fingerprint

DISKS = ("hdd", "ssd", "nvme", "virtual", "battery")
RPM = re.compile(r"(\d{1,2}[,. ]?\d{3}|\d{1,2}(?:\.\d)?k) ?(?:rpm)?")
UNDESCRIBED = "say what the disk is, with a label such as disk=7200rpm, disk=ssd, disk=virtual or disk=battery"


def read_probes(gathered: Gathered, source: Source, labels: dict[str, str]) -> None:
    output = Output(source.text())
    runs = [run for run in output.runs if run[ONE]]
    if not runs:
        has = "only the table for two writes" if output.runs else "no table under a heading"
        raise NothingToImport(f"{source.name} is pg_test_fsync's output, but has {has}; the one-write table is needed")
    volume, warnings = volume_of(labels), [unreadable_lines(output.unreadable)] if output.unreadable else []
    if len(runs) < len(output.runs):
        warnings.append("a run that lacks the one-write table was left out")
    if not volume["described"]:
        warnings.append(f"for a verdict, {UNDESCRIBED}")
    stated = [
        {table: {method: run[table].get(method) for method in METHODS} for table in (ONE, TWO)}
        | dataclasses.asdict(durability.judge(volume, run, None))
        for run in runs
    ]
    first = {} if gathered.probes else stated[0]
    gathered.add(Findings([], {**first, "fsync_runs": stated}, warnings, output.unreadable), source)
    gathered.probes += runs


def volume_of(labels: dict[str, str]) -> VolumeFacts:
    """In the form that a probe reads back from a host."""
    disk, cache = labels.get("disk", "").lower(), labels.get("storage.write_cache", "unknown").lower()
    rpm = RPM.fullmatch(labels.get("disk.rpm", disk).lower())
    if "disk.rpm" in labels and not rpm:
        raise BadInput("label disk.rpm: give its rpm, such as 7200")
    if disk and disk not in DISKS and not RPM.fullmatch(disk):
        raise BadInput(f"label disk: give {', '.join(DISKS)}, or an HDD's speed such as 7200rpm")
    if cache not in ("on", "off", "unknown"):
        raise BadInput("label storage.write_cache: give on or off")
    volume: VolumeFacts = {
        "kind": "imported",
        "described": bool(disk or rpm),
        "filesystem": labels.get("storage.filesystem", "unknown").lower(),
        "mount_options": re.findall(r"[^\s,]+", labels.get("storage.mount_options", "").lower()),
        "write_cache": {"device": cache, "kernel": "unknown"},
        "spins": disk == "hdd",
        "virtual": disk == "virtual",
        "battery": disk == "battery",
    }
    if rpm:
        volume["rpm"] = round(float(rpm[1][:-1]) * 1000) if rpm[1].endswith("k") else int(re.sub(r"\D", "", rpm[1]))
    return volume


def store_probes(store: Store, runs: list[Tables], labels: dict[str, str], outcome: Outcome) -> None:
    """Importing an output again adds the new labels to the stored probe."""
    ids = []
    for tables in runs:
        key = f"import_{fingerprint(tables)}"
        stored = store.probes.imported(key)
        known = (stored["labels"] if stored else {}) | labels
        volume, host = volume_of(known), known.get("host", "imported")
        findings: ProbeFindings = {
            "state": "done",
            "error": None,
            "asked": {"device": known.get("disk", "unknown"), "mount_options": volume["mount_options"]},
            "stand_in": None,
            "labels": known,
            "storage": volume,
            "flushes": None,
            "one_write_ops_per_s": tables[ONE],
            "two_writes_ops_per_s": tables[TWO],
        }
        outcome.count(is_new=not stored)
        if stored:
            store.probes.revise(stored["id"], host, findings)
        ids.append(stored["id"] if stored else store.probes.add_imported(key, host, findings))
    outcome.probes = [probe for probe in probes.stored_probes(store) if probe["id"] in ids] if ids else []
