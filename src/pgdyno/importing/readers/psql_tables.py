"""Reads a query's result as psql prints it, aligned, expanded or unaligned, or as a client saves it."""

import csv
import re
from collections.abc import Callable, Iterator

Row = dict[str, str]
RULE = re.compile(r"[-+|=:\s]*")
RECORD = re.compile(r"[-+|\s]*\[ RECORD \d+ \]|\* Record \d+")
FOOTER = re.compile(r"\(\d+ \w+\)|\S*[=-][#>]( .*)?")
BOX = str.maketrans({**dict.fromkeys("│║", "|"), **dict.fromkeys("─═┼╪╬┌┐└┘├┤┬┴╔╗╚╝╠╣╦╩╞╡╤╧╟╢╫", "-")})


def rows_in(text: str, is_header: Callable[[list[str]], bool]) -> Iterator[Row | None]:
    """The rows of each table whose lower-case titles `is_header` accepts. None is a line that fits no row."""
    lines = [line.strip(" ").removeprefix("> ") for line in text.translate(BOX).split("\n")]
    yield from (record for record in _records(lines) if is_header(list(record)))
    titles: list[str] = []
    separator, rows = "", 0
    for line in lines:
        if header := _header(line, is_header):
            (separator, titles), rows = header, 0
        elif FOOTER.fullmatch(line) or RECORD.match(line) or (len(titles) == 1 and rows and not line):
            titles = []
        elif titles and not RULE.fullmatch(line):
            cells, rows = _cells(line, separator), rows + 1
            if len(cells) > 1 or len(titles) == 1:
                yield None if any(cells[len(titles) :]) else dict(zip(titles, cells, strict=False))


def _cells(line: str, separator: str) -> list[str]:
    if separator == "|":
        return [cell.strip() for cell in (line[1:].removesuffix("|") if line.startswith("|") else line).split("|")]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
    except csv.Error:
        return []


def _header(line: str, is_header: Callable[[list[str]], bool]) -> tuple[str, list[str]] | None:
    for separator in (each for each in "|,\t;" if each in line or each == "|"):
        titles = [cell.lower() for cell in _cells(line[:2000], separator)]
        if all(re.fullmatch(r"(?!\d)[\w? ()]*", title) for title in titles) and is_header(titles):
            return separator, titles
    return None


def _records(lines: list[str]) -> Iterator[Row]:
    record: Row | None = None
    for line in lines:
        if RECORD.match(line):
            yield from filter(None, [record])
            record = {}
        elif record is not None and "|" in line:
            title, _, value = (line[1:].removesuffix("|") if line.startswith("|") else line).partition("|")
            record.setdefault(title.strip().lower(), value.strip())
    yield from filter(None, [record])
