"""Reads a results CSV: a row for each trial."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from pgdyno.errors import BadInput
from pgdyno.importing.readers import results_cells as cells
from pgdyno.importing.readers.results_cells import is_factor, is_known, names_of
from pgdyno.importing.readers.runs import Findings, Run, known
from pgdyno.inputs.source import NothingToImport, Source, unreadable_lines
from pgdyno.inputs.spreadsheet import Header, find_header, number, rows_under
from pgdyno.matrix.settings import checked_value
from pgdyno.model.factors import Value, name_of, section_of
from pgdyno.model.records import SEARCH, Caveat, Json, TrialState
from pgdyno.results.results_csv import EXPORT_MARKS, GOAL_COLUMNS, from_cell
from pgdyno.settings.catalogue import unit_of
from pgdyno.settings.spellings import as_the_server_takes, meaning
from pgdyno.workloads.registry import METRICS
from pgdyno_agent.formats import conf
from pgdyno_agent.formats.files import fingerprint

# A trial that had not run when it was exported never will.
STATES: dict[str, TrialState] = {
    "": "done",
    "ok": "done",
    "aborted": "done",
    "queued": "cancelled",
    "running": "cancelled",
}


STATES |= {state: state for state in ("done", "failed", "cancelled", "superseded")}
Row = dict[str, str]


@dataclass
class Table(Findings):
    """`goal` has the matrix's keys, not yet checked."""

    goal: Json = field(default_factory=dict)


def header_of(text: str) -> Header | None:
    def score(titles: list[str]) -> int:
        names = list(filter(is_known, names_of(titles)))
        return len(names) if len(titles) > 1 and ("repeat" in names or len(names) > 1) else 0

    return find_header(text, score)


def read_results(source: Source, decimal: str | None = None) -> Table:
    text = source.text()
    try:
        if not (header := header_of(text)):
            raise BadInput("it has no header row that names repeat and a metric")
        return _table(source, header, text, decimal)
    except BadInput as error:
        raise type(error)(f"{source.name}: {error}") from None


def _names(header: Header) -> list[str]:
    names = names_of(header.cells)
    if "repeat" not in names:
        raise NothingToImport("it has no repeat column. Add one that numbers the runs of each configuration")
    if not METRICS.keys() & names:
        raise NothingToImport("it has no metric column, such as tps or p99_ms")
    for name, count in Counter(filter(is_known, names)).items():
        if count > 1:
            titles = [title for title, own in zip(header.cells, names, strict=True) if own == name]
            raise BadInput(f"it has {count} columns named {name}, or that mean it: {', '.join(titles)[:200]}")
        if "." in name and not re.fullmatch(
            conf.NAME.pattern if section_of(name) == "settings" else r"[\w.-]+", name_of(name)
        ):
            raise BadInput(f"the column {name[:60]!r} does not name a key of the matrix")
    return names


def _table(source: Source, header: Header, text: str, decimal: str | None) -> Table:
    found = list(rows_under(header, text))
    names, table = _names(header), Table()
    rows: dict[int, Row] = {}
    passed_over = []
    for line, values in found:
        row = {name: from_cell(value) for name, value in zip(names, values, strict=False) if is_known(name)}
        # A total or a remark has words or nothing for its repeat. A trial that lost its repeat still has its factors.
        is_trial = re.search(r"\d", row["repeat"]) if row.get("repeat") else _has_factors_and_figures(row)
        if is_trial and any(value for name, value in row.items() if name != "repeat"):
            rows[line] = row
        else:
            passed_over.append(line)
    if not rows:
        raise BadInput("it has a header and no trials")
    numbers, exported = cells.Numbers(list(rows.values()), header.separator, decimal), set(names) >= EXPORT_MARKS
    for line, row in rows.items():
        try:
            table.runs.append(_run(source, row, numbers, exported and header.separator == ","))
        except BadInput as error:
            raise BadInput(f"line {line}: {error}") from None
    table.warnings += numbers.guesses.values()
    ignored = [title for title, name in zip(header.cells, names, strict=True) if title and not is_known(name)]
    if not exported:
        merged = unify_spellings(table.runs)
        refuse_twins(dict(zip(rows, table.runs, strict=True)), ignored, merged)
        table.warnings += merged
        table.warnings += gaps(rows, list(filter(is_known, names)))
    if others := [
        f"{title} as {name}"
        for title, name in zip(header.cells, names, strict=True)
        if cells.column_name(title) != name
    ]:
        table.facts["read_as"] = others
    if ignored:
        table.warnings.append(f"these columns are neither factors nor metrics, and were left out: {', '.join(ignored)}")
    if passed_over:
        table.unreadable = len(passed_over)
        table.warnings.append(f"{unreadable_lines(len(passed_over), passed_over[0])}: a trial has a repeat and figures")
    table.goal = _goal(list(rows.values()))
    whole = fingerprint([table.goal, [(r.repeat, r.host, r.factors, r.metrics, r.state, r.setup) for r in table.runs]])
    for position, run in enumerate(table.runs):
        run.key = f"{whole}-{position}"
    return table


