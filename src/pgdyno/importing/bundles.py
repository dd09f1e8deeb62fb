"""Takes in bundles that `ansible-playbook` or another home produced."""

import shutil
from collections import Counter
from pathlib import Path

from pgdyno.importing.gathered import Outcome
from pgdyno.importing.options import checked_name
from pgdyno.importing.readers.runs import Findings
from pgdyno.matrix import goal
from pgdyno.model.hosts import kind_of
from pgdyno.model.records import Bundle, Experiment, Result
from pgdyno.results import probes
from pgdyno.results.bundle import read_bundle
from pgdyno.results.result import result_of
from pgdyno.store.experiments import Host
from pgdyno.store.store import Store
from pgdyno_agent.formats.spec import ExperimentSpec


def inspect_bundles(folders: list[Path]) -> Findings:
    counts = Counter(trials=0, probes=0)
    warnings: dict[str, None] = {}
    for bundle in map(read_bundle, folders):
        if "probe" in bundle.spec:
            probes.findings_of(bundle)
            counts["probes"] += 1
        else:
            warnings |= dict.fromkeys(warning.message for warning in result_of(bundle).warnings)
            counts["trials"] += 1
    return Findings(facts=dict(counts), warnings=list(warnings))


def store_bundles(store: Store, folders: list[Path], name: str | None, outcome: Outcome) -> None:
    """A bundle that is stored already is passed over."""

    def copy(folder: Path, destination: Path) -> Path:
        outcome.copies.append(destination)
        destination.mkdir(parents=True, exist_ok=True)
        for file in folder.iterdir():
            if file.is_file() and not file.is_symlink():
                shutil.copyfile(file, destination / file.name)
        return destination

    for folder in folders:
        bundle = read_bundle(folder)
        bundle_id = bundle.manifest["id"]
        if "probe" in bundle.spec:
            if outcome.count(is_new=not store.probes.has_bundle(bundle_id)):
                probes.add_probe(store, bundle, copy(folder, store.home / "probes" / "imported" / bundle_id))
            continue
        experiment = _experiment(store, bundle.spec["experiment"], name)
        outcome.experiments[experiment.id] = experiment.name
        if outcome.count(is_new=not store.trials.has_bundle(bundle_id)):
            kept = copy(folder, store.folder(experiment.id) / "imported" / bundle_id)
            _add_trial(store, experiment, bundle, result_of(bundle), kept)


def _experiment(store: Store, header: ExperimentSpec, name: str | None) -> Experiment:
    name = checked_name(header["name"] if name is None else name)
    goal.resolve(dict(header["goal"]))
    return store.experiments.with_uid(header["uid"]) or store.experiments.add({**header, "name": name}, "done")


def _add_trial(store: Store, experiment: Experiment, bundle: Bundle, result: Result, copy: Path) -> None:
    hosts, name = store.experiments.hosts(experiment.id), bundle.manifest["host"]
    if name not in hosts and "host" in bundle.parts:
        facts = bundle.parts["host"] | {"driver": result.setup["driver"]}
        hosts[name] = Host(name, kind_of(facts, {host.kind: host.facts for host in hosts.values()}), facts, {})
        store.experiments.add_host(experiment.id, hosts[name])
    kind = hosts[name].kind if name in hosts else None
    store.trials.record(store.trials.append(experiment.id, bundle.spec, kind, name), result, copy)
