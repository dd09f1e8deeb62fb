"""Waits and counters in plain words."""

import re
from decimal import Decimal

from pgdyno_agent.formats.collected import ON_CPU

FOR_THE_CLIENT = r"client: .*"
FOR_WORKERS = r"ipc: (parallel|bgworker|messagequeue|executegather|hash).*"
WAITS = {
    r"io: wal(sync|initsync)": "WAL flushes",
    r"(io|lwlock): wal(write|initwrite)": "WAL writes",
    r"lwlock: wal(insert|bufmapping)": "room in the WAL's buffers",
    r"timeout: commitdelay": "commit_delay",
    r"timeout: adaptivecommitdelay": "other commits to share a flush",
    r"ipc: syncrep": "the synchronous standby",
    r"io: datafileread|io: aioiocompletion|ipc: bufferio": "reads of data",
    r"io: datafile(write|flush|sync|immediatesync)": "writes of data",
    r"io: datafileextend|lock: extend": "tables to grow",
    r"io: buffile.*": "temporary files",
    r"lock: (transactionid|tuple)": "other transactions' row locks",
    r"lock: .*": "locks",
    r"lwlock: buffer(content|mapping)": "shared buffers that others hold",
    r"timeout: pgsleep": "pg_sleep",
    r"ipc: checkpoint(start|done)": "a checkpoint",
    FOR_THE_CLIENT: "the client",
    FOR_WORKERS: "parallel workers",
}
# Each counter's verb and noun. A noun in bytes gets a size. Kinds of work stand before the I/O that they bring.
COUNTERS = {
    "temp_bytes": ("writes", "bytes to temporary files"),
    "autovacuum_pages": ("comes with", "pages visited by autovacuum"),
    "autovacuum_s": ("comes with", "seconds of autovacuum"),
    "wal_bytes": ("writes", "bytes of WAL"),
    "full_pages": ("logs", "full-page images"),
    "wal_buffers_full": ("finds the WAL's buffers full", "times"),
    "wal_flushes": ("takes", "fsyncs of the WAL"),
    "deadlocks": ("meets", "deadlocks"),
    "buffer_reads": ("takes", "pages from outside shared buffers"),
    "client_writes": ("has to write data itself", "times"),
    "client_extends": ("extends tables", "times"),
    "client_fsyncs": ("has to sync data files", "times"),
    "checkpointer_writes": ("comes with", "writes by the checkpointer"),
    "bgwriter_writes": ("comes with", "writes by the background writer"),
}


def wait_in_words(wait: str) -> str:
    """It keeps the server's own name for the wait, which its manual explains."""
    words = next((words for pattern, words in WAITS.items() if re.fullmatch(pattern, wait.lower())), None)
    return "the CPU" if wait == ON_CPU else f"{words} ({wait})" if words else wait


def is_for_work(wait: str) -> bool:
    """Such a wait says whose work takes the time, and nothing of why it does."""
    return wait == ON_CPU or bool(re.fullmatch(f"{FOR_THE_CLIENT}|{FOR_WORKERS}", wait.lower()))


def figure(value: float) -> str:
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{Decimal(f'{value:.2g}' if abs(value) < 1 else f'{value:.3g}'):f}"  # Never with an exponent.
