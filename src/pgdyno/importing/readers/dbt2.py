"""Reads DBT-2's results: the mix logs, with the lab's own reader, and the kit's summaries."""

import re
from typing import NamedTuple

from pgdyno.errors import BadInput
from pgdyno.importing.readers.reduction import Reduction
from pgdyno.importing.readers.runs import Findings, Run, known, losses
from pgdyno.inputs.pasted import captions, unpasted
from pgdyno.inputs.source import Source, unreadable_lines
from pgdyno.model.records import Caveat
from pgdyno.model.setups import Series
from pgdyno.workloads.dbt2 import DBT2_TYPES, Dbt2
from pgdyno_agent.formats.bundle import Transactions
from pgdyno_agent.formats.dbt2_log import MixLog, markers, parse_row
from pgdyno_agent.formats.files import fingerprint
from pgdyno_agent.formats.histogram import Histogram

FIGURE = r"\d{1,12}(?:[.,]\d{1,9})?"
NOTPM = re.compile(r"(?P<notpm>\S{1,30})\snew-order\stransactions\sper\sminute", re.IGNORECASE)
TYPE_ROW = re.compile(
    rf"\b(delivery|new.order|order.status|payment|stock.level)[ |]+{FIGURE}[ |]+({FIGURE}|N/A)[ :|]+({FIGURE}|N/A)"
    r"[ |]+(\d{1,12})[ |]+(\d{1,12})\b",
    re.IGNORECASE,
)
ERRORS = re.compile(r"unknown errors: (\d{1,12})|(\d{1,12}) total unknown errors", re.IGNORECASE)
MINUTES = re.compile(rf"duration: ({FIGURE}) minute|({FIGURE}) minutes? duration", re.IGNORECASE)
START, TERMINATED = b"START", b"TERMINATED"
COLUMNS_WITH_END_MARKER = 7


def looks_like_mix_log(head: bytes) -> bool:
    lines = [line for line in head.splitlines()[:200] if line.strip()]
    return 2 * sum(bool(markers([line]) or ((row := parse_row(line)) and row[0] > 10**8)) for line in lines) > len(
        lines
    )


def read_summaries(source: Source, caption_markers: list[str]) -> Findings:
    """A summary's table comes before its NOTPM, and its duration and errors after."""
    text, found = unpasted(source.text()), Findings()
    lines = list(NOTPM.finditer(text))
    for position, line in enumerate(lines):
        # Two decimals, as the kit prints. 1,234 could be either of two numbers.
        if not re.fullmatch(r"\d{1,12}(\.\d{1,9}|,\d\d?)?", line["notpm"]):
            found.unreadable += 1
            continue
        before = text[lines[position - 1].end() if position else 0 : line.start()]
        after = text[line.end() : lines[position + 1].start() if line is not lines[-1] else None][:300]
        metrics = {"notpm": _figure(line["notpm"]), **_table(before)}
        if errors := ERRORS.search(after):
            metrics["failed"] = int(errors[1] or errors[2])
        minutes = MINUTES.search(after)
        run = _run(fingerprint(metrics), source, metrics)
        run.stated["duration_s"] = _figure(minutes[1] or minutes[2]) * 60 if minutes else None
        run.captions = captions(text, line.start(), caption_markers)
        found.runs.append(run)
    if not found.runs:
        raise BadInput(f"{source.name} is a DBT-2 summary, but its NOTPM is not a plain number")
    found.warnings += [unreadable_lines(found.unreadable)] if found.unreadable else []
    return found


def _figure(text: str) -> float:
    return float(text.replace(",", "."))


def _table(text: str) -> dict[str, float]:
    metrics: dict[str, float] = {}
    for title, mean_s, p90_s, count, rollbacks in TYPE_ROW.findall(text):
        kind = re.sub("[^a-z]", "_", title.lower())
        metrics |= {f"{kind}_count": int(count), f"{kind}_rollbacks": int(rollbacks)}
        # A time that was rounded to 0.000 is unknown.
        times = {"mean": mean_s, "p90": p90_s}
        metrics |= {f"{kind}_{n}_ms": round(_figure(t) * 1000, 6) for n, t in times.items() if re.search("[1-9]", t)}
    if all(f"{kind}_count" in metrics for kind in DBT2_TYPES):
        metrics["transactions"] = sum(metrics[f"{kind}_count"] for kind in DBT2_TYPES)
    return metrics


