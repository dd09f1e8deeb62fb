"""Says what a file is from its beginning, never from its name."""

import re

from pgdyno.importing.readers import (
    checkpoint_counts,
    conf,
    dbt2,
    log_records,
    other_tools,
    pgbench_files,
    results_table,
    shown_settings,
)
from pgdyno.importing.readers.results_cells import names_of
from pgdyno.inputs.pasted import unpasted
from pgdyno.inputs.source import BYTE_ORDER_MARK, NothingToImport, Source, as_text
from pgdyno.settings.catalogue import KNOWN_NAMES
from pgdyno.store import imports
from pgdyno.workloads.registry import METRICS

BUNDLE, SUMMARY, LOG, FSYNC = "bundle", "pgbench-summary", "pgbench-log", "test-fsync"
DBT2, MIX_LOG, TABLE = "dbt2", "dbt2-mix-log", "results-csv"
SYSBENCH, HAMMERDB, COUNTS = "sysbench", "hammerdb", "checkpoint-counts"
SERVER_LOG, CONF = imports.SERVER_LOG, imports.CONF
HEAD_BYTES = 1 << 20
MESSAGE = re.compile(
    r"number\sof\s(?:clients|transactions)|progress: [\d.]+ s, |starting vacuum|pgbench: (?:error|fatal)"
    r"|\btps ?= ?\d|latency average|transaction type:|client \d+ aborted",
    re.IGNORECASE,
)
SUMMARY_ITSELF = re.compile(r"\btps ?= ?\d", re.IGNORECASE)
FSYNC_ROW = re.compile(
    r"(?:fsync|fdatasync|open_sync|open_datasync)\*?[ :|]{1,3}\d+[.,]\d{3}|sync methods using", re.IGNORECASE
)
# Other programs have settings of these names too.
COMMON_NAMES = re.compile(
    r"port|timezone|ssl(_.*)?|max_connections|role|seed|log_(directory|filename)|data_directory|cluster_name"
)
EXTENSIONS_OWN = re.compile(r"include(_dir|_if_exists)?|(pg_\w+|auto_explain|timescaledb|citus|pgaudit)\.\w+")
LONG_LOG_BYTES = 64 << 10  # Looking for other tools' output in it would take longer than reading it.
KNOWN = "a benchmark's or pg_test_fsync's output, a server's log or settings, a table of results or a bundle"


def kinds_of(source: Source) -> list[str]:
    """A mail or a terminal may hold several tools' output."""
    head = source.head(HEAD_BYTES).removeprefix(BYTE_ORDER_MARK)
    if b"\0" in head[:1024]:
        raise NothingToImport(f"{source.name} is a binary file. Unpack an archive, and save a workbook as .xlsx or CSV")
    if not (text := as_text(head)).strip():
        raise NothingToImport(f"{source.name} is empty")
    if pgbench_files.shape_of(head):
        return [LOG]
    if dbt2.looks_like_mix_log(head):
        return [MIX_LOG]
    if len(head) > LONG_LOG_BYTES and log_records.is_all_log(text):
        return [SERVER_LOG]
    header = None if text.startswith("{") else results_table.header_of(text[: 64 << 10])
    columns = set(names_of(header.cells if header else []))
    if "repeat" in columns and columns & METRICS.keys():
        return [TABLE]
    assigned = _assigned_names(text)
    if _is_conf(text, assigned):
        return [CONF]
    shown = [CONF] * shown_settings.shows_settings(text) + [COUNTS] * bool(checkpoint_counts.SIGN.search(text))
    plain = unpasted(text)
    signs = {
        # The descriptions of settings speak of numbers of transactions too.
        SUMMARY: (SUMMARY_ITSELF if shown else MESSAGE).search(plain),
        SYSBENCH: other_tools.SYSBENCH.search(plain) or re.search(r"^sysbench \d", plain, re.MULTILINE),
        HAMMERDB: other_tools.HAMMERDB.search(plain),
        DBT2: dbt2.NOTPM.search(plain) if "per" in plain.lower() and "new-order" in plain.lower() else None,
        FSYNC: FSYNC_ROW.search(plain),
        SERVER_LOG: log_records.looks_like_log(text),
    }
    if kinds := shown + [kind for kind, sign in signs.items() if sign] or [TABLE] * bool(header):
        return kinds
    if assigned:
        raise NothingToImport(
            f"{source.name} is not PostgreSQL's configuration: it sets "
            f"{', '.join([name for name in assigned if name.lower() not in KNOWN_NAMES][:3] or assigned[:3])}"
        )
    raise NothingToImport(f"{source.name} is of an unknown kind: it is not {KNOWN}")


def _assigned_names(text: str) -> list[str]:
    """Empty unless at least half of the lines set something."""
    lines = [line for line in text.split("\n")[:5000] if not conf.is_blank(line)]
    assigned = [
        re.match(r"\s*+(?:export )?([^\W\d][\w.-]*+)\s*+=", line) or conf.SETTING.fullmatch(line) for line in lines
    ]
    names = [match[1] for match in assigned if match]
    return names if 2 * len(names) >= len(lines) and "tps" not in names else []


def _is_conf(text: str, names: list[str]) -> bool:
    # A file with nothing but comments is the sample file, or ALTER SYSTEM's before its first use.
    if all(map(conf.is_blank, text.split("\n"))):
        return bool(re.search(r"ALTER SYSTEM|^#(?:shared_buffers|max_wal_size|checkpoint_timeout) = ", text, re.M))
    own = [name for name in names if name.lower() in KNOWN_NAMES or EXTENSIONS_OWN.fullmatch(name.lower())]
    others = [name for name in names if name not in own and "." not in name]
    is_distinct = any(not COMMON_NAMES.fullmatch(name.lower()) for name in own)
    is_plainly_ours = bool(own) and own == names and not any(map(str.isupper, own))
    has_sections = re.search(r"^\[(mysql\w*|mariadb|client|server|pgbouncer|databases)\]", text, re.M | re.I)
    return not has_sections and (is_plainly_ours or (is_distinct and 2 * len(own) >= len(others)))
