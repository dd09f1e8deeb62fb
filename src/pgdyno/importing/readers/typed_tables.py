"""The slips of a results CSV that was typed by hand, and not exported."""

import unicodedata
from collections.abc import Sequence

from pgdyno.errors import BadInput
from pgdyno.importing.readers.results_cells import is_factor
from pgdyno.importing.readers.runs import Run
from pgdyno.matrix.settings import checked_value
from pgdyno.model.factors import Value, name_of, section_of
from pgdyno.model.states import SEARCH
from pgdyno.settings.catalogue import unit_of
from pgdyno.settings.spellings import as_the_server_takes, meaning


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
