"""One trial looked at closely: its worst seconds, its percentile curve, and how it differs from the baseline."""

from pgdyno.model.records import Json, Trial
from pgdyno.store.store import Store
from pgdyno.views import artefacts, cached, overlay, summaries, timelines


def examine(store: Store, trial_id: int) -> Json:
    """All that is stored of a trial but its series, and what is worked out from that."""
    experiment = store.experiments.find(store.catalogue.experiment_of(trial_id))
    trial, (details, timeline) = store.trials.get(trial_id), timelines.read(store, trial_id)
    baseline = _baseline_of(store, trial, cached.findings_of(store, experiment))
    differences = []
    if baseline and baseline.id != trial.id and trial.state == "done":
        theirs = timelines.read(store, baseline.id)[0]
        differences = overlay.differences([(baseline, theirs), (trial, details)])
    return {
        **summaries.trial_document(trial),
        **details,
        "host": trial.host,
        "host_facts": details.get("host"),
        "experiment": {"id": experiment.id, "name": experiment.name, "objective": experiment.goal.objective},
        "baseline_trial": baseline and baseline.id,
        "differences": differences,
        "spikes": timeline.spikes(details.get("checkpoints") or []),
        "median_second": timeline.median_second(),
        "has_series": bool(len(timeline.seconds)),
        "percentiles": overlay.percentiles(details.get("histogram")),
        "files": artefacts.files_of(trial),
    }


def _baseline_of(store: Store, trial: Trial, findings: list[cached.Finding]) -> Trial | None:
    """The baseline's trial in the same repeat, or else in another. A search's trials belong to no finding."""
    own = [finding for finding in findings if any(trial.id in row for row in finding.trials)] or findings
    candidates = [store.trials.get(number) for number in own[0].trials[0][:100]] if own else []
    return min(
        (each for each in candidates if each.state == "done"),
        key=lambda each: (each.id != trial.id, each.repeat != trial.repeat, each.host != trial.host),
        default=None,
    )
