"""What the server was doing in one of a trial's worst seconds, by the waits that were seen then."""

import math
from collections.abc import Mapping

import numpy as np

from pgdyno.explaining.vocabulary import figure, wait_in_words
from pgdyno.model.setups import BACKGROUND, WAIT, Series

LEAST_AT_WORK, LEAST_EXCESS, LEAST_BUSY = 0.2, 0.25, 0.3
QUEUEING = " in LWLock: "  # A background process that only queues with the clients tells nothing.


def at_the_worst(series: Series) -> str | None:
    if not any(name.startswith(WAIT) for name in series):
        return None
    columns = {name: np.array(values, dtype=float) for name, values in series.items()}
    if "max_ms" not in columns or np.isnan(worst := np.where(columns["second"] >= 0, columns["max_ms"], np.nan)).all():
        return None
    index = int(np.nanargmax(worst))
    said = during(columns["second"], columns, index) or "No waits were sampled while it lasted."
    return f"the worst response took {figure(worst[index])} ms. {said}"


def during(seconds: np.ndarray, columns: Mapping[str, np.ndarray], index: int) -> str | None:
    """A response is counted in the second when it ends, so it began its length before."""
    end = seconds[index]
    then = (seconds >= end - math.ceil(columns["max_ms"][index] / 1000 - 0.5)) & (seconds <= end)
    return doing(_means(columns, then), _means(columns, (seconds >= 0) & ~then))


def _means(columns: Mapping[str, np.ndarray], rows: np.ndarray) -> dict[str, float]:
    seen = {name: each[rows & ~np.isnan(each)] for name, each in columns.items() if name.startswith((WAIT, BACKGROUND))}
    return {name: float(values.mean()) for name, values in seen.items() if len(values)}


def doing(then: dict[str, float], otherwise: dict[str, float]) -> str | None:
    """Each has the mean number of processes in each column. None if no waits were collected."""
    if not (clients := [name for name in then if name.startswith(WAIT)]):
        return None
    others = [
        f"{name.removeprefix(BACKGROUND).replace(' in CPU', ' on the CPU')} for {min(1, count):.0%} of the time, "
        f"against {min(1, otherwise.get(name, 0)):.0%}"
        for name, count in sorted(then.items(), key=lambda pair: -pair[1])
        if name.startswith(BACKGROUND) and count >= LEAST_BUSY and QUEUEING not in name
    ]
    return _of_the_clients(clients, then, otherwise) + f" Meanwhile: {'; '.join(others)}." * bool(others)


def _of_the_clients(clients: list[str], then: dict[str, float], otherwise: dict[str, float]) -> str:
    at_work, otherwise_at_work = (sum(counts.get(name, 0) for name in clients) for counts in (then, otherwise))
    if at_work < LEAST_AT_WORK:
        return "The clients' backends were mostly idle."
    risen = max(clients, key=lambda name: then[name] - otherwise.get(name, 0))
    stands_out = then[risen] - otherwise.get(risen, 0) >= LEAST_EXCESS * max(at_work, 1)
    top = risen if stands_out else max(clients, key=then.__getitem__)
    usual = f"{otherwise.get(top, 0) / otherwise_at_work:.0%}" if otherwise_at_work else "none"
    return "No wait stood out: " * (not stands_out) + (
        f"{then[top] / at_work:.0%} of the clients' time went on {wait_in_words(top.removeprefix(WAIT))}, against "
        f"{usual} in the other seconds."
    )
