"""One trial looked at closely: its worst seconds, its percentile curve, and how it differs from the baseline."""

import bisect
import heapq
import math

import numpy as np

from pgdyno.model.records import Json, Trial
from pgdyno.store.store import Store
from pgdyno.usecases import artefacts, digests, overlay, results

MOST_SPIKES = 5
SECONDS_BETWEEN_SPIKES = 5


def examine(store: Store, trial_id: int) -> Json:
    """All that is stored of a trial, and what is worked out from that."""
    experiment = store.experiments.find(store.catalogue.experiment_of(trial_id))
    trial, details = store.trials.get(trial_id), store.trials.details(trial_id)
    baseline = _baseline_of(store, trial, digests.findings_of(store, experiment))
    differences = []
    if baseline and baseline.id != trial.id and trial.state == "done":
        theirs = store.catalogue.details_without_series(baseline.id)
        differences = overlay.differences([(trial, details), (baseline, theirs)])
    series = details.get("series") or {}
    return {
        **results.trial_document(trial),
        **details,
        "host": trial.host,
        "host_facts": details.get("host"),
        "experiment": {"id": experiment.id, "name": experiment.name, "objective": experiment.goal.objective},
        "baseline_trial": baseline and baseline.id,
        "differences": differences,
        "spikes": spikes(series, details.get("checkpoints") or []),
        "median_second": _median_second(series),
        "percentiles": overlay.percentiles(details.get("histogram")),
        "files": artefacts.files_of(trial),
    }


def _baseline_of(store: Store, trial: Trial, findings: list[digests.Finding]) -> Trial | None:
    """The baseline's trial in the same repeat, or else in another. A search's trials belong to no finding."""
    own = [finding for finding in findings if any(trial.id in row for row in finding.trials)] or findings
    candidates = [store.trials.get(number) for number in own[0].trials[0][:100]] if own else []
    return min(
        (each for each in candidates if each.state == "done"),
        key=lambda each: (each.id != trial.id, each.repeat != trial.repeat, each.host != trial.host),
        default=None,
    )


def spikes(series: Json, checkpoints: list[Json]) -> list[Json]:
    """The measured seconds with the worst responses, each with what the server and the host were doing."""
    seconds, worst = series.get("second", []), series.get("max_ms", [])
    measured = (index for index, value in enumerate(worst) if value is not None and seconds[index] >= 0)
    chosen: list[int] = []
    for index in heapq.nlargest(MOST_SPIKES * 2 * SECONDS_BETWEEN_SPIKES, measured, key=worst.__getitem__):
        if all(abs(seconds[index] - seconds[other]) >= SECONDS_BETWEEN_SPIKES for other in chosen):
            chosen.append(index)
    return [
        {name: column[index] for name, column in series.items()}
        | {"checkpoint_phase": _phase(checkpoints, seconds[index] - worst[index] / 1000, seconds[index] + 1)}
        for index in chosen[:MOST_SPIKES]
    ]


def _median_second(series: Json) -> Json:
    """Each column's own median over the measured seconds, to hold a spike against."""
    first = bisect.bisect_left(series.get("second", []), 0)
    columns = {name: np.array(column[first:], dtype=float) for name, column in series.items() if name != "second"}
    return {name: float(np.nanmedian(column)) for name, column in columns.items() if not np.isnan(column).all()}


def _phase(checkpoints: list[Json], begin: float, end: float) -> str | None:
    """A response is counted in the second when it ends, so the cause may lie anywhere in its length before."""
    phase = None
    for checkpoint in checkpoints:
        written = math.inf if checkpoint.get("write_s") is None else checkpoint["start"] + checkpoint["write_s"]
        if written < end and written + (checkpoint.get("sync_s") or 0) > begin:
            return "sync"
        if checkpoint["start"] < end and written > begin:
            phase = "write"
    return phase