def _run(key: str, source: Source, metrics: dict[str, float], aborted: str | None = None) -> Run:
    run = Run(key, source, metrics, {"tool": "dbt2"}, losses(metrics))
    orders, rollbacks = metrics.get("new_order_count", 0), metrics.get("new_order_rollbacks", 0)
    # The kit logs an SQL error as a rollback, and counts it towards NOTPM. 1% of New Orders should roll back.
    if rollbacks > max(5, orders / 2):
        aborted = f"{rollbacks:,.0f} of {orders:,.0f} New Orders rolled back, so its NOTPM counts errors"
    elif rollbacks > 0.02 * orders + 4 * (0.01 * orders + 1) ** 0.5:
        run.warnings.append(Caveat("failed", f"{rollbacks:,.0f} of {orders:,.0f} New Orders rolled back; 1% should"))
    if aborted := aborted or (None if metrics["notpm"] else "the run finished no New Order"):
        run.warnings.append(Caveat("aborted", aborted))
    run.stated = {name: metrics.get(name) for name in ("notpm", "transactions", "failed")} | {"aborted": run.aborted}
    return run


class Edges(NamedTuple):
    """The seconds on either side of a log's window. A log is `cut` if it lacks a marker that it should have."""

    start: int
    end: int
    cut: bool
    source: Source


def _edges(source: Source) -> Edges:
    marked, first, last = [], None, None
    for block in source.blocks():
        lines = block.splitlines()
        marked += [line for line in lines if START in line or TERMINATED in line] if b"T" in block else []
        first = first or next(filter(parse_row, lines), None)
        last = next(filter(parse_row, reversed(lines)), last)
    found = markers(marked)
    if not first or not last:
        start = found.get(START, min(found.values(), default=0))
        return Edges(start, found.get(TERMINATED, start), True, source)
    first_s, last_s = (int(line.partition(b",")[0]) for line in (first, last))
    unended = TERMINATED not in found and first.count(b",") + 1 >= COLUMNS_WITH_END_MARKER
    return Edges(found.get(START, first_s), found.get(TERMINATED, last_s), unended or START not in found, source)


def group_by_time(sources: list[Source]) -> list[list[Edges]]:
    """A run has a log for each of its drivers, and they overlap."""
    groups: list[list[Edges]] = []
    for edges in sorted(map(_edges, sources), key=lambda each: each.start):
        if not groups or edges.start >= max(each.end for each in groups[-1]):
            groups.append([])
        groups[-1].append(edges)
    return groups


def read_mix_logs(edges: list[Edges]) -> Findings:
    sources = [each.source for each in edges]
    start, end = max(each.start for each in edges), min(each.end for each in edges)
    if end - start < 2:
        cause = "the run was aborted at its start, or one file holds several runs"
        raise BadInput(f"{sources[0].name}: the mix logs have no whole second between START and the end: {cause}")
    mix = MixLog(start, end)
    for source in sources:
        mix.read(source.lines())
    reduced = mix.to_json()
    histogram = Histogram.from_json(reduced["histogram"])
    metrics = {"notpm": reduced["notpm"], "tps": histogram.count / (end - start - 1), "transactions": histogram.count}
    metrics |= {"failed": reduced["failed"], **histogram.metrics(), **Dbt2.read_own_metrics(reduced)}
    cut = "a log lacks its START or TERMINATED, so the run was aborted or its log is cut short"
    run = _run(
        fingerprint([start, metrics]), sources[0], known(metrics), cut if any(each.cut for each in edges) else None
    )
    run.started, run.finished, run.stated["duration_s"] = start + 1, end, end - start
    run.details = {"histogram": reduced["histogram"], "series": _series(reduced, start + 1, end)}
    if reduced["unreadable"]:
        run.warnings.append(Caveat("unreadable", unreadable_lines(reduced["unreadable"])))
    found = Findings([run], unreadable=reduced["unreadable"])
    if any(line.count(b",") == 3 and parse_row(line) for line in sources[0].head(1000).splitlines()[:-1]):
        found.warnings.append("NOTPM is counted as today's kit does, with rollbacks; the old kit left them out")
    return found


def _series(reduced: Transactions, start: int, end: int) -> Series:
    log = Reduction(first_us=0, last_us=(end - start) * 1e6)
    for row in reduced["seconds"]:
        log.add_interval(*row)
    return log.series()