def _has_factors_and_figures(row: Row) -> bool:
    filled = [name for name, value in row.items() if value]
    is_total = any(re.match(r"(?i)(total|sum|average|avg|mean|median)\b", value) for value in row.values())
    return any(map(cells.is_factor, filled)) and bool(METRICS.keys() & filled) and not is_total


def _run(source: Source, row: Row, numbers: cells.Numbers, exact: bool) -> Run:
    cell, state = row.get("repeat", ""), row.get("state", "").lower()
    repeat = number(
        re.sub(r"(?i)^(run|iter\w*|rep\w*|round|trial)?[ _#-]*(?=\d)(?<!^-)", "", cell).replace(",", "."), "."
    )
    if repeat is None or repeat != int(repeat) or not 0 <= repeat < 2**31:
        raise BadInput(f"repeat is {cell[:40]!r}, and must be a whole number")
    if state not in STATES:
        raise BadInput(f"state is {state[:40]!r}, and must be done, failed or aborted")
    if any("\ufffd" in value for name, value in row.items() if name == "host" or cells.is_factor(name)):
        raise BadInput("its text is not in UTF-8, UTF-16 or Windows-1252; save the file as CSV UTF-8")
    read_factor = cells.exact_factor if exact else numbers.factor
    run = Run("", source, known({name: numbers.metric(name, row[name]) for name in row if name in METRICS}))
    run.factors = {name: read_factor(name, value) for name, value in row.items() if value and cells.is_factor(name)}
    run.repeat, run.state, run.setup = int(repeat), STATES[state], cells.setup(row)
    run.stage = row.get("stage", "").lower() or run.stage
    run.host, run.host_kind, run.stand_in, run.error = (
        row.get(name) or None for name in ("host", "host_kind", "stand_in", "error")
    )
    run.warnings = cells.caveats(row.get("warnings", ""))
    if state == "aborted" and not run.aborted:
        run.warnings.append(Caveat("aborted", "the run was aborted"))
    if run.state == "failed":
        run.error = run.error or "the table gives no cause"
    return run


def _goal(rows: list[Row]) -> Json:
    goal: Json = {}
    for name in GOAL_COLUMNS:
        values = {row[name] for row in rows if row.get(name)}
        if len(values) > 1:
            raise BadInput(f"{name} differs between rows, and an experiment has only one")
        goal |= {name: values.pop()} if values else {}
    if "min_gain_pct" in goal:
        goal["min_gain_pct"] = goal["min_gain_pct"].replace(",", ".").rstrip("% ")
    if "accept_risks" in goal:
        goal["accept_risks"] = cells.words(goal["accept_risks"])
    try:
        return goal | ({"limits": json.loads(goal["limits"])} if "limits" in goal else {})
    except (ValueError, RecursionError):
        raise BadInput('limits must be JSON, such as {"p99_ms": 50}') from None


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace(" ", "").removesuffix(".")


def unify_spellings(runs: list[Run]) -> list[str]:
    """`ON` and `true` are one value, as are `4 GB` and `4096MB`. The first spelling stands for all.

    Returns the pairs that differ in more than their letter case and spaces, in words.
    """
    first: dict[tuple[str, object], Value] = {}
    merged: dict[str, None] = {}
    for run in runs:
        for key, value in run.factors.items():
            folded = _folded(str(value))
            same = first.setdefault((key, meaning(key, folded)), value)
            if _folded(str(same)) != folded:
                merged[f"{same} and {value} are the same value of {key}"] = None
            is_setting = section_of(key) == "settings" and isinstance(same, str)
            run.factors[key] = checked_value(name_of(key), same) if is_setting and _has_a_unit(key, same) else same
        run.host = run.host and str(first.setdefault(("host", _folded(run.host)), run.host))
    return list(merged)


def _has_a_unit(key: str, value: Value) -> bool:
    """An export must not hand the server one that it would refuse."""
    return as_the_server_takes(name_of(key), str(value)) != value or unit_of(name_of(key)) is not None


def refuse_twins(runs: dict[int, Run], ignored: list[str], merged: Sequence[str] = ()) -> None:
    """Two rows in one place would pass for repeats, though they may differ in a column that was not understood."""
    lines: dict[object, int] = {}
    for line, run in runs.items():
        place = run.host, run.host_kind, run.stand_in, run.repeat, tuple(run.factors.items())
        if run.state == "done" and not run.aborted and run.stage != SEARCH and lines.setdefault(place, line) != line:
            hint = f". If one of {', '.join(ignored)} was varied, name it as in vary, such as settings.work_mem"
            cause = f", since {merged[0]}" if merged else hint if ignored else ""
            raise BadInput(f"lines {lines[place]} and {line} have the same host, repeat and factors{cause}")


def gaps(rows: dict[int, dict[str, str]], names: list[str]) -> list[str]:
    """`names` are the columns that were understood."""
    warnings = [
        f"{name} is empty on line {lines[0]}, and is taken as not set"
        for name in filter(is_factor, names)
        if (lines := [line for line, row in rows.items() if not row.get(name)])
    ]
    if short := [line for line, row in rows.items() if names[-1] not in row]:
        warnings.append(f"line {short[0]} has fewer cells than the header; see that it was not cut short")
    return warnings
