"""An observation with its findings, and two of them side by side."""

from typing import TypedDict

from pgdyno.errors import BadInput, NotFound
from pgdyno.model.hosts import Hardware
from pgdyno.model.records import Experiment, Named
from pgdyno.model.words import duration
from pgdyno.observing import figures
from pgdyno.observing.figures import FIGURES, TOTALS, Observed
from pgdyno.observing.findings import findings_of
from pgdyno.observing.observations import observation_of
from pgdyno.observing.records import (
    Interruption,
    Observation,
    ObservedServer,
    ObservedSetting,
    OwnSetting,
    Sizes,
    Statement,
    Stretch,
)
from pgdyno.results.differences import Difference
from pgdyno.store.store import Store

NOT_CONTROLLED = (
    "This is not a controlled test: the traffic, the data and the caches differed too, so a change need not come from "
    "a setting."
)
SHORT_S = 300
TRAFFIC_TOLERANCE_PCT = 20


class Figure(TypedDict):
    name: str
    title: str
    value: float
    in_words: str


class ObservationDocument(TypedDict):
    """`waits` has each one's share, in percent, of the sessions that were at work."""

    server: ObservedServer
    hardware: Hardware
    began: float
    seconds: float
    figures: list[Figure]
    waits: dict[str, float]
    statements: list[Statement]
    sizes: Sizes
    settings: dict[str, ObservedSetting]
    own_settings: list[OwnSetting]
    stretches: list[Stretch]
    interruptions: list[Interruption]
    missing: dict[str, str]


class Shift(TypedDict):
    """A figure before and after. `change_pct` is positive when it rose, whether or not that is better."""

    title: str
    first: str
    second: str
    change_pct: float | None


class BeforeAndAfter(TypedDict):
    """It has no verdict and no interval. `statements` compares the mean time of a call."""

    first: Named
    second: Named
    controlled: bool
    summary: str
    notes: list[str]
    differences: list[Difference]
    figures: list[Shift]
    waits: list[Shift]
    statements: list[Shift]
    findings_gone: list[str]
    findings_new: list[str]


def document(observation: Observation) -> ObservationDocument:
    seen = Observed(observation)
    return {
        "server": observation["server"],
        "hardware": observation["hardware"],
        "began": observation["began"],
        "seconds": seen.seconds,
        "figures": [
            {"name": name, "title": FIGURES[name][0], "value": value, "in_words": figures.in_words(name, value)}
            for name, value in seen.figures().items()
        ],
        "waits": seen.wait_shares(),
        "statements": observation["statements"],
        "sizes": observation["sizes"],
        "settings": observation["settings"],
        "own_settings": observation["own_settings"],
        "stretches": observation["stretches"],
        "interruptions": observation["interruptions"],
        "missing": observation["missing"],
    }


def notes_on(seen: Observed) -> list[str]:
    observation = seen.observation
    notes = [
        f"After {duration(max(0, each['at'] - observation['began']))}: {each['what']}"
        for each in observation["interruptions"]
    ]
    if seen.seconds < observation["asked_s"] - 2:
        notes.append(
            f"It covers {duration(seen.seconds)} of the {duration(observation['asked_s'])} that were asked for."
        )
    if seen.seconds < SHORT_S:
        notes.append("That is a short look. One that covers the busiest hour is a better guide.")
    if observation["server"]["standby"]:
        notes.append("This is a standby: its WAL is what it replayed, and its checkpoints follow the primary's.")
    return [*notes, *(f"It lacks {part}: {why}." for part, why in observation["missing"].items())]


def _shift(title: str, values: tuple[float, float], words: tuple[str, str]) -> Shift:
    change = 100 * (values[1] / values[0] - 1) if values[0] else None
    return {"title": title, "first": words[0], "second": words[1], "change_pct": change}


def before_and_after(first: Experiment, before: Observation, second: Experiment, after: Observation) -> BeforeAndAfter:
    old, new = Observed(before), Observed(after)
    earlier, later = old.figures(), new.figures()
    shifts = {
        name: _shift(
            FIGURES[name][0],
            (earlier[name], value),
            (figures.in_words(name, earlier[name]), figures.in_words(name, value)),
        )
        for name, value in later.items()
        if name in earlier
    }
    for name in shifts.keys() & TOTALS if abs(old.seconds - new.seconds) > old.seconds / 10 else ():
        shifts[name]["change_pct"] = None
    waits = [
        (wait, old.wait_shares().get(wait, 0), new.wait_shares().get(wait, 0))
        for wait in old.wait_shares() | new.wait_shares()
        if old.wait_shares() and new.wait_shares()
    ]
    means = [
        {each["id"]: each["total_ms"] / each["calls"] for each in one["statements"] if each["calls"]}
        for one in (before, after)
    ]
    values = [{name: row["value"] for name, row in one["settings"].items()} for one in (before, after)]
    differences: list[Difference] = [
        {"key": f"settings.{name}", "first": values[0][name], "second": value}
        for name, value in values[1].items()
        if values[0].get(name, value) != value
    ]
    findings = [{each["code"]: each["summary"] for each in findings_of(one)} for one in (old, new)]
    notes = [
        f"{each.name} covers {duration(one.seconds)} of {one.observation['server']['address']}."
        for each, one in ((first, old), (second, new))
    ]
    if before["began"] > after["began"]:
        notes.append("The second was observed before the first.")
    traffic = shifts["commits_per_s"]["change_pct"] if "commits_per_s" in shifts else None
    if traffic and abs(traffic) > TRAFFIC_TOLERANCE_PCT:
        notes.append(
            f"Commits ran {abs(traffic):.0f}% {'higher' if traffic > 0 else 'lower'}, so look at the figures for "
            "one commit or call."
        )
    changed = ", ".join(
        f"{each['key'].removeprefix('settings.')} from {each['first']} to {each['second']}" for each in differences[:5]
    )
    changed += f" and {len(differences) - 5} more" * (len(differences) > 5)
    return {
        "first": {"id": first.id, "name": first.name},
        "second": {"id": second.id, "name": second.name},
        "controlled": False,
        "summary": f"The settings {f'changed: {changed}' if changed else 'were the same'}. {NOT_CONTROLLED}",
        "notes": notes,
        "differences": differences,
        "figures": list(shifts.values()),
        "waits": [
            _shift(wait, (0, 0), (f"{one:.0f}%", f"{other:.0f}%")) for wait, one, other in waits if max(one, other) >= 2
        ],
        "statements": [
            _shift(
                each["text"], (means[0][key], means[1][key]), (f"{means[0][key]:,.3f} ms", f"{means[1][key]:,.3f} ms")
            )
            for each in after["statements"]
            if (key := each["id"]) in means[0].keys() & means[1].keys()
        ],
        "findings_gone": [summary for code, summary in findings[0].items() if code not in findings[1]],
        "findings_new": [summary for code, summary in findings[1].items() if code not in findings[0]],
    }


def compared(store: Store, first: str | int, second: str | int) -> BeforeAndAfter | None:
    """None unless one of them is an observation, which can only be set beside another."""
    try:
        one, other = store.experiments.find(first), store.experiments.find(second)
    except NotFound:
        return None
    before, after = observation_of(store, one), observation_of(store, other)
    if before and after and one.id == other.id:
        raise BadInput(f"both are observation {one.id}. A name means its newest, so give ids from `pgdyno list`")
    if before and after:
        return before_and_after(one, before, other, after)
    if before or after:
        raise BadInput(f"{(one if before else other).name} is an observation, and can only be compared with another")
    return None
