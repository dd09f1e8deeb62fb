"""A server's history, from its log or an observation, and the advice from it."""

import dataclasses
import math
from typing import NotRequired, cast

from pgdyno.history import checkpoint_advice
from pgdyno.history.checkpoint_advice import UnmeasuredAdvice
from pgdyno.history.checkpoint_history import History, HistorySummary, LoggedCheckpoint, history_from
from pgdyno.history.checkpoint_settings import TIMEOUT, forcing_bytes, in_force, text_of
from pgdyno.history.history_matrix import matrix_to_test
from pgdyno.importing.readers.server_log import distinct_complaints
from pgdyno.model.factors import within
from pgdyno.model.records import Experiment, Json, Named
from pgdyno.model.words import plural
from pgdyno.observing import sizing
from pgdyno.observing.figures import Observed
from pgdyno.observing.findings import findings_of
from pgdyno.observing.observations import observation_of
from pgdyno.observing.records import Finding, Observation
from pgdyno.observing.stand_in import matrix_for
from pgdyno.results.checkpoint_log import Logged
from pgdyno.store.imports import CONF, SERVER_LOG
from pgdyno.store.store import Store
from pgdyno.views import observations
from pgdyno.views.observations import ObservationDocument
from pgdyno_agent.formats.log_times import FIRST_REAL_TIME, doubts_about, undatable

UNMEASURED = "Unmeasured: this is arithmetic on what was observed, and no benchmark has tested it."


class DatedCheckpoint(LoggedCheckpoint):
    at_s: float | None


class HistoryDocument(Named):
    """`in_force` has each checkpoint setting's `value`, and what it is known `from`.

    An `observation` has `findings`, heaviest first, and counts its checkpoints without listing them.
    """

    summary: HistorySummary
    checkpoints: list[DatedCheckpoint]
    in_force: dict[str, dict[str, str]]
    settings: dict[str, str]
    advice: UnmeasuredAdvice
    matrix: str | None
    findings: NotRequired[list[Finding]]
    observation: NotRequired[ObservationDocument]


def history_of(store: Store, experiment: Experiment) -> HistoryDocument | None:
    """None unless the experiment is an observation, or has a server's log, or a configuration and nothing else."""
    if observation := observation_of(store, experiment):
        return _observed(experiment, observation)
    logs = [entry.document for entry in store.imports.of(experiment.id, SERVER_LOG)]
    confs = [entry.document["settings"] for entry in store.imports.of(experiment.id, CONF)]
    if not logs and (not confs or store.trials.counts(experiment.id)):
        return None
    from pgdyno.importing.options import disk_bytes  # The readers are slow to import.

    labels = {key: value for log in logs for key, value in log["labels"].items()}
    settings = confs[-1] if confs else {}
    settings |= within("settings", labels)
    history = _history(logs)
    changes = {change["name"]: change["value"] for log in logs for change in log["changes"]}
    now = in_force(history, settings, changes, max((log["versions"] for log in logs), default=[9.0, 99]))
    history = dataclasses.replace(
        history, forcing_bytes=forcing_bytes(now), timeout_s=math.inf if TIMEOUT in changes else now.values[TIMEOUT]
    )
    advice = checkpoint_advice.advise(history, now, disk_bytes(labels))
    zones = {zone for log in logs for zone in log.get("zones", [])}
    advice["notes"] += doubts_about(zones)
    if unread := sum(log.get("unreadable", 0) for log in logs):
        advice["notes"].append(f"{plural(unread, 'line')} on checkpoints could not be read, so some are missing here.")
    origin = min((row["start"] for row in history.rows if row["start"] is not None), default=0)
    return {
        "id": experiment.id,
        "name": experiment.name,
        "summary": history.summary(),
        "checkpoints": [_dated(row, origin, not undatable(zones)) for row in history.rows],
        "in_force": {name: {"value": text_of(name, v), "from": now.origins[name]} for name, v in now.values.items()},
        "settings": settings,
        "advice": advice,
        "matrix": matrix_to_test(experiment.name, history, now, advice, settings),
    }


def _observed(experiment: Experiment, observation: Observation) -> HistoryDocument:
    seen, findings = Observed(observation), findings_of(Observed(observation))
    now, changes = sizing.in_force(seen), {name: value for each in findings for name, value in each["settings"].items()}
    timed, requested = (round(seen.total(f"checkpoints_{cause}")) for cause in ("timed", "requested"))
    listed = ", ".join(f"{name} = {value}" for name, value in changes.items())
    summary = (
        f"Set {listed}. {UNMEASURED}"
        if changes
        else "No setting stands out."
        if observation["stretches"]
        else "No rate is known yet."
    )
    counted = {"completed": timed + requested, "timed": timed, "requested": requested}
    rates = {"wal_bytes_per_s": seen.rate("wal_bytes"), "peak_wal_bytes_per_s": seen.peak("wal_bytes")}
    return {
        "id": experiment.id,
        "name": experiment.name,
        "summary": cast(HistorySummary, history_from([]).summary() | counted | rates),
        "checkpoints": [],
        "in_force": {name: {"value": text_of(name, v), "from": now.origins[name]} for name, v in now.values.items()},
        "settings": {name: row["value"] for name, row in observation["settings"].items() if not row["is_default"]},
        "advice": {
            "measured": False,
            "verdict": "change" if changes else "keep" if observation["stretches"] else "unknown",
            "summary": summary,
            "settings": changes,
            "longer": {},
            "arithmetic": [step for each in findings for step in each.get("arithmetic", [])],
            "notes": observations.notes_on(seen),
        },
        "matrix": matrix_for(experiment.name, seen, findings),
        "findings": findings,
        "observation": observations.document(observation),
    }


def _history(logs: list[Json]) -> History:
    hurried = distinct_complaints(each for log in logs for each in log.get("hurried", []))
    counted = [{cause: log["counted"][cause] for cause in ("timed", "requested")} for log in logs if "counted" in log]
    return History(history_from(_merged(logs)).rows, [gap for _, gap in hurried], counted[-1] if counted else {})


def _merged(logs: list[Json]) -> list[Logged]:
    """A log that has grown since it was first imported repeats its earlier checkpoints."""
    checkpoints = [each for log in logs for each in log["checkpoints"]]
    if len(logs) < 2 or any(each["start"] is None for each in checkpoints):
        return checkpoints
    merged: list[Logged] = []
    for each in sorted(checkpoints, key=lambda each: each["start"]):
        last = merged[-1] if merged else None
        if (
            last
            and each["start"] - last["start"] < 1
            and len({c["total_s"] for c in (last, each) if "total_s" in c}) < 2
        ):
            merged[-1] = last | each | {"cause": last["cause"] if each["cause"] == "unknown" else each["cause"]}
        else:
            merged.append(each)
    return merged


def _dated(row: Json, origin: float, has_dates: bool) -> DatedCheckpoint:
    """Syslog's times have no year: they order checkpoints, and date none."""
    start = row["start"]
    at_s = None if start is None else round(start - origin, 3)
    return cast(
        DatedCheckpoint,
        row | {"start": start if has_dates and start and start >= FIRST_REAL_TIME else None, "at_s": at_s},
    )
