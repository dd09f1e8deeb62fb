"""Reads pgbench's summaries as runs."""

import itertools
import math
import re

from pgdyno.errors import BadInput
from pgdyno.importing.readers.pgbench_text import Printed, Splitter, refuse_too_many
from pgdyno.importing.readers.reduction import MAX_POINTS
from pgdyno.importing.readers.runs import UNKNOWN_RATE, Findings, Run, known, losses
from pgdyno.inputs.pasted import captions, unpasted
from pgdyno.inputs.source import NothingToImport, Source, unreadable_lines
from pgdyno.model.factors import Factors
from pgdyno.model.records import Caveat, Json
from pgdyno.model.setups import Series
from pgdyno_agent.formats.files import fingerprint

BUILTINS = {
    "tpc-b (sort of)": "tpcb-like",
    "simple update": "simple-update",
    "update only accounts": "simple-update",
    "update only pgbench_accounts": "simple-update",
    "select only": "select-only",
}
OPTIONS = {"clients": "-c|--client", "threads": "-j|--jobs", "rate": "-R|--rate"}
CUT_SHORT, ENDED_EARLY = 0.5, 0.9
# Before 14, only such a gap between a long run's two figures shows -C.
RECONNECTING, LONG_RUN_S = 0.8, 10


class NoSummary(NothingToImport):
    """pgbench's standard error alone. It may still tell of an abort."""

    aborted = False


def read_summaries(source: Source, markers: list[str] | None = None) -> Findings:
    text = source.text()
    try:
        refuse_too_many(max(map(text.count, ("actually processed", "(without initial", "(including conn"))))
        split = Splitter(text := unpasted(text))
    except BadInput as error:
        raise BadInput(f"{source.name}: {error}") from None
    found = Findings(unreadable=split.unreadable)
    for printed in split.printed:
        if _tps(printed) is not None:
            found.runs.append(_run(source, printed))
            found.runs[-1].captions = captions(text, printed.position, markers or [])
    lost = [each for each in split.printed if _tps(each) is None and (each.has_summary or each.aborted)]
    aborted = sum(each.aborted for each in lost)
    if not found.runs:
        cause = (
            "the run was aborted"
            if aborted
            else "it is cut short"
            if lost
            else "it has only progress lines or messages, and the summary goes to standard output"
        )
        refusal = NoSummary(f"{source.name} is pgbench's output, but has no summary with a tps: {cause}")
        refusal.aborted = bool(aborted)
        raise refusal
    if lost:
        found.warnings.append(
            f"runs that printed no tps were left out: {aborted} aborted, {len(lost) - aborted} cut short"
        )
    if found.unreadable:
        found.warnings.append(unreadable_lines(found.unreadable))
    found.facts = {"runs": [run.stated for run in found.runs]}
    return found


def _figure(text: str | None) -> float | None:
    value = math.nan if text is None else int(text) if text.isdigit() else float(text.replace(",", "."))
    return value if math.isfinite(value) else None


def _value(printed: Printed, name: str) -> float | None:
    return _figure(printed.fields[name][0]) if name in printed.fields else None


def _tps(printed: Printed) -> float | None:
    """Of two figures, the second leaves out connecting, as newer versions' only one does."""
    return _figure(list(printed.tps.values())[-1]) if printed.tps else None


def _run(source: Source, printed: Printed) -> Run:
    figures: Json = {name: _value(printed, name) for name in ("transactions", "failed", "skipped", "stddev_ms")}
    # With -t, 9.4 and 9.5 print a mean of 0.000.
    figures |= {"tps": _tps(printed), "mean_ms": _value(printed, "mean_ms") or None}
    metrics = known(figures)
    if "per_client" in printed.fields and metrics["tps"] and metrics.get("transactions"):
        metrics["elapsed_s"] = metrics["transactions"] / metrics["tps"]
    run = Run(fingerprint([printed.fields, printed.tps]), source, metrics, _workload(printed))
    run.warnings = [*_ending(printed, metrics), *losses(metrics)]
    if all(qualifier.startswith("including conn") for qualifier in printed.tps):
        run.warnings.append(Caveat("connecting", "its tps includes the time to connect; the other figure is missing"))
    if version := re.search(r"server (\d[\w.]*)", printed.banner) or re.match(r"(\d[\w.]*)", printed.banner):
        run.setup = {"engine": {"version": version[1]}}
    run.details = {"series": _series(printed)} if printed.progress else {}
    run.stated = {name: figures[name] for name in ("tps", "transactions", "failed", "skipped")}
    run.stated |= {name: _value(printed, name) for name in ("clients", "threads", "scale")}
    run.stated |= {"latency_avg_ms": figures["mean_ms"], "latency_stddev_ms": figures["stddev_ms"]}
    run.stated |= {"duration_s": _value(printed, "duration"), "lag_ms": _value(printed, "lag_ms")}
    run.stated |= {"script": run.workload.get("script"), "aborted": run.aborted}
    return run


