"""Says what a file is from its beginning, never from its name."""

import re

from pgdyno.importing.readers import conf, dbt2, log_records, pgbench_files, results_table
from pgdyno.importing.readers.results_cells import column_name
from pgdyno.importing.readers.source import BYTE_ORDER_MARK, NothingToImport, Source, as_text
from pgdyno.inputs.pasted import unpasted
from pgdyno.store import imports
from pgdyno.workloads.registry import METRICS

BUNDLE, SUMMARY, LOG, FSYNC = "bundle", "pgbench-summary", "pgbench-log", "test-fsync"
DBT2, MIX_LOG, TABLE = "dbt2", "dbt2-mix-log", "results-csv"
SERVER_LOG, CONF = imports.SERVER_LOG, imports.CONF
HEAD_BYTES = 1 << 20
MESSAGE = re.compile(
    r"number\sof\s(?:clients|transactions)|progress: [\d.]+ s, |starting vacuum|pgbench: (?:error|fatal)"
    r"|\btps ?= ?\d|latency average|transaction type:|client \d+ aborted",
    re.IGNORECASE,
)
FSYNC_ROW = re.compile(
    r"(?:fsync|fdatasync|open_sync|open_datasync)\*?[ :|]{1,3}\d+[.,]\d{3}|sync methods using", re.IGNORECASE
)
# Two words make a valid line of a conf, so one of the names must be PostgreSQL's.
SETTING_NAME = re.compile(
    r"(?:shared|max|min|wal|checkpoint|log|autovacuum|effective|bgwriter|synchronous|maintenance|archive|default|lc|ssl"
    r"|enable|track|vacuum|commit|hot|huge|temp|jit|cpu|io|unix|primary|recovery|password|idle|statement|lock|data)_\w+"
    r"|include(?:_dir|_if_exists)?|port|fsync|work_mem|listen_addresses|full_page_writes|\w+_page_cost|autovacuum|ssl"
    r"|jit|timezone|datestyle|search_path|logging_collector|cluster_name|(?:pg_\w+|auto_explain)\.\w+",
    re.IGNORECASE,
)
KNOWN = "output of pgbench, DBT-2 or pg_test_fsync, a server log, postgresql.conf, a results CSV or a bundle"


def kinds_of(source: Source) -> list[str]:
    """A mail or a terminal may hold several tools' output."""
    head = source.head(HEAD_BYTES).removeprefix(BYTE_ORDER_MARK)
    if b"\0" in head[:1024]:
        raise NothingToImport(
            f"{source.name} is a binary file. Unpack an archive, save a spreadsheet as CSV, and save UTF-16 as UTF-8"
        )
    if not (text := as_text(head)).strip():
        raise NothingToImport(f"{source.name} is empty")
    if pgbench_files.shape_of(head):
        return [LOG]
    if dbt2.looks_like_mix_log(head):
        return [MIX_LOG]
    header = None if text.startswith("{") else results_table.header_of(text[: 64 << 10])
    columns = set(map(column_name, header.cells if header else ()))
    if "repeat" in columns and columns & METRICS.keys():
        return [TABLE]
    if _looks_like_conf(text):
        return [CONF]
    plain = unpasted(text)
    signs = {
        SUMMARY: MESSAGE.search(plain),
        DBT2: dbt2.NOTPM.search(plain) if "per" in plain.lower() and "new-order" in plain.lower() else None,
        FSYNC: FSYNC_ROW.search(plain),
        SERVER_LOG: log_records.looks_like_log(text),
    }
    if kinds := [kind for kind, sign in signs.items() if sign] or [TABLE] * bool(header):
        return kinds
    raise NothingToImport(f"{source.name} is of an unknown kind: it is not {KNOWN}")


def _looks_like_conf(text: str) -> bool:
    lines = [line for line in text.split("\n")[:5000] if not conf.is_blank(line)]
    # A file with nothing but comments is the sample file, or ALTER SYSTEM's before its first use.
    if not lines:
        return bool(
            re.search(r"ALTER SYSTEM|^#(?:shared_buffers|max_wal_size|checkpoint_timeout) = ", text, re.MULTILINE)
        )
    assigned = [re.match(rf"\s*+({conf.NAME})\s*+=", line) or conf.SETTING.fullmatch(line) for line in lines]
    names = [match[1] for match in assigned if match]
    return 2 * len(names) >= len(lines) and any(map(SETTING_NAME.fullmatch, names)) and "tps" not in names
