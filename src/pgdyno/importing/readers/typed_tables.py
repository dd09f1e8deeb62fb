"""The slips of a results CSV that was typed by hand, and not exported."""

import unicodedata

from pgdyno.errors import BadInput
from pgdyno.importing.readers.results_cells import is_factor
from pgdyno.importing.readers.runs import Run
from pgdyno.model.factors import Value
from pgdyno.model.states import SEARCH


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace(" ", "").removesuffix(".")


def unify_spellings(runs: list[Run]) -> None:
    """`ON` and `on` are one value, as are `4 GB` and `4GB`. The first spelling stands for all."""
    first: dict[tuple[str, object], Value] = {}
    for run in runs:
        for key, value in run.factors.items():
            folded = _folded(value) if isinstance(value, str) else value
            run.factors[key] = first.setdefault((key, folded), value)
        run.host = run.host and str(first.setdefault(("host", _folded(run.host)), run.host))


def refuse_twins(runs: dict[int, Run], ignored: list[str]) -> None:
    """Two rows in one place would pass for repeats, though they may differ in a column that was not understood."""
    lines: dict[object, int] = {}
    for line, run in runs.items():
        place = run.host, run.host_kind, run.stand_in, run.repeat, tuple(run.factors.items())
        if run.state == "done" and not run.aborted and run.stage != SEARCH and lines.setdefault(place, line) != line:
            hint = f". If one of {', '.join(ignored)} was varied, name it as in vary, such as settings.work_mem"
            raise BadInput(
                f"lines {lines[place]} and {line} have the same host, repeat and factors{hint if ignored else ''}"
            )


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
