"""Opens .xlsx and .ods workbooks. Each sheet is then read as the CSV that it would be saved as."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from pgdyno.errors import BadInput
from pgdyno.inputs.source import MAX_EXPANSION, MAX_TEXT_BYTES, Source, most_unpacked

ENDINGS = (".xlsx", ".xlsm", ".ods")
MAX_WORKBOOK_BYTES, MAX_UNPACKED_BYTES = 32 << 20, 256 << 20
MAX_SHEETS, MAX_MEMORY_BYTES, PATIENCE_S = 100, 1 << 30, 30


def sheets_of(source: Source) -> list[Source]:
    """Any other file is given back as it is."""
    if not _is_workbook(source):
        return [source]
    # A few bytes can claim billions of cells, and the library ends its process when memory runs out.
    limits = map(str, (MAX_MEMORY_BYTES, MAX_SHEETS, MAX_TEXT_BYTES))
    command = [sys.executable, "-P", str(Path(__file__).with_name("workbook_cells.py")), str(source.path), *limits]
    try:
        answer = json.loads(subprocess.run(command, capture_output=True, timeout=PATIENCE_S, check=True).stdout)
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired):
        raise BadInput(f"{source.name} spans too many cells to be read; save its table as CSV") from None
    if isinstance(answer, str):
        raise BadInput(f"{source.name} {answer}")
    return [Source(source.path, f"{source.name}, sheet {name}", name, text.encode()) for name, text in answer.items()]


def _is_workbook(source: Source) -> bool:
    try:
        with source.path.open("rb") as file:
            size, is_zip = os.fstat(file.fileno()).st_size, file.read(4) == b"PK\x03\x04"
            if is_zip and size > MAX_WORKBOOK_BYTES and source.path.suffix.lower() in ENDINGS:
                raise BadInput(
                    f"{source.name} is larger than the limit of {MAX_WORKBOOK_BYTES >> 20} MB for a workbook"
                )
            members = zipfile.ZipFile(file).infolist() if is_zip and size <= MAX_WORKBOOK_BYTES else []
    except OSError:
        return False  # Reading it says why.
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        if source.path.suffix.lower() in ENDINGS:
            raise BadInput(f"{source.name} is a damaged workbook: {error}") from None
        return False
    if not any(each.filename in ("xl/workbook.xml", "content.xml") for each in members):
        return False
    if sum(each.file_size for each in members) > min(MAX_UNPACKED_BYTES, most_unpacked(size)):
        raise BadInput(
            f"{source.name} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MB, or of "
            f"{MAX_EXPANSION} times its size; save its table as CSV"
        )
    return True