def _ending(printed: Printed, metrics: dict[str, float]) -> list[Caveat]:
    """The messages may have gone to standard error, but the counts show an abort too."""
    done, duration, first_tps = (
        metrics.get("transactions"),
        _value(printed, "duration"),
        _figure(next(iter(printed.tps.values()))),
    )
    planned = _figure(printed.fields["transactions"][1]) if done is not None else None
    if printed.aborted:
        return [Caveat("aborted", "the run was aborted, or some of its clients were")]
    if done == 0 or not metrics["tps"]:
        return [Caveat("aborted", "the run finished no transaction")]
    unfinished = metrics.get("failed", 0) + metrics.get("skipped", 0)
    if done and planned and done + unfinished < planned:
        return [Caveat("aborted", f"the run was aborted after {done:,.0f} of {planned:,.0f} transactions")]
    # At a low rate, pgbench stops when no further transaction is due.
    if done and duration and first_tps and "lag_ms" not in printed.fields and done / first_tps < ENDED_EARLY * duration:
        code = "aborted" if done / first_tps < CUT_SHORT * duration else "ended_early"
        return [Caveat(code, f"the run ended after {done / first_tps:,.0f} of {duration:,.0f} s, as if it was aborted")]
    return []


def _script_name(text: str) -> str:
    name = text.strip().removeprefix("<builtin:").removesuffix(">").strip()
    return BUILTINS.get(name.lower(), name or "unnamed")


def _workload(printed: Printed) -> Factors:
    fields = printed.fields
    stated: Json = {name: _value(printed, name) for name in ("scale", "partitions", "clients", "threads", "max_tries")}
    stated |= {"transactions": _value(printed, "per_client"), "latency_limit": _value(printed, "latency_limit")}
    stated["duration"] = f"{fields['duration'][0]}s" if "duration" in fields else None
    stated["protocol"] = fields["protocol"][0].lower() if "protocol" in fields else None
    if len(printed.scripts) > 1:
        stated["script"] = ",".join(f"{_script_name(name)}@{weight}" for name, weight in printed.scripts)
    elif "script" in fields:
        stated["script"] = _script_name(fields["script"][0])
    rates = [_figure(text) or 0 for text in printed.tps.values()]
    has_gap = rates[0] < RECONNECTING * rates[-1] and (_value(printed, "duration") or 0) >= LONG_RUN_S
    was_typed = len(rates) > 1 and re.search(r" (-C|--connect)\b", printed.command)
    if "connect" in fields or "including reconnection" in printed.tps or has_gap or was_typed:
        stated["connect"] = "on"
    typed: Json = {
        name: _figure(option[1])
        for name, flags in OPTIONS.items()
        if (option := re.search(rf" (?:{flags})[ =]?(\d{{1,12}}(?:\.\d{{1,9}})?)\b", printed.command))
    }
    if "script" in fields and "transactions" in fields:  # A whole summary says by silence what was not used.
        typed = {"rate": "none", "connect": "off", "partitions": 0, "latency_limit": "none"} | (
            {"rate": typed.get("rate")} if "lag_ms" in fields else {}
        )
    if "lag_ms" in fields:
        typed["rate"] = typed.get("rate") or UNKNOWN_RATE
    return {"tool": "pgbench", **known(typed), **known(stated)}


def _series(printed: Printed) -> Series:
    """Each line tells of the interval that it ends. --progress-timestamp prints the epoch."""
    ends = [float(row[0]) for row in printed.progress]
    interval = next((later - earlier for earlier, later in itertools.pairwise(ends)), 1)
    origin = ends[0] - interval if ends[0] > 1e8 else 0
    starts, step = (origin, *ends[:-1]), math.ceil(len(ends) / MAX_POINTS)
    points = [printed.progress[first : first + step] for first in range(0, len(ends), step)]
    rates = [sum(float(row[1]) for row in rows) for rows in points]
    waits = [sum(float(row[1]) * float(row[2] or 0) for row in rows) for rows in points]
    return {
        "second": [round(start - origin, 1) for start in starts[::step]],
        "tps": [round(rate / len(rows), 3) for rate, rows in zip(rates, points, strict=True)],
        "mean_ms": [round(wait / rate, 3) if wait else None for wait, rate in zip(waits, rates, strict=True)],
    }
