"""Takes in bundles that `ansible-playbook` or another home produced."""

import os
import shutil
from collections import Counter
from pathlib import Path

from pgdyno.analysis.result import result_of
from pgdyno.errors import BadInput
from pgdyno.matrix import goal
from pgdyno.matrix.matrix import check_name
from pgdyno.model.hosts import kind_of
from pgdyno.model.records import Bundle, Experiment, Json, Result
from pgdyno.readers.bundle import find_bundles, read_bundle
from pgdyno.store.experiments import Host
from pgdyno.store.store import Store
from pgdyno.usecases import probing


def _bundle_folders(sources: list[Path]) -> list[Path]:
    folders = []
    for source in sources:
        if not os.path.exists(source):
            raise BadInput(f"there is no file or folder {source}")
        if not (found := find_bundles(source)):
            raise BadInput(f"{source} holds no bundle (a folder with a bundle.json)")
        folders += found
    return folders


def inspect(sources: list[Path]) -> Json:
    """What an import would take in."""
    counts = Counter(trials=0, probes=0)
    warnings: dict[str, None] = {}
    for bundle in map(read_bundle, _bundle_folders(sources)):
        if "probe" in bundle.spec:
            probing.findings_of(bundle)
            counts["probes"] += 1
        else:
            warnings |= dict.fromkeys(warning.message for warning in result_of(bundle).warnings)
            counts["trials"] += 1
    return {"kind": "bundle", **counts, "warnings": list(warnings)}


def import_bundles(store: Store, sources: list[Path], name: str | None = None) -> Json:
    """All or nothing. A bundle that is stored already is passed over."""
    folders = _bundle_folders(sources)
    copies: list[Path] = []
    experiments: dict[int, str] = {}

    def copy(folder: Path, destination: Path) -> Path:
        copies.append(destination)
        destination.mkdir(parents=True, exist_ok=True)
        for file in folder.iterdir():
            if file.is_file() and not file.is_symlink():
                shutil.copyfile(file, destination / file.name)
        return destination

    try:
        with store.transaction():
            for folder in folders:
                bundle = read_bundle(folder)
                bundle_id = bundle.manifest["id"]
                if "probe" in bundle.spec:
                    if not store.probes.has_bundle(bundle_id):
                        probing.add_probe(store, bundle, copy(folder, store.home / "probes" / "imported" / bundle_id))
                    continue
                experiment = _experiment(store, bundle.spec["experiment"], name)
                experiments[experiment.id] = experiment.name
                if not store.trials.has_bundle(bundle_id):
                    kept = copy(folder, store.folder(experiment.id) / "imported" / bundle_id)
                    _add_trial(store, experiment, bundle, result_of(bundle), kept)
    except BaseException:
        for kept in copies:
            shutil.rmtree(kept, ignore_errors=True)
        raise
    return {
        "kind": "bundle",
        "imported": len(copies),
        "already_stored": len(folders) - len(copies),
        "experiments": [{"id": number, "name": title} for number, title in experiments.items()],
    }


def _experiment(store: Store, header: Json, name: str | None) -> Experiment:
    try:
        name = check_name(header["name"] if name is None else name)
    except ValueError as error:
        raise BadInput(f"name: {error}") from None
    goal.resolve(header["goal"])
    return store.experiments.with_uid(header["uid"]) or store.experiments.add({**header, "name": name}, "done")


def _add_trial(store: Store, experiment: Experiment, bundle: Bundle, result: Result, copy: Path) -> None:
    hosts, name = store.experiments.hosts(experiment.id), bundle.manifest["host"]
    try:
        if name not in hosts:
            facts = {**bundle.parts["host"], "driver": result.setup["driver"]}
            hosts[name] = Host(name, kind_of(facts, {host.kind: host.facts for host in hosts.values()}), facts, {})
            store.experiments.add_host(experiment.id, hosts[name])
        store.trials.record(store.trials.append(experiment.id, bundle.spec, hosts[name].kind, name), result, copy)
    except (LookupError, TypeError, ValueError) as error:
        raise BadInput(f"bundle {bundle.spec['key']} is damaged: {error!r}") from error
