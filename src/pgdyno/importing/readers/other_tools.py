"""Reads the summaries of sysbench's OLTP scripts and of HammerDB's TPROC-C."""

import re
from collections.abc import Iterator

from pgdyno.errors import BadInput
from pgdyno.importing.readers.pgbench_text import MAX_RUNS
from pgdyno.importing.readers.runs import Findings, Run, known, losses
from pgdyno.inputs.pasted import captions, unpasted
from pgdyno.inputs.source import NothingToImport, Source, unreadable_lines
from pgdyno.model.records import Caveat, Json
from pgdyno_agent.formats.files import fingerprint

FIGURE = r"(\d{1,15}(?:[.,]\d{1,9})?)"
SYSBENCH = re.compile(rf"\btransactions:\s(\d{{1,15}})\s\({FIGURE}\sper\ssec", re.IGNORECASE)
# What comes after that line. Before 1.0 a latency had its unit, and a deadlock its own count.
SYSBENCH_FIGURES = {
    "failed": r"(?:ignored errors|deadlocks): (\d{1,15})",
    "duration_s": rf"(?:total time|time elapsed): {FIGURE}s",
    "mean_ms": rf"\bavg: {FIGURE}(?:ms)?(?!\S)",
    "max_ms": rf"\bmax: {FIGURE}(?:ms)?(?!\S)",
    **{f"p{n}_ms": rf"\b{n}(?:th)? percentile: {FIGURE}(?:ms)?(?!\S)" for n in (50, 90, 95, 99)},
}
HAMMERDB = re.compile(r"System\sachieved\s", re.IGNORECASE)
# TPM counts every commit in a minute, and is no measure of ours.
NOPM = re.compile(r"(?:\d+\s[\w ]{0,20}TPM\sat\s)?(\d{1,12})\sNOPM", re.IGNORECASE)


def _last(pattern: str, text: str) -> str | None:
    return next(reversed(re.findall(pattern, text, re.IGNORECASE)), None)


def _number(text: str | None) -> float | None:
    return None if text is None else int(text) if text.isdigit() else float(text.replace(",", "."))


def _around(source: Source, text: str, sign: re.Pattern[str]) -> Iterator[tuple[str, re.Match[str], str]]:
    """Each run's telling line, with the text between it and its neighbours'."""
    lines = list(sign.finditer(text))
    if len(lines) > MAX_RUNS:
        raise BadInput(f"{source.name} has more than the limit of {MAX_RUNS:,} runs")
    starts, ends = [0, *(line.end() for line in lines)], [*(line.start() for line in lines), len(text)]
    for number, line in enumerate(lines):
        yield text[starts[number] : line.start()], line, text[line.end() : ends[number + 1]]


def read_sysbench(source: Source, markers: list[str]) -> Findings:
    text, found = unpasted(source.text()), Findings()
    for before, line, after in _around(source, text, SYSBENCH):
        own = re.split(r"(?i)threads fairness|number of threads|sysbench \d", after)[0]
        stated: Json = {"tps": _number(line[2]), "transactions": int(line[1])}
        stated |= {name: _number(_last(pattern, own)) for name, pattern in SYSBENCH_FIGURES.items()}
        # With --percentile=0, or a histogram that overflowed, it prints 0.00.
        metrics = {
            n: v for n, v in known(stated).items() if n not in ("duration_s", "p95_ms") and (v or "_ms" not in n)
        }
        opening = re.split(r"(?i)execution time \(avg", before)[-1]
        workload = {
            "tool": "sysbench",
            "script": _last(r"\b(oltp_(?:read|write|point|update|insert|delete)\w*|select_random_\w+|tpcc)\b", opening),
            "clients": _number(_last(r"number of threads: (\d{1,9})", opening)),
            "rate": _number(_last(r"target transaction rate: (\d{1,12})", opening)),
        }
        run = Run(fingerprint(stated), source, metrics, known(workload), losses(metrics))
        if re.search(r"FATAL: ", opening) or not stated["transactions"]:
            run.warnings.append(Caveat("aborted", "sysbench told of a fatal error, or finished no transaction"))
        run.stated = stated | {
            "clients": workload["clients"],
            "latency_avg_ms": stated["mean_ms"],
            "aborted": run.aborted,
        }
        run.captions = captions(text, line.start(), markers)
        found.runs.append(run)
    return _listed(found, source, "sysbench's output, but has no count of transactions")


def read_hammerdb(source: Source, markers: list[str]) -> Findings:
    text, found = unpasted(source.text()), Findings()
    for before, line, after in _around(source, text, HAMMERDB):
        if not (nopm := NOPM.match(after)):
            found.unreadable += 1
            continue
        users = _number(_last(r"(\d{1,9}) (?:active )?virtual users configured", before))
        minutes = _number(_last(r"timing test period of (\d{1,9})", before))
        workload = known({"tool": "hammerdb", "clients": users, "duration": minutes and f"{60 * minutes}s"})
        result = " ".join(after[:80].partition("\n")[0].split())
        run = Run(fingerprint([result, users]), source, {"notpm": int(nopm[1])}, workload)
        if "FINISHED FAILED" in re.split(r"ALL VIRTUAL USERS COMPLETE|TEST SEQUENCE", before)[-1] or not int(nopm[1]):
            run.warnings.append(Caveat("aborted", "a virtual user failed, or no order was made"))
        run.stated = {"notpm": int(nopm[1]), "clients": users, "aborted": run.aborted}
        run.captions = captions(text, line.start(), markers)
        found.runs.append(run)
    return _listed(found, source, "HammerDB's output, but its NOPM is not a plain number")


def _listed(found: Findings, source: Source, problem: str) -> Findings:
    if not found.runs:
        raise NothingToImport(f"{source.name} is {problem}")
    found.warnings += [unreadable_lines(found.unreadable)] * bool(found.unreadable)
    found.facts = {"runs": [run.stated for run in found.runs]}
    return found
