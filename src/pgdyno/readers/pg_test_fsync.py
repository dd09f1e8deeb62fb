"""Reads the output of pg_test_fsync."""

import re

METHODS = ("open_datasync", "fdatasync", "fsync", "fsync_writethrough", "open_sync")
TABLES = {"one": "one_write_ops_per_s", "two": "two_writes_ops_per_s"}
HEADING = re.compile(r"using (one|two) 8kB writes?")
ROW = re.compile(rf"^\W*({'|'.join(METHODS)})\s+(\d+[.,]\d+) ops/sec")


def read_test_fsync(text: str) -> dict[str, dict[str, float]]:
    """Operations a second for each sync method. A method that the system lacks is absent."""
    tables: dict[str, dict[str, float]] = {name: {} for name in TABLES.values()}
    current = None
    for line in text.splitlines():
        if heading := HEADING.search(line):
            current = tables[TABLES[heading[1]]]
        elif current is not None and (row := ROW.match(line)):
            current[row[1]] = float(row[2].replace(",", "."))
    return tables
