"""A report's account of why the configurations differ."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle

import matplotlib
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from pgdyno.explaining.explanations import ELSEWHERE, Explanation, why
from pgdyno.explaining.flames import Frame, flames
from pgdyno.explaining.vocabulary import figure as in_figures
from pgdyno.model.factors import describe_factors
from pgdyno.model.records import Experiment
from pgdyno.model.setups import WAIT, Series
from pgdyno.reports import charts
from pgdyno.reports.document import Chart, Heading, Paragraph, Part, Points, Table
from pgdyno.store.store import Store

MOST_EXPLAINED, MOST_FINDINGS, MOST_WAITS, MOST_STATEMENTS = 6, 6, 7, 8
LETTERS_ACROSS = 210
PALETTE = [*matplotlib.color_sequences["tab10"], *matplotlib.color_sequences["tab20"][1::2]]
Colours = defaultdict[str, ColorType]  # A wait keeps its colour from one chart to the next.
PLANS = {True: "changed", False: "the same", None: "not known"}


def reasons(store: Store, experiment: Experiment) -> Iterator[Part]:
    """The charts are of the first explanation."""
    explained = [each for each in why(store, experiment)["explanations"] if each["findings"] or each["time"]]
    if not explained:
        return
    yield Heading(3, "Why")
    for each in explained[:MOST_EXPLAINED]:
        yield Paragraph(f"Given {describe_factors(each['condition'])}. " * bool(each["condition"]) + each["summary"])
        if others := each["findings"][1:MOST_FINDINGS]:
            yield Points([finding["summary"] for finding in others])
    if worst := dict.fromkeys(line for each in explained[:MOST_EXPLAINED] for line in each["worst"]):
        yield Paragraph("That is about the mean latency. This is what the server was doing at its slowest:")
        yield Points(list(worst))
    first = explained[0]
    if first["condition"]:
        yield Paragraph(f"What follows is for {describe_factors(first['condition'])}.")
    if timed := [each for each in explained if each["time"] and each["condition"] == first["condition"]]:
        colours: Colours = defaultdict(cycle(PALETTE).__next__, {ELSEWHERE: "lightgrey"})
        yield Chart("Where a transaction's time went", _spent(timed[:MOST_EXPLAINED], colours))
        series = [store.trials.details(ids[0]).get("series", {}) for ids in first["trials"]]
        trials = dict(zip(("baseline", first["label"]), series, strict=True))
        yield Chart("The clients' waits, second by second", _waits(trials, colours))
    if statements := first["statements"][:MOST_STATEMENTS]:
        rows = [[each["text"][:200], *map(in_figures, each["ms"]), PLANS[each["plan_changed"]]] for each in statements]
        yield Table(["Statement", "Baseline (ms a transaction)", first["label"], "Plan"], rows)
    if first["has_profile"] and (frames := flames(store, first["trials"])["frames"]):
        yield Chart(
            f"The CPU's time with {first['label']}: orange is more than in the baseline, and blue less", _flames(frames)
        )


@matplotlib.rc_context(charts.STYLE)
def _spent(explained: list[Explanation], colours: Colours) -> bytes:
    bars = [
        {wait: ms[0] for wait, ms in explained[0]["time"].items()},
        *({wait: ms[1] for wait, ms in each["time"].items()} for each in explained),
    ]
    waits = sorted(
        {wait for bar in bars for wait in bar} - {ELSEWHERE}, key=lambda wait: -max(bar.get(wait, 0) for bar in bars)
    )
    parts = {wait: [wait] for wait in waits[:MOST_WAITS]} | {"others": waits[MOST_WAITS:], ELSEWHERE: [ELSEWHERE]}
    figure = Figure((charts.WIDTH_IN, 1.6 + 0.35 * len(bars)), layout="constrained")
    axes, left = figure.subplots(), [0.0] * len(bars)
    for label, own in parts.items():
        if any(widths := [sum(bar.get(wait, 0) for wait in own) for bar in bars]):
            axes.barh(range(len(bars)), widths, left=left, label=label, color=colours[label])
            left = [start + width for start, width in zip(left, widths, strict=True)]
    axes.set_yticks(range(len(bars)), ["baseline", *(each["label"][:50] for each in explained)])
    axes.set(xlabel="ms for one transaction", ylim=(len(bars) - 0.5, -0.5))
    figure.legend(loc="outside right upper", frameon=False)
    return charts.png(figure)


@matplotlib.rc_context(charts.STYLE)
def _waits(trials: dict[str, Series], colours: Colours) -> bytes:
    names = list(dict.fromkeys(name for series in trials.values() for name in series if name.startswith(WAIT)))
    labels = [name.removeprefix(WAIT) for name in names]
    figure = Figure((charts.WIDTH_IN, 3.6), layout="constrained")
    for axes, (label, series) in zip(figure.subplots(2, sharex=True, sharey=True), trials.items(), strict=False):
        seconds = [second or 0 for second in series.get("second", [])]
        edges = [*seconds, max(seconds, default=0) + 1]  # Or the last second would have no width.
        counts = [[*(count or 0 for count in series.get(name, [0] * len(seconds))), 0] for name in names]
        areas = axes.stackplot(edges, counts, step="post", colors=[colours[label] for label in labels])
        axes.set_title(label[:80], loc="left", fontweight="bold")
        axes.set_ylabel("clients")
    axes.set_xlabel("second of one trial")
    figure.legend(areas, labels, loc="outside right upper", frameon=False)
    return charts.png(figure)


@matplotlib.rc_context(charts.STYLE)
def _flames(frames: list[Frame]) -> bytes:
    depth, whole = max(frame["depth"] for frame in frames) + 1, sum(frames[0]["ms"])
    figure = Figure((charts.WIDTH_IN, 0.13 * depth + 0.2), layout="constrained")
    axes = figure.subplots()
    for frame in frames:
        (before, after), width = frame["ms"], sum(frame["ms"])
        tone = (charts.ORANGE if after > before else charts.BLUE, 0.08 + 0.7 * abs(after - before) / width)
        axes.barh(frame["depth"], width, 0.92, frame["start"], color=tone)
        if (room := int(LETTERS_ACROSS * width / whole)) >= 5:
            axes.text(
                frame["start"], frame["depth"], f" {frame['name'][: room - 2]}", va="center", size=5.5, in_layout=False
            )
    axes.set(xlim=(0, whole), ylim=(depth - 0.5, -0.5))
    axes.set_axis_off()
    return charts.png(figure)
