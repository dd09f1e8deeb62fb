"""Stores runs, a configuration and a server's log in an experiment, new or imported earlier."""

import dataclasses
import re
import uuid
from typing import cast

from pgdyno.errors import BadInput
from pgdyno.importing import trial_specs
from pgdyno.importing.gathered import Gathered
from pgdyno.importing.missing_labels import signs_of_missing_labels
from pgdyno.importing.options import Options
from pgdyno.importing.outcome import Outcome
from pgdyno.importing.readers.runs import Run
from pgdyno.importing.trial_specs import RunDocument
from pgdyno.matrix import goal
from pgdyno.model.metrics import HEADLINES
from pgdyno.model.plans import ImportedSpec
from pgdyno.model.records import Experiment, Json, Trial
from pgdyno.store.imports import CONF, RUN, SERVER_LOG, Entry
from pgdyno.store.store import Store
from pgdyno_agent.formats.files import fingerprint
from pgdyno_agent.formats.spec import ExperimentSpec

UNPAIRED = "Imported runs: unless they were run in random order, drift between them can pass for a difference."


def store_results(store: Store, gathered: Gathered, options: Options, outcome: Outcome) -> None:
    if len(gathered.confs) > 1 and not gathered.runs:
        raise BadInput("the folders hold separate configurations; import each under a name of its own")
    server = _server_documents(gathered, options)
    keys = [*(run.key for run in gathered.runs), *(key for _, key, _ in server)]
    if not keys:
        return
    holders = {key: store.imports.holder(key, options.name) for key in keys}
    experiment = _experiment(store, gathered, options, holders)
    outcome.experiments[experiment.id] = experiment.name
    entries = {entry.key: entry for entry in store.imports.of(experiment.id)}
    fresh = [run for run in gathered.runs if outcome.count(is_new=holders[run.key] is None)]
    for run in fresh:
        _add_run(store, experiment, run, _document(run, gathered, options))
    # With new runs among them, the labels are for those: the file has grown since it was last imported.
    for run in (run for run in gathered.runs if run.key in entries and not fresh):
        stored, now = entries[run.key].document, _document(run, gathered, options)
        revised = stored | {"labels": stored["labels"] | now["labels"], "conf": now["conf"] or stored["conf"]}
        if revised != stored:
            store.imports.revise(entries[run.key].id, revised)
            outcome.warnings.append("the runs were stored already, and now have the new labels")
    for kind, key, document in server:
        if outcome.count(is_new=key not in entries):
            store.imports.add(experiment.id, kind, key, document)
        elif "labels" in document:
            labels = entries[key].document["labels"] | document["labels"]
            store.imports.revise(entries[key].id, document | {"labels": labels})
    if options.objective:
        store.imports.set_goal(experiment.id, dataclasses.replace(experiment.goal, objective=options.objective))
    if UNPAIRED not in experiment.notes and any(run.repeat is None for run in fresh):
        store.experiments.add_note(experiment.id, UNPAIRED)
    _place_runs(store, experiment, outcome)


def _server_documents(gathered: Gathered, options: Options) -> list[tuple[str, str, Json]]:
    documents: list[tuple[str, str, Json]] = []
    if (log := gathered.server_log) is not None:
        documents.append((SERVER_LOG, fingerprint(log["checkpoints"]), {**log, "labels": options.labels}))
    if (settings := gathered.only_conf) is not None:
        documents.append((CONF, fingerprint(["conf", settings]), {"settings": settings, "alone": not gathered.runs}))
    return documents


def _experiment(store: Store, gathered: Gathered, options: Options, holders: dict[str, int | None]) -> Experiment:
    """Where some of it is stored already, or else the imported experiment that the user names, or else a new one."""
    keys = list(holders)
    # Many servers share a configuration, so it picks the experiment only when it comes alone.
    telling = keys[:-1] if gathered.only_conf is not None and len(keys) > 1 else keys
    found = next(filter(None, (holders[key] for key in telling)), None)
    # A table is a whole experiment, unless labels make it a part of one.
    is_whole = any(run.repeat is not None for run in gathered.runs) and not options.labels
    if not found and options.name and not is_whole:
        found = store.imports.open_to_more(options.name)
    if found:
        return store.experiments.find(found)
    measured = dict.fromkeys(name for run in gathered.runs for name in run.metrics)
    objective = next((name for name in ("notpm", *HEADLINES, *measured) if name in measured), "tps")
    wanted = goal.resolve({"objective": objective} | gathered.goal).as_spec()
    header: ExperimentSpec = {
        "uid": uuid.uuid4().hex[:16],
        "name": options.name or _default_name(gathered.title),
        "goal": wanted,
    }
    return store.experiments.add(header, "done")


def _default_name(title: str) -> str:
    stem = re.sub(r"\.(txt|log|out|csv|tsv|json|rst|md|eml)$", "", title, flags=re.IGNORECASE)
    name = "".join(filter(str.isprintable, stem))[:80].strip(". ")
    return f"import-{name}" if name.isdigit() else name or "import"


def _document(run: Run, gathered: Gathered, options: Options) -> RunDocument:
    metrics = run.metrics
    offered = metrics.get("transactions", 0) + metrics.get("skipped", 0) + metrics.get("failed", 0)
    share_done = metrics["transactions"] / offered if metrics.get("transactions") else 1
    return {
        "factors": run.factors,
        "workload": run.workload,
        "setup": run.setup,
        "repeat": run.repeat,
        "stage": run.stage,
        "aborted": run.aborted,
        "host": run.host,
        "host_kind": run.host_kind,
        "stand_in": run.stand_in,
        "source": run.source.name,
        "labels": options.labels_of(run),
        "conf": gathered.conf_of(run),
        "offered_load": metrics.get("notpm", metrics.get("tps", 0)) / share_done,
    }


def _add_run(store: Store, experiment: Experiment, run: Run, document: RunDocument) -> None:
    unplaced: ImportedSpec = {"block": 0, "repeat": 0, "combination": 0, "factors": {}, "storage": {"stand_in": None}}
    trial_id = store.trials.append(experiment.id, {**unplaced, "stage": run.stage, "expected_s": 0})
    outcome = {key: getattr(run, key) for key in ("error", "started", "finished", "metrics", "warnings")}
    store.imports.record(Trial(trial_id, 0, 0, {}, run.state, **outcome), {**run.details, "source": run.source.name})
    store.imports.add(experiment.id, RUN, run.key, dict(document), trial_id)


def _place_runs(store: Store, experiment: Experiment, outcome: Outcome) -> None:
    if not (entries := store.imports.of(experiment.id, RUN)):
        return
    confs = store.imports.of(experiment.id, CONF)
    documents = [_with_conf(entry, confs) for entry in entries]
    specs = trial_specs.specs_for(documents)
    for entry, spec in zip(entries, specs, strict=True):
        assert entry.trial_id
        store.imports.place(entry.trial_id, spec)
    outcome.warnings += signs_of_missing_labels(specs, documents)


def _with_conf(run: Entry, confs: list[Entry]) -> RunDocument:
    """A run that came without a configuration has the last before it, or else the first that came without runs."""
    earlier = [conf for conf in confs if conf.id < run.id]
    shared = [*earlier[-1:], *(conf for conf in confs if conf.document["alone"])]
    document = cast(RunDocument, run.document)
    return document | {"conf": shared[0].document["settings"]} if document["conf"] is None and shared else document
