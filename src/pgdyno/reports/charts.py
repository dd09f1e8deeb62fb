"""A report's charts, drawn without a browser."""

import functools
import io
import re
import textwrap
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pgdyno.model.metrics import Metric
from pgdyno.model.setups import Details
from pgdyno_agent.formats.bundle import RateStep
from pgdyno_agent.formats.files import fingerprint

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#6e7781"
STYLE: Any = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
WIDTH_IN, DPI = 9.5, 110
LOGARITHMIC_FROM = 20  # The ratio of the largest value to the smallest.


@dataclass(frozen=True)
class Entry:
    label: str
    values: list[float]
    gain_pct: float | None
    interval_pct: tuple[float, float] | None


@functools.cache
def _glyphs() -> frozenset[int]:
    return frozenset([ord("\n"), *font_manager.get_font(font_manager.findfont("DejaVu Sans")).get_charmap()])


def tagged(label: str) -> str:
    """A chart leaves out what its font lacks, such as Japanese. Such a label gets a tag, which the tables have too."""
    return label if _glyphs().issuperset(map(ord, label)) else f"[{fingerprint(label)[:3]}] {label}"


def _drawable(label: str) -> str:
    return re.sub("…+", "…", "".join(each if ord(each) in _glyphs() else "…" for each in label))


def png(figure: Figure) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=DPI, metadata={"Software": None})
    return stream.getvalue()


def _plain_numbers(axis: matplotlib.axis.Axis) -> None:
    """Few enough ticks for their labels to fit, and on a short logarithmic axis more than one."""
    low, high = axis.get_view_interval()
    if axis.get_scale() == "log":
        axis.set_major_locator(ticker.LogLocator(subs=(1, 3) if high < 1000 * low else (1,)))
    else:
        axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_formatter(ticker.NullFormatter())


@matplotlib.rc_context(STYLE)
def effects(groups: dict[str, list[Entry]], metric: Metric) -> bytes:
    """For each condition: every trial on the left, and the gains over its first entry on the right."""
    heights = [0.9 + 0.33 * len(entries) for entries in groups.values()]
    figure = Figure((WIDTH_IN, sum(heights) + 0.3), layout="constrained")
    has_gains = any(entry.gain_pct is not None for entries in groups.values() for entry in entries)
    rows = figure.subplots(len(groups), 1 + has_gains, squeeze=False, sharey="row", height_ratios=heights)
    for (title, entries), (trials, *gains) in zip(groups.items(), rows, strict=True):
        trials.set_title(_drawable(title), loc="left", fontweight="bold")
        _trials(trials, entries, metric)
        for axes in gains:
            _gains(axes, entries)
    return png(figure)


def _trials(axes: Axes, entries: list[Entry], metric: Metric) -> None:
    everything = [value for entry in entries for value in entry.values]
    divisor, unit = (2**20, "MB") if metric.unit == "bytes" and max(everything) > 2**20 else (1, metric.unit)
    for place, entry in enumerate(entries):
        values = [value / divisor for value in entry.values]
        axes.plot(values, [place] * len(values), "o", color=BLUE if place else GREY, alpha=0.6, clip_on=False)
    if 0 < LOGARITHMIC_FROM * min(everything) < max(everything):
        axes.set_xscale("log")
    else:
        axes.set_xlim(0, 1.05 * max(everything) / divisor or 1)
    _plain_numbers(axes.xaxis)
    axes.set_yticks(range(len(entries)), [textwrap.fill(_drawable(entry.label), 56, max_lines=2) for entry in entries])
    axes.set_ylim(len(entries) - 0.5, -0.5)
    axes.set_xlabel(textwrap.fill(f"{metric.title}{f' ({unit})' if unit else ''}, each trial", 56))
    axes.grid(axis="x", alpha=0.25)


def _gains(axes: Axes, entries: list[Entry]) -> None:
    axes.axvline(0, color=GREY, linewidth=1)
    for place, entry in enumerate(entries):
        if entry.gain_pct is not None:
            low, high = entry.interval_pct or (entry.gain_pct, entry.gain_pct)
            colour = GREY if not entry.interval_pct or low <= 0 <= high else GREEN if low > 0 else ORANGE
            axes.plot([low, high], [place, place], color=colour, linewidth=2)
            axes.plot(entry.gain_pct, place, "s", color=colour)
    _plain_numbers(axes.xaxis)
    axes.set_xlabel("gain (%), 95% interval; right is better")
    axes.grid(axis="x", alpha=0.25)


@matplotlib.rc_context(STYLE)
def timelines(trials: dict[str, Details]) -> bytes:
    """Each trial's details: its throughput and worst latency in every second, under its checkpoints."""
    figure = Figure((WIDTH_IN, 3.9), layout="constrained")
    columns = figure.subplots(2, len(trials), squeeze=False, sharex=True, sharey="row").T
    for (title, details), (rates, latencies) in zip(trials.items(), columns, strict=True):
        series = details["series"]
        end = (series["second"][-1] or 0) + 1
        rates.set_title(textwrap.fill(_drawable(title), 130 // len(trials) - 12, max_lines=2), loc="left", fontsize=9)
        rates.plot(series["second"], series["tps"], color=BLUE, linewidth=1)
        latencies.plot(series["second"], series["max_ms"], ".-", color=BLUE, linewidth=1, markersize=2)
        latencies.set(yscale="log", xlabel="seconds (checkpoints: write in grey, sync in orange)")
        latencies.set_xlim(series["second"][0], end)
        for each in details.get("checkpoints", []):
            written = end if each["write_s"] is None else each["start"] + each["write_s"]
            for axes in (rates, latencies):
                axes.axvspan(each["start"], written, color=GREY, alpha=0.18, linewidth=0)
                axes.axvspan(written, written + (each["sync_s"] or 0), color=ORANGE, alpha=0.45, linewidth=0)
    columns[0][0].set(ylabel="throughput (tps)", ylim=(0, None))
    columns[0][1].set_ylabel("worst latency (ms)")
    _plain_numbers(columns[0][1].yaxis)
    return png(figure)


@matplotlib.rc_context(STYLE)
def against_rate(steps: dict[str, list[RateStep]], metric: Metric, limit: float) -> bytes:
    figure = Figure(figsize=(WIDTH_IN, 4), layout="constrained")
    axes = figure.subplots()
    for (label, own), marker in zip(steps.items(), "os^DvP*X", strict=False):
        drawn = [step for step in own if step["rate"] and metric.name in step["figures"]]
        rates, values = [step["rate"] or 0 for step in drawn], [step["figures"][metric.name] for step in drawn]
        axes.scatter(rates, values, s=18, marker=marker, label=_drawable(label))
    axes.axhline(limit, color=GREY, linestyle="--", linewidth=1, label="limit")
    axes.set(xlabel="rate (tps)", ylabel=f"{metric.title} ({metric.unit})", yscale="log", xlim=(0, None))
    _plain_numbers(axes.yaxis)
    axes.legend(frameon=False)
    return png(figure)
