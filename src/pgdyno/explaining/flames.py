"""The flame graph of a difference: two configurations' stacks, in CPU time for one transaction."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from pgdyno.errors import BadInput
from pgdyno.results.bundle import read_collected
from pgdyno.store.store import Store

LEAST_SHARE, MOST_DEPTH, MOST_TRIALS = 0.002, 120, 10
Stacks = dict[tuple[str, ...], list[float]]


class Frame(TypedDict):
    """`ms` has the baseline's first. A frame is as wide as the two together, so that one that has gone still shows."""

    name: str
    depth: int
    start: float
    ms: tuple[float, float]


class Flames(TypedDict):
    frames: list[Frame]


def flames(store: Store, trials: tuple[list[int], list[int]]) -> Flames:
    """The stacks are read from the bundles."""
    stacks: Stacks = defaultdict(lambda: [0.0, 0.0])
    for side, ids in enumerate(trials):
        profiles = []
        for trial in map(store.trials.get, ids[:MOST_TRIALS]):
            with contextlib.suppress(BadInput):
                if (
                    trial.bundle
                    and trial.metrics.get("tps")
                    and (profile := read_collected(Path(trial.bundle)).get("profile"))
                ):
                    profiles.append((profile, profile["hertz"] * profile["seconds"] * trial.metrics["tps"]))
        for profile, per_transaction in profiles:
            for stack, count in profile["stacks"].items() if per_transaction > 0 else ():
                stacks[("all", *stack.split(";"))[:MOST_DEPTH]][side] += 1000 * count / per_transaction / len(profiles)
    return {"frames": list(_frames(stacks, 0, 0, LEAST_SHARE * sum(map(sum, stacks.values()))))}


def _frames(stacks: Stacks, depth: int, start: float, least: float) -> Iterator[Frame]:
    by_name: dict[str, Stacks] = defaultdict(dict)
    for stack, ms in stacks.items():
        if len(stack) > depth:
            by_name[stack[depth]][stack] = ms
    for name, own in sorted(by_name.items()):
        before, after = (sum(ms[side] for ms in own.values()) for side in (0, 1))
        if before + after >= least:
            yield {"name": name, "depth": depth, "start": start, "ms": (before, after)}
            yield from _frames(own, depth + 1, start, least)
        start += before + after
