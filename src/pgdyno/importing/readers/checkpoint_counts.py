"""Reads the checkpoints that pg_stat_checkpointer counts, or pg_stat_bgwriter before version 17."""

import re

from pgdyno.importing.readers import psql_tables
from pgdyno.importing.readers.conf import MAX_FILE_BYTES
from pgdyno.importing.readers.server_log import Counted
from pgdyno.inputs.source import NothingToImport, Source

TITLES = (
    ("num_timed", "num_requested"),
    ("checkpoints_timed", "checkpoints_req"),
    ("restartpoints_timed", "restartpoints_req"),
)
SIGN = re.compile(r"\b(num_timed|checkpoints_timed|maxwritten_clean)[\"\s]*[|│║,;\t]", re.IGNORECASE)


def read_counts(source: Source) -> Counted:
    """Of several readings, the last. A standby's restartpoints count if it has made no checkpoint."""
    rows = psql_tables.rows_in(source.text(MAX_FILE_BYTES), lambda titles: any({*each} <= {*titles} for each in TITLES))
    found = []
    for row in filter(None, rows):
        cells = [[re.sub(r"[,. ](?=\d{3}\b)", "", row.get(title, "")) for title in pair] for pair in TITLES]
        pairs = [[*map(int, pair)] for pair in cells if all(re.fullmatch("[0-9]{1,15}", cell) for cell in pair)]
        if pairs:
            timed, requested = next((pair for pair in pairs if any(pair)), pairs[0])
            found.append(Counted(timed=timed, requested=requested, since=row.get("stats_reset", "")[:19] or None))
    if not found:
        raise NothingToImport(
            f"{source.name} has no counts of timed and requested checkpoints; "
            "from PostgreSQL 17 on they are in pg_stat_checkpointer"
        )
    return found[-1]
