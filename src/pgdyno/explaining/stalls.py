"""What the server was doing in one of a trial's worst seconds, by the waits that were seen then."""

import math
from collections.abc import Mapping

import numpy as np

from pgdyno.explaining.vocabulary import figure, wait_in_words
from pgdyno.model.setups import BACKGROUND, WAIT, Series

LEAST_AT_WORK, LEAST_EXCESS, LEAST_BUSY = 0.2, 0.25, 0.3
AS_GOOD_AS_EQUAL = 0.8  # A second has only ten looks at each client.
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
    rises = {name: then[name] - otherwise.get(name, 0) for name in clients}
    stands_out = max(rises.values()) >= LEAST_EXCESS * max(at_work, 1)
    amounts = rises if stands_out else {name: then[name] for name in clients}
    tops = sorted(name for name in clients if amounts[name] >= AS_GOOD_AS_EQUAL * max(amounts.values()))
    usual = f"{sum(otherwise.get(name, 0) for name in tops) / otherwise_at_work:.0%}" if otherwise_at_work else "none"
    named = " and on ".join(wait_in_words(name.removeprefix(WAIT)) for name in tops) + " about equally" * (
        len(tops) > 1
    )
    return "No wait stood out: " * (not stands_out) + (
        f"{sum(then[name] for name in tops) / at_work:.0%} of the clients' time went on {named}, against "
        f"{usual} in the other seconds."
    )
