"""A process that prints a workbook's sheets as JSON: each one's CSV by its name, or else what is wrong."""

import csv
import io
import json
import resource
import sys

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum


def _cell(value: object) -> object:
    """A fourth decimal shows that the point in 1.234 does not mark thousands."""
    if not isinstance(value, float):
        return value
    return int(value) if value.is_integer() else f"{value:.15g}" + "0" * (f"{value:.15g}"[-4:-3] == ".")


def sheets(path: str, most_sheets: int, most_characters: int) -> dict[str, str] | str:
    with open(path, "rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    names = [each.name for each in book.sheets_metadata if (each.typ, each.visible) == shown]
    if len(names) > most_sheets:
        return f"has more than the limit of {most_sheets} sheets"
    texts, left = {}, most_characters
    for name in names:
        text, sheet = io.StringIO(), book.get_sheet_by_name(name)
        if sheet.height * sheet.width > left:
            return "spans too many cells to be read; save its table as CSV"
        for row in sheet.iter_rows() if sheet.height else ():
            left -= csv.writer(text).writerow(map(_cell, row))
            if left < 0:
                return f"holds more than the limit of {most_characters >> 20} MB of text"
        texts[name] = text.getvalue()
    return {name: text for name, text in texts.items() if text} or "is empty"


if __name__ == "__main__":
    memory, *limits = map(int, sys.argv[2:])
    resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        json.dump(sheets(sys.argv[1], *limits), sys.stdout)
    except CalamineError as error:
        json.dump(f"is a damaged, locked or oversized workbook: {error}", sys.stdout)
