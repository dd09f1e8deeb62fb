"""Stores runs, a configuration and a server's log in an experiment, new or imported earlier."""

import dataclasses
import re
import uuid

from pgdyno.errors import BadInput, option
from pgdyno.importing import grown_sheets
from pgdyno.importing.gathered import Gathered, Outcome
from pgdyno.importing.labelling import comparable_with, doubtful_keys, place_runs, relabelled, takes_imports
from pgdyno.importing.options import Options
from pgdyno.importing.readers.conf import WHOLE
from pgdyno.importing.readers.runs import Run
from pgdyno.importing.readers.server_log import LoggedHistory
from pgdyno.importing.trial_specs import RunDocument, is_a_correction, laid_over, with_confs
from pgdyno.matrix import goal
from pgdyno.model.conditions import conditions_of
from pgdyno.model.factors import describe_factors
from pgdyno.model.metrics import HEADLINES
from pgdyno.model.plans import ImportedSpec
from pgdyno.model.records import Experiment, Json, Trial
from pgdyno.store.imports import CONF, RUN, SERVER_LOG
from pgdyno.store.store import Store
from pgdyno_agent.formats.files import fingerprint
from pgdyno_agent.formats.spec import ExperimentSpec

UNPAIRED = "Imported runs: unless they were run in random order, drift between them can pass for a difference."


def store_results(store: Store, gathered: Gathered, options: Options, outcome: Outcome) -> None:
    if len(gathered.confs) > 1 and not gathered.runs:
        raise BadInput("the directories hold separate configurations; import each under a name of its own")
    keys = [run.key for run in gathered.runs] + [_log_key(log) for log in filter(None, [gathered.server_log])]
    if not keys and gathered.only_conf is None:
        return
    chosen = _picked(store, options.into) if options.into else None
    holders = {} if chosen else {key: store.imports.holder(key, options.name) for key in keys}
    experiment = chosen or _experiment(store, gathered, options, holders)
    outcome.experiments[experiment.id] = experiment.name
    grown_sheets.recognise(store, experiment, gathered.runs, options)
    entries = {entry.key: entry for entry in store.imports.of(experiment.id)}
    fresh = [run for run in gathered.runs if outcome.count(is_new=not (holders.get(run.key) or run.key in entries))]
    _store_conf(store, experiment, gathered, options, outcome, fresh)
    # With new runs among them, the labels are for those: the file has grown since it was last imported.
    for run in (run for run in gathered.runs if run.key in entries and (options.replace or not fresh)):
        stored, now = store.imports.get(entries[run.key].id).document, _document(run, gathered, options)
        labels = relabelled(stored["labels"], now["labels"], options.replace)
        if (revised := stored | {"labels": labels, "conf": now["conf"] or stored["conf"]}) != stored:
            store.imports.revise(entries[run.key].id, revised)
            outcome.warnings.append("the runs were stored already, and now have the new labels")
    if gathered.server_log:
        _store_log(store, experiment, gathered.server_log, options, outcome)
    if options.objective:
        store.imports.set_goal(experiment.id, dataclasses.replace(experiment.goal, objective=options.objective))
    if UNPAIRED not in experiment.notes and any(run.repeat is None for run in fresh):
        store.experiments.add_note(experiment.id, UNPAIRED)
    outcome.warnings += [*doubtful_keys(options.labels), *place_runs(store, experiment)]
    if fresh and not entries and gathered.is_ordered_by_name:
        outcome.warnings += _chance_baseline(store, experiment, fresh)
    if fresh and not entries and not (options.name or chosen):
        outcome.comparable = comparable_with(store, experiment)


def _chance_baseline(store: Store, experiment: Experiment, runs: list[Run]) -> list[str]:
    """A table states its own order, and so do files that the user names one by one."""
    compared = [each for each in conditions_of(store.trials.of(experiment.id)) if len(each.configurations) > 1]
    if not compared or runs[0].repeat is not None or len({run.source for run in runs}) < 2:
        return []
    choices = describe_factors(compared[0].configurations[0].choices) or "the one without labels"
    return [f"the baseline is {choices}, going by the files' names. To judge against another, pick it as the baseline"]


