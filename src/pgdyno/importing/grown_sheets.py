"""Recognises the rows of a sheet that were imported before it grew, so that none counts twice."""

import dataclasses

from pgdyno.errors import BadInput, option
from pgdyno.importing.options import Options
from pgdyno.importing.readers.runs import Run
from pgdyno.model.factors import Factors, describe_factors
from pgdyno.model.records import Experiment, Trial
from pgdyno.settings.spellings import meaning
from pgdyno.store.imports import RUN, Entry
from pgdyno.store.store import Store

BEYOND_CHANCE = 3  # So many equal rows are the same ones, whatever their labels.


def _place(repeat: int | None, host: str | None, factors: Factors) -> object:
    return repeat, host, frozenset((key, meaning(key, value)) for key, value in factors.items())


def _has_its_figures(run: Run, trial: Trial) -> bool:
    """The sheet may have gained a column."""
    shared = run.metrics.keys() & trial.metrics.keys()
    return run.state == trial.state and all(run.metrics[name] == trial.metrics[name] for name in shared)


def recognise(store: Store, experiment: Experiment, runs: list[Run], options: Options) -> None:
    """Gives each such run its stored key. Another day's sheet numbers its repeats alike, but has other figures."""
    entries, keys = store.imports.of(experiment.id, RUN), {run.key for run in runs}
    stored, trials = {entry.key for entry in entries}, {trial.id: trial for trial in store.trials.of(experiment.id)}
    places: dict[object, list[tuple[Entry, Trial]]] = {}
    for entry in (entry for entry in entries if entry.key not in keys and entry.trial_id):
        place = _place(*(entry.document[key] for key in ("repeat", "host", "factors")))
        places.setdefault(place, []).append((entry, trials[entry.trial_id or 0]))
    same, changed, relabelled = (list[tuple[Run, Entry, Trial]]() for _ in range(3))
    for run in (run for run in runs if run.repeat is not None and run.key not in stored):
        labels, there = options.labels_of(run), places.get(_place(run.repeat, run.host, run.factors), [])
        alike = [pair for pair in there if labels in ({}, pair[0].document["labels"])]
        if pair := next((pair for pair in (*alike, *there) if _has_its_figures(run, pair[1])), None):
            (same if pair in alike else relabelled).append((run, *pair))
            there.remove(pair)
        elif alike:
            changed.append((run, *alike[-1]))
    same += relabelled if len(relabelled) >= BEYOND_CHANCE else []
    if len(same) <= len(changed):
        return
    if changed and not options.replace:
        run = changed[0][0]
        raise BadInput(
            f"{run.source.name} has rows that are stored already, but other figures for repeat {run.repeat} of "
            f"{describe_factors(run.factors) or 'its runs'}. If that is a correction, give {option('replace')}"
        )
    for run, entry, trial in (*same, *changed):
        run.key = entry.key
        if run.metrics.items() - trial.metrics.items() or run.state != trial.state:
            now = dataclasses.replace(
                trial, metrics=run.metrics, state=run.state, error=run.error, warnings=run.warnings
            )
            store.imports.record(now, store.trials.details(trial.id))
