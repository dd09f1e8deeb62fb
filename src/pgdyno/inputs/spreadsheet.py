"""Tables as spreadsheets save them: any separator, a title above the header, and numbers in the local style."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from pgdyno.errors import BadInput

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 50
MAX_ROWS = 50_000
MAX_COLUMNS, MAX_CELLS = 25_000, 2_000_000  # Empty cells do not count.
MAX_SEPARATORS = 200_000  # In a line, before it is taken apart. A quoted cell may have many.
TOO_WIDE = f"it has more than the limit of {MAX_COLUMNS:,} columns"
LAST_RULE = "\n-=-"  # Put after the text: it ends up inside a cell only if a quote is never closed.
GROUPING = re.compile(r"(?<=\d)[ '\u2019\u00a0\u202f](?=\d{3}(?!\d))")
NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}|\d{{1,30}})(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:e-\d{1,3}|e\+?\d{1,2})?",
        re.IGNORECASE | re.ASCII,
    )
    for mark, group in (".,", ",.")
}


@dataclass(frozen=True)
class Header:
    separator: str
    line: int
    cells: list[str]
    is_too_wide: bool = False


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    def lines() -> Iterator[str]:
        for line in io.StringIO(text):
            if line.count(separator) > MAX_SEPARATORS:
                raise csv.Error(TOO_WIDE)
            yield line

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        yield reader.line_num, [cell.strip() for cell in cells]


def find_header(text: str, score: Callable[[list[str]], int]) -> Header | None:
    """The row near the top, and the separator, that `score` likes best. A score of 0 is no header."""
    candidates = []
    for separator in SEPARATORS:
        try:
            for line, cells in itertools.islice(_rows(text, separator), MAX_TITLE_ROWS):
                candidates.append(Header(separator, line, cells[:MAX_COLUMNS], any(cells[MAX_COLUMNS:])))
        except csv.Error:
            continue
    best = max(candidates, key=lambda header: score(header.cells), default=None)
    return best if best and score(best.cells) else None


def rows_under(header: Header, text: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with its line. Empty rows, ruled lines and repeats of the header are left out."""
    width, titles = len(header.cells), [cell.lower() for cell in header.cells]
    count, filled = itertools.count(1), 0
    if header.is_too_wide:
        raise BadInput(TOO_WIDE)
    try:
        for line, cells in (row for row in _rows(text + LAST_RULE, header.separator) if any(row[1])):
            if cells[-1].endswith(LAST_RULE):
                raise BadInput("it has an unclosed quote, which swallows the rows after it")
            if line <= header.line or [c.lower() for c in cells] == titles or not "".join(cells).strip("-:=+"):
                continue
            if next(count) > MAX_ROWS:
                raise BadInput(f"it has more than the limit of {MAX_ROWS:,} rows")
            if (filled := filled + len(cells) - cells.count("")) > MAX_CELLS:
                raise BadInput(f"it has more than the limit of {MAX_CELLS:,} cells")
            if any(cells[width:]):
                raise BadInput(
                    f"line {line} has {len(cells)} cells and the header has {width}; "
                    f"a cell that holds {header.separator!r}, such as a decimal comma, needs quotes"
                )
            yield line, cells[:width]
    except csv.Error as error:
        if str(error) == TOO_WIDE:
            raise BadInput(TOO_WIDE) from None
        raise BadInput(f"it is not a well-formed table ({error}); look for an unclosed quote") from None


def number(cell: str, mark: str) -> int | float | None:
    """The cell's value if `mark` is the decimal mark, or None if it is no number then."""
    text = GROUPING.sub("", cell).replace("\u2212", "-")
    if not NUMBERS[mark].fullmatch(text) or len(text) > 60:
        return None
    plain = text.replace("," if mark == "." else ".", "").replace(",", ".")
    return int(plain) if plain.lstrip("+-").isdigit() else float(plain)


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell can only be read with. 1.234 and 1,234 show nothing."""
    readings = ([mark for mark in NUMBERS if number(cell, mark) is not None] for cell in set(cells))
    return {marks[0] for marks in readings if len(marks) == 1}
