"""What is known of PostgreSQL's settings without a server to ask, as for imported results."""

import re
from pathlib import Path

from pgdyno_agent.formats import conf

# All that could be set in some version from 8.4 to 18, with the patch series' own.
KNOWN_NAMES = frozenset(Path(__file__).with_name("setting_names.txt").read_text().split())
# A server shows these, and takes none of them from a file.
ONLY_SHOWN = re.compile(
    r"(wal_)?(block|segment)_size|data_(checksums|directory_mode)|debug_(assertions|exec_backend)|huge_pages_status"
    r"|in_hot_standby|integer_datetimes|is_superuser|lc_(collate|ctype)|num_os_semaphores|server_(encoding|version.*)"
    r"|max_(function_args|identifier_length|index_keys)|shared_memory_size.*|ssl_library|effective_wal_level"
    r"|transaction_(deferrable|isolation|read_only)|application_name|client_encoding|role|seed|session_authorization"
)
# The patch series' settings, each with the value at which the engine behaves as stock does.
PATCHED_DEFAULTS = {
    "wal_write_chunk_size": "8192",
    "checkpoint_sort_writes": "on",
    "checkpoint_write_combine_limit": "1",
    "checkpoint_write_method": "buffered",
    "checkpoint_write_batch_limit": "1",
    "checkpoint_immediate_batch_limit": "1",
    "checkpointer_write_delay": "100ms",
    "checkpoint_smooth_target": "0",
    "checkpoint_smooth_margin": "0",
    "checkpointer_fsync_delay_threshold": "-1",
    "checkpointer_fsync_delay_ratio": "0",
}
# They act only while a checkpoint runs, or decide when one does.
CHECKPOINT_SETTINGS = re.compile(r"checkpoint(?!_warning).*|max_wal_size")
# The others act on the page images that follow each checkpoint.
JUDGED_OVER_CHECKPOINTS = re.compile(rf"{CHECKPOINT_SETTINGS.pattern}|wal_compression|full_page_writes|wal_log_hints")
NEEDS_RESTART = re.compile(
    r"(shared|wal|.*_timestamp|multixact_.*|notify|serializable|(sub)?transaction)_buffers|huge_page(s|_size)"
    r"|wal_(level|log_hints|decode_buffer_size)|archive_mode|hot_standby|track_(commit_timestamp|activity_query_size)"
    r"|max_(connections|wal_senders|replication_slots|worker_processes|prepared_transactions|files_per_process)"
    r"|max_((pred_)?locks_per_transaction|logical_replication_workers|active_replication_origins)"
    r"|autovacuum_(max_workers|worker_slots|(multixact_)?freeze_max_age)|io_(method|max_concurrency|max_combine_limit)"
    r"|(superuser_)?reserved_connections|shared_preload_libraries|(dynamic_)?shared_memory_type|cluster_name"
    r"|min_dynamic_shared_memory|data_sync_retry|debug_io_direct|jit_provider|ignore_invalid_pages|port|listen_addresses"
    r"|logging_collector"
)
# Those that are off unless they are set.
DEVELOPER_OPTIONS = re.compile(
    r"debug_(io_direct|parallel_query|discard_caches|deadlocks)|force_parallel_mode|io_direct|trace_.*|wal_debug"
    r"|wal_consistency_checking|zero_damaged_pages|ignore_(checksum_failure|invalid_pages|system_indexes)"
    r"|allow_(system_table_mods|in_place_tablespaces)|(pre|post)_auth_delay|backtrace_functions|send_abort_for_.*"
    r"|jit_(debugging_support|dump_bitcode|profiling_support)"
)
# These tie a server to its machine, so no advice can carry them to another.
OF_ONE_MACHINE = re.compile(
    r"port|listen_addresses|unix_socket_.*|data_directory|(config|hba|ident|external_pid)_file|include.*"
)
# The server quotes each element of these, so one quoted string would be taken for one element.
QUOTED_LISTS = re.compile(r".*_preload_libraries|search_path|temp_tablespaces|oauth_validator_libraries")


def _word(value: object) -> str:
    return str(value).strip().strip("'\"").strip().lower()


def is_off(value: object) -> bool:
    """In any spelling that the server takes, or that a spreadsheet makes of one."""
    return conf.boolean(_word(value).removesuffix(".0")) is False


def is_unset(value: object) -> bool:
    return is_off(value) or _word(value) in ("", "none", "default")


def is_minimal(value: object) -> bool:
    return _word(value) == "minimal"


def needs_patch(name: str, value: object) -> bool:
    if name not in PATCHED_DEFAULTS:
        return False
    default, word = PATCHED_DEFAULTS[name], _word(value)
    if default == "on":
        return is_off(value)
    return word.removesuffix(".0") not in (default, default.removesuffix("ms"), "8kb", "default")


def natural(value: object) -> tuple[int, float, str]:
    """Orders 64kB before 1MB, and both before words."""
    if isinstance(value, int | float):
        return 0, value, ""
    match = conf.QUANTITY.fullmatch(str(value))
    if match and (not match[2] or match[2] in conf.UNITS):
        return 0, float(match[1]) * conf.UNITS.get(match[2], 1), ""
    return 1, 0, str(value).lower()
