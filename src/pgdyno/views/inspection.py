"""One trial looked at closely: its worst seconds, its percentile curve, and how it differs from the baseline."""

from typing import cast

from pgdyno.model.records import Json, Trial
from pgdyno.model.setups import AutovacuumRun, DriverFacts, Series, TimedCheckpoint, Work
from pgdyno.store.store import Store
from pgdyno.views import artefacts, cached, overlay, summaries, timelines
from pgdyno.views.artefacts import BundleFile
from pgdyno.views.overlay import Differing, Percentile
from pgdyno.views.summaries import TrialOutcome
from pgdyno.views.timelines import Spike
from pgdyno_agent.formats.bundle import HostFacts, RateStep, Replayed, SettingRow, StoredHistogram


class TrialInFull(TrialOutcome, total=False):
    """`differences` has the baseline's values first. `settings` has the rows of pg_settings."""

    experiment: Json
    engine: Json
    driver: DriverFacts
    host_facts: HostFacts | None
    settings: dict[str, SettingRow]
    histogram: StoredHistogram
    checkpoints: list[TimedCheckpoint]
    series: Series
    rates: list[RateStep]
    replay: Replayed
    work: Work
    autovacuum: list[AutovacuumRun]
    source: str
    baseline_trial: int | None
    differences: list[Differing]
    spikes: list[Spike]
    median_second: dict[str, float]
    has_series: bool
    percentiles: list[Percentile]
    files: list[BundleFile]


def examine(store: Store, trial_id: int) -> TrialInFull:
    """All that is stored of a trial but its series, and what is worked out from that."""
    experiment = store.experiments.find(store.catalogue.experiment_of(trial_id))
    trial, (details, timeline) = store.trials.get(trial_id), timelines.read(store, trial_id)
    baseline = _baseline_of(store, trial, cached.findings_of(store, experiment))
    differences = []
    if baseline and baseline.id != trial.id and trial.state == "done":
        theirs = timelines.read(store, baseline.id)[0]
        differences = overlay.differences([(baseline, theirs), (trial, details)])
    stored = cast(TrialInFull, {**summaries.trial_document(trial), **details})
    return stored | {
        "host": trial.host,
        "host_facts": details.get("host"),
        "experiment": {"id": experiment.id, "name": experiment.name, "objective": experiment.goal.objective},
        "baseline_trial": baseline.id if baseline else None,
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
