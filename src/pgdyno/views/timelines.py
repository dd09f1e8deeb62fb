"""A trial second by second: thinned to what a chart has pixels for, and searched for its worst seconds."""

import functools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import numpy as np

from pgdyno.explaining import stalls
from pgdyno.model.setups import BACKGROUND, WAIT, Details, Series, TimedCheckpoint
from pgdyno.results.time_series import with_the_worst
from pgdyno.store.store import Store

MOST_KEPT_READ = 16
MOST_SPIKES = 5
SECONDS_BETWEEN_SPIKES = 5


class Line(TypedDict):
    seconds: list[float]
    values: list[float]


class Outline(TypedDict):
    """`extent` is the whole trial's start and end."""

    extent: list[float] | None
    is_thinned: bool
    lines: dict[str, Line]


# A row of the series, with the `checkpoint_phase` that it overlaps, and what the server was `doing`.
Spike = dict[str, float | str | None]


@dataclass(frozen=True)
class Timeline:
    """A value that is missing is NaN."""

    seconds: np.ndarray
    columns: dict[str, np.ndarray]

    @classmethod
    def of(cls, series: Series) -> "Timeline":
        columns = {name: np.array(values, dtype=float) for name, values in series.items()}
        return cls(columns.pop("second", np.empty(0)), columns)

    @property
    def step_s(self) -> float:
        """An imported log that is long, or was aggregated, has a row for several seconds."""
        return float(self.seconds[-1] - self.seconds[-2]) if len(self.seconds) > 1 else 1

    def outline(self, begin: float, end: float, buckets: int) -> Outline:
        """The lowest and the highest second of each of about `buckets` stretches, so that no spike is lost."""
        first = max(0, int(np.searchsorted(self.seconds, begin)) - 1)
        last = max(first, min(len(self.seconds), int(np.searchsorted(self.seconds, end)) + 1))
        stride = max(1, (last - first) // buckets)
        lines: dict[str, Line] = {}
        for name, column in self.columns.items():
            if name.startswith((WAIT, BACKGROUND)):
                lines[name] = _means(self.seconds[first:last], column[first:last], stride)
                continue
            kept = first + _extremes(column[first:last], stride)
            lines[name] = {"seconds": self.seconds[kept].tolist(), "values": column[kept].tolist()}
        extent = [float(self.seconds[0]), float(self.seconds[-1]) + self.step_s] if len(self.seconds) else None
        return {"extent": extent, "is_thinned": stride > 1, "lines": lines}

    def median_second(self) -> dict[str, float]:
        """Each column's own median over the measured seconds, to hold a spike against."""
        known = {name: column[(self.seconds >= 0) & ~np.isnan(column)] for name, column in self.columns.items()}
        return {name: float(np.median(values)) for name, values in known.items() if len(values)}

    def spikes(self, checkpoints: list[TimedCheckpoint]) -> list[Spike]:
        """The measured seconds with the worst responses, each with what the server and the host were doing."""
        left = np.where(self.seconds >= 0, self.columns.get("max_ms", math.nan), math.nan)
        found: list[Spike] = []
        while len(found) < MOST_SPIKES and not np.isnan(left).all():
            index = np.nanargmax(left)
            second = int(self.seconds[index])
            row = {name: None if np.isnan(each[index]) else float(each[index]) for name, each in self.columns.items()}
            phase = _phase(checkpoints, second - left[index] / 1000, second + self.step_s)
            doing = stalls.during(self.seconds, self.columns, int(index))
            found.append({"second": second, **row, "checkpoint_phase": phase, "doing": doing})
            left[abs(self.seconds - second) < SECONDS_BETWEEN_SPIKES] = math.nan
        return found


def _means(seconds: np.ndarray, values: np.ndarray, stride: int) -> Line:
    """Lines that are stacked must share their seconds."""
    starts = np.arange(0, len(values), stride)
    if not len(starts):
        return {"seconds": [], "values": []}
    means = np.add.reduceat(np.nan_to_num(values), starts) / np.maximum(
        1, np.add.reduceat(~np.isnan(values), starts, dtype=int)
    )
    return {"seconds": seconds[starts].tolist(), "values": means.round(3).tolist()}


def _extremes(values: np.ndarray, stride: int) -> np.ndarray:
    rows = np.pad(values, (0, -len(values) % stride), constant_values=math.nan).reshape(-1, stride)
    missing, starts = np.isnan(rows), np.arange(len(rows)) * stride
    lowest, highest = np.where(missing, math.inf, rows).argmin(1), np.where(missing, -math.inf, rows).argmax(1)
    indexes: np.ndarray = np.union1d(starts + lowest, starts + highest)
    return indexes.compress(~np.isnan(values[indexes]))


def _phase(checkpoints: list[TimedCheckpoint], begin: float, end: float) -> str | None:
    """A response is counted in the second when it ends, so the cause may lie anywhere in its length before."""
    phase = None
    for checkpoint in checkpoints:
        written = math.inf if (write_s := checkpoint.get("write_s")) is None else checkpoint["start"] + write_s
        if written < end and written + (checkpoint.get("sync_s") or 0) > begin:
            return "sync"
        if checkpoint["start"] < end and written > begin:
            phase = "write"
    return phase


def read(store: Store, trial_id: int) -> tuple[Details, Timeline]:
    """A trial's details without its series, and the series. The last few stay read, for zooming."""
    experiment = store.experiments.find(store.catalogue.experiment_of(trial_id))
    return _read(store.home, experiment.uid, trial_id, store.trials.get(trial_id).state)


@functools.lru_cache(MOST_KEPT_READ)
def _read(home: Path, experiment_uid: str, trial_id: int, state: str) -> tuple[Details, Timeline]:
    with Store(home) as store:
        details = store.trials.details(trial_id)
    return details, Timeline.of(with_the_worst(details.pop("series", {}), details.get("histogram")))