def _store_conf(
    store: Store, experiment: Experiment, gathered: Gathered, options: Options, outcome: Outcome, fresh: list[Run]
) -> None:
    """It also adds the runs, which come first: a configuration that came with them is not one from before them."""
    confs, runs = store.imports.of(experiment.id, CONF), store.imports.of(experiment.id, RUN)
    document: Json | None = None
    if (settings := gathered.only_conf) is not None:
        is_anew = not confs or (options.replace and gathered.conf_layer == WHOLE)
        document = laid_over(None if is_anew else confs[-1].document, settings, gathered.conf_layer, not gathered.runs)
        together: dict[str, str] = document["settings"]
        gathered.confs = dict.fromkeys(gathered.confs, together)
    if fresh and is_a_correction(runs, confs) and len(confs) > 1 and not document:
        outcome.warnings.append(
            "these runs have the last configuration, and the earlier ones the one before it. If the last was a "
            f"correction, import it again with {option('replace')}"
        )
    for run in fresh:
        _add_run(store, experiment, run, _document(run, gathered, options))
    if document is None:
        return
    is_new = outcome.count(is_new=not confs or confs[-1].document["settings"] != document["settings"])
    if options.replace:
        store.imports.remove(experiment.id, CONF)
        for entry in runs if not gathered.runs else ():
            store.imports.revise(entry.id, entry.document | {"conf": document["settings"]})
    if is_new or options.replace:
        key = fingerprint(["conf", document["settings"]])
        is_taken = not options.replace and key in {each.key for each in confs}
        store.imports.add(experiment.id, CONF, f"{key}-{confs[-1].id}" if is_taken else key, document)
    if is_new and confs and not gathered.runs:
        outcome.warnings.append(_what_became_of(gathered.conf_layer, store, experiment))


def _what_became_of(layer: str, store: Store, experiment: Experiment) -> str:
    documents = with_confs(store.imports.of(experiment.id, RUN), store.imports.of(experiment.id, CONF))
    if len({repr(each["conf"]) for each in documents}) > 1:
        return f"the runs have configurations of their own, and keep them; {option('replace')} gives this one to all"
    return f"these settings {'replace' if layer == WHOLE else 'were laid over'} the earlier configuration"


def _log_key(log: LoggedHistory) -> str:
    return fingerprint(log["checkpoints"] or [log.get("hurried"), log.get("counted")])


def _store_log(store: Store, experiment: Experiment, log: LoggedHistory, options: Options, outcome: Outcome) -> None:
    stored = {entry.key: entry for entry in store.imports.of(experiment.id, SERVER_LOG)}
    servers = {entry.document.get("server") or "" for entry in stored.values()} - {"", log.get("server")}
    if servers and log.get("server") and not options.replace:
        raise BadInput(
            f"this log is of the server {log['server']}, and {experiment.name} has that of {min(servers)}. Import it "
            f"under a name of its own, or give {option('replace')}"
        )
    key = _log_key(log)
    outcome.count(is_new=key not in stored)
    if options.replace:
        store.imports.remove(experiment.id, SERVER_LOG)
    if options.replace or key not in stored:
        store.imports.add(experiment.id, SERVER_LOG, key, {**log, "labels": options.labels})
    else:
        labels = relabelled(stored[key].document["labels"], options.labels, False)
        store.imports.revise(stored[key].id, {**stored[key].document, **log, "labels": labels})


def _picked(store: Store, name: str) -> Experiment:
    found = store.experiments.find(name)
    if not takes_imports(store, found):
        raise BadInput(f"experiment {found.id} was not imported from other tools' files, so it takes no more", "into")
    return found


def _experiment(store: Store, gathered: Gathered, options: Options, holders: dict[str, int | None]) -> Experiment:
    """Where some of it is stored already, or else the imported experiment that the user names, or else a new one."""
    found = next(filter(None, holders.values()), None)
    # Many servers share a configuration, so it picks the experiment only when it comes alone and without a name.
    if not holders and not options.name:
        found = store.imports.holder(fingerprint(["conf", gathered.only_conf]))
    # A table is a whole experiment, unless labels make it a part of one.
    is_whole = any(run.repeat is not None for run in gathered.runs) and not options.labels
    if not found and options.name and not is_whole:
        found = store.imports.open_to_more(options.name)
    if found:
        return store.experiments.find(found)
    if options.name and is_whole and store.imports.open_to_more(options.name):
        gathered.warnings.append(
            "a table is a whole experiment, so this is a new one of that name, as a trend needs. To join the earlier "
            f"one, give {option('into')} or a label"
        )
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
    stem = re.sub(r"\.(txt|log|out|csv|tsv|json|rst|md|eml|xlsx|ods|ya?ml|sql)$", "", title, flags=re.IGNORECASE)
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
