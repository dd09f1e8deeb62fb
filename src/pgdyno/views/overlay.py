"""Trials looked at closely, alone or side by side: their percentile curves, and all that differed."""

import itertools
import math
from collections.abc import Sequence
from typing import TypedDict, cast

from pgdyno.errors import BadInput
from pgdyno.model.records import Experiment, Json, Named, Trial, median_trial
from pgdyno.model.setups import AutovacuumRun, Details, DriverFacts, Series, TimedCheckpoint, Work
from pgdyno.results.differences import are_alike, circumstances, disk_of
from pgdyno.results.differences import differences as differences_of_two
from pgdyno.store.cache import remembered
from pgdyno.store.store import Store
from pgdyno.views import artefacts, cached, summaries, timelines
from pgdyno.views.artefacts import BundleFile
from pgdyno.views.summaries import TrialDocument, TrialOutcome
from pgdyno.views.timelines import Spike
from pgdyno_agent.formats.bundle import HostFacts, RateStep, Replayed, SettingRow, StoredHistogram
from pgdyno_agent.formats.histogram import Histogram

MOST_OVERLAID = 8  # As many colours as can be told apart.
POINTS_FOR_EACH_NINE = 20


class Percentile(TypedDict):
    percentile: float
    latency_ms: float


class Differing(TypedDict):
    """The values are in the trials' order. One is null where its trial does not state it."""

    key: str
    values: list[object]


class OverlaidTrial(TrialDocument):
    experiment: Named
    checkpoints: list[TimedCheckpoint]
    percentiles: list[Percentile]
    has_series: bool


class Overlay(TypedDict):
    trials: list[OverlaidTrial]
    differences: list[Differing]


def overlay(
    store: Store, trial_ids: Sequence[int], experiments: Sequence[Experiment] = (), condition: int = 1
) -> Overlay:
    """Experiments are stood for by typical trials. One alone shows its baseline and its best configurations.

    `condition` is a place among the first experiment's, from 1.
    """
    wanted, given = list(trial_ids), None
    for experiment in experiments[: MOST_OVERLAID + 1]:
        most = MOST_OVERLAID if len(experiments) == 1 and not wanted else 1
        findings = cached.findings_of(store, experiment)
        if given is None and findings:
            given = findings[min(condition, len(findings)) - 1].advice["condition"]
        finding = min(findings, key=lambda each: each.advice["condition"] != given, default=None)
        if not (typical := typical_trials(store, experiment, finding, most) if finding else []):
            raise BadInput(f"experiment {experiment.id} has no measured trial to compare")
        wanted += typical
    wanted = list(dict.fromkeys(wanted))
    if len(wanted) > MOST_OVERLAID or len(experiments) > MOST_OVERLAID:
        raise BadInput(f"at most {MOST_OVERLAID} trials or experiments can be overlaid")
    owners = [store.experiments.find(store.catalogue.experiment_of(number)) for number in wanted]
    pairs = [(store.trials.get(number), timelines.read(store, number)[0]) for number in wanted]
    return {
        "trials": [
            {
                **summaries.trial_document(trial),
                "experiment": {"id": owner.id, "name": owner.name},
                "checkpoints": details.get("checkpoints") or [],
                "percentiles": percentiles(details.get("histogram")),
                "has_series": bool(len(timelines.read(store, trial.id)[1].seconds)),
            }
            for owner, (trial, details) in zip(owners, pairs, strict=True)
        ],
        "differences": differences(pairs),
    }


@remembered
def typical_trials(store: Store, experiment: Experiment, finding: cached.Finding, most: int) -> list[int]:
    """The median trial of the baseline, then of the configurations that gained most."""
    trials, objective = cached.trials_of(store, experiment), finding.advice["objective"]
    baseline, *others = zip(finding.advice["comparison"], finding.trials, strict=True)
    others.sort(key=lambda pair: math.inf if pair[0]["gain_pct"] is None else -pair[0]["gain_pct"])
    medians = []
    for _, ids in [baseline, *others]:
        measured = [trials[number] for number in ids if number in trials and trials[number].state == "done"]
        medians += [median.id] if (median := median_trial(measured, objective)) else []
        if len(medians) == most:
            break
    return medians


def differences(pairs: Sequence[tuple[Trial, Details]]) -> list[Differing]:
    sides = [(trial.setup, details) for trial, details in pairs]
    labels = [{**trial.factors, "host": trial.host, "disk": disk_of(trial)} for trial, _ in pairs]
    keys = [key for own in labels for key in own if not are_alike(key, *{each.get(key) for each in labels} - {None})]
    keys += [found["key"] for both in itertools.combinations(sides, 2) for found in differences_of_two(*both)]
    facts = [own | circumstances(*side) for own, side in zip(labels, sides, strict=True)]
    return [{"key": key, "values": [own.get(key) for own in facts]} for key in dict.fromkeys(keys)]


def percentiles(stored: StoredHistogram | None) -> list[Percentile]:
    """Evenly spaced in nines, out to the worst response."""
    if not stored or not stored["count"]:
        return []
    histogram = Histogram.from_json(stored)
    steps = range(math.floor(POINTS_FOR_EACH_NINE * math.log10(histogram.count)) + 1)
    percents = [round(100 - 100 / 10 ** (step / POINTS_FOR_EACH_NINE), 10) for step in steps]
    return [{"percentile": each, "latency_ms": histogram.percentile(each) / 1000} for each in [*percents, 100]]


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
    has_a_peer = baseline and baseline.id != trial.id and trial.state == "done"
    sides = [(baseline, timelines.read(store, baseline.id)[0]), (trial, details)] if baseline and has_a_peer else []
    stored = cast(TrialInFull, {**summaries.trial_document(trial), **details})
    return stored | {
        "host": trial.host,
        "host_facts": details.get("host"),
        "experiment": {"id": experiment.id, "name": experiment.name, "objective": experiment.goal.objective},
        "baseline_trial": baseline.id if baseline else None,
        "differences": differences(sides),
        "spikes": timeline.spikes(details.get("checkpoints") or []),
        "median_second": timeline.median_second(),
        "has_series": bool(len(timeline.seconds)),
        "percentiles": percentiles(details.get("histogram")),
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
