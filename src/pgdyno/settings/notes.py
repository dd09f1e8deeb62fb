"""Our own notes on settings: all that pg_settings does not say."""

import re
from collections.abc import Mapping, Sequence

from pgdyno_agent.formats.conf import LAB_SETTINGS

# Those from 8.4 on that no catalogue lists, since they are retired or belong to other builds or minor releases.
UNCATALOGUED = """
bgwriter_all_maxpages bgwriter_all_percent bgwriter_lru_percent checkpoint_segments custom_variable_classes
composite_type_mismatch
debug_copy_parse_plan_trees debug_deadlocks debug_raw_expression_coverage_test debug_write_read_parse_plan_trees
default_with_oids krb_srvname log_btree_build_stats max_fsm_pages max_fsm_relations min_parallel_relation_size
replacement_sort_tuples replication_timeout role seed session_authorization silent_mode sql_inheritance
ssl_renegotiation_limit standby_mode trace_lock_oidmin trace_lock_table trace_locks trace_lwlocks trace_syncscan
trace_userlocks trigger_file unix_socket_directory wal_debug wal_keep_segments wal_sender_delay
"""
# The server takes these, and lists none of them.
UNLISTED = ("role", "seed", "session_authorization", "sort_mem", "vacuum_mem", "ssl_ecdh_curve", "default_with_oids")
UNLISTED_OPTIONS = {"wal_level": ("archive", "hot_standby")}
# Other builds and systems than the catalogues' have these.
OTHER_OPTIONS = {"io_method": ["io_uring"], "wal_sync_method": ["fsync_writethrough"]}
# The server refuses less only as it starts: two WAL segments, and one connection beyond the superusers' three.
LEAST_AT_START = {"max_wal_size": "32", "min_wal_size": "32", "max_connections": "4"}
# SHOW gives these for its own session, or for another version than the catalogues', and no file can set them.
ONLY_SHOWN = re.compile(
    r"is_superuser|effective_wal_level|transaction_(deferrable|isolation|read_only)|application_name|client_encoding"
    r"|role|seed|session_authorization"
)
RESERVED = {
    *LAB_SETTINGS,
    *("unix_socket_directories", "unix_socket_group", "data_directory", "external_pid_file"),
    *("config_file", "hba_file", "ident_file", "include", "include_dir", "include_if_exists"),
    "log_min_messages",  # It could hide the checkpoints.
}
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
    "adaptive_commit_delay": "off",
    "wal_preallocate": "off",
}
# They act only while a checkpoint runs, or decide when one does.
CHECKPOINT_SETTINGS = re.compile(r"checkpoint(?!_warning).*|max_wal_size")
# The first checkpoint starts one interval in, so the second has finished by the end of the third.
INTERVALS_IN_A_TRIAL = 3
# The others act on the full-page images that follow each checkpoint.
JUDGED_OVER_CHECKPOINTS = re.compile(rf"{CHECKPOINT_SETTINGS.pattern}|wal_compression|full_page_writes|wal_log_hints")
# They pace work in the background, or go by the clock.
PACED = re.compile(r"min_wal_size|bgwriter_.*|(auto)?vacuum.*|wal_writer_.*|.*_flush_after|.*_timeout")
# What a server's own postgresql.conf can lend to the lab. Its addresses, files, logging and standbys cannot.
PERFORMANCE_SETTINGS = re.compile(
    r"shared_buffers|(maintenance_)?work_mem|temp_buffers|hash_mem_multiplier|effective_.*|maintenance_io_concurrency"
    r"|wal_(level|buffers|compression|sync_method|log_hints|init_zero|recycle|writer_.*|skip_threshold|write_chunk_size)"
    r"|wal_preallocate|adaptive_commit_delay"
    r"|(min|max)_wal_size|checkpoint(?!_segments).*|bgwriter_.*|backend_flush_after|commit_(delay|siblings)"
    r"|fsync|full_page_writes|synchronous_commit|autovacuum.*|vacuum_cost_.*|track_(counts|io_timing|wal_io_timing)"
    r"|max_(connections|wal_senders|worker_processes|parallel_.*)|.*_cost|jit|default_statistics_target"
    r"|io_(method|workers|combine_limit)|enable_.*"
)
# Each with the name of its risk.
RISKY_WHEN_OFF = {name: name for name in ("fsync", "full_page_writes", "synchronous_commit", "autovacuum")}
RISKY_WHEN_OFF["track_counts"] = "autovacuum"  # Without it, autovacuum does not start.
# The settings that the first pattern matches do nothing while that other one has a value that the last matches.
IDLE_WHILE = (
    ("jit_.*", "jit", "off"),
    ("geqo_.*", "geqo", "off"),
    ("commit_siblings", "commit_delay", "off"),
    ("(adaptive_)?commit_delay|commit_siblings|wal_sync_method", "fsync", "off"),
    ("commit_delay|commit_siblings", "adaptive_commit_delay", "on|true|yes|1"),
    ("wal_preallocate", "wal_init_zero", "off"),
    ("io_workers", "io_method", "(?!worker).*"),
    ("wal_skip_threshold", "wal_level", "(?!minimal).*"),
    ("autovacuum_(naptime|(vacuum|analyze)_.*(threshold|scale_factor))", "autovacuum", "off"),
    ("bgwriter_lru_multiplier", "bgwriter_lru_maxpages", "off"),
    ("parallel_(setup|tuple)_cost", "max_parallel_workers_per_gather", "off"),
    ("huge_page_size", "huge_pages", "off"),
)
OF_STANDBYS = re.compile(r"hot_standby.*|max_standby_.*|wal_(receiver|sender)_.*")
# Any extension's text may be a key or a connection string.
MAY_BE_SECRET = re.compile(r".*(conninfo|command|\.).*")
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

# The values that a search tries.
SIZES = ("64MB", "128MB", "256MB", "512MB", *(f"{2**power}GB" for power in range(9)))
WRITE_PATH = {
    "max_wal_size": SIZES,
    "checkpoint_timeout": ("30s", "1min", "2min", "5min", "10min", "15min", "30min", "1h"),
    "checkpoint_completion_target": ("0.5", "0.7", "0.9"),
    "checkpoint_flush_after": ("0", "64kB", "256kB", "1MB", "2MB"),
    "bgwriter_delay": ("10ms", "50ms", "200ms"),
    "bgwriter_lru_maxpages": ("0", "100", "400", "1000"),
    "wal_buffers": ("1MB", "4MB", "16MB", "64MB"),
    "wal_compression": ("off", "lz4", "zstd"),
    "wal_sync_method": ("fdatasync", "open_datasync"),
    "commit_delay": ("0", "100", "1000"),
    "adaptive_commit_delay": ("off", "on"),
    "shared_buffers": SIZES[1:],
    "wal_write_chunk_size": ("4096", "8192"),
    "checkpoint_write_method": ("buffered", "sync", "steady"),
    "checkpoint_write_combine_limit": ("1", "16", "128", "1024"),
    "checkpoint_write_batch_limit": ("1", "2", "8", "64"),
    "checkpointer_write_delay": ("10ms", "30ms", "100ms"),
    "checkpoint_smooth_target": ("0", "0.3"),
    "checkpoint_smooth_margin": ("0", "0.1"),
    "checkpointer_fsync_delay_threshold": ("-1", "1s"),
    "checkpointer_fsync_delay_ratio": ("0", "0.5"),
}
MEMORY = {
    "shared_buffers": SIZES[1:],
    "work_mem": tuple(f"{2**power}MB" for power in range(2, 11)),
    "maintenance_work_mem": SIZES[:6],
    "effective_cache_size": SIZES[3:],
}
PLANNER = {
    "random_page_cost": ("1.1", "2", "4"),
    "effective_cache_size": MEMORY["effective_cache_size"],
    "jit": ("on", "off"),
    "max_parallel_workers_per_gather": ("0", "1", "2", "4", "8"),
    "effective_io_concurrency": ("1", "16", "64", "200"),
    "io_method": ("worker", "sync", "io_uring"),
    "autovacuum_naptime": ("10s", "1min"),
    "autovacuum_vacuum_cost_limit": ("200", "1000", "3000"),
}
READ_PATH = {
    "shared_buffers": ("16MB", "32MB", *SIZES),
    "effective_io_concurrency": PLANNER["effective_io_concurrency"],
    "io_method": ("worker", "sync"),
    "io_workers": ("3", "8", "32"),
    "max_parallel_workers_per_gather": PLANNER["max_parallel_workers_per_gather"],
}
POOL_SIZE = "pooler.size"  # PgBouncer's, which is searched as if it were the server's.
POOLER = {POOL_SIZE: ("2", "4", "8", "16", "32", "64", "128", "256")}
GROUPS: dict[str, Mapping[str, Sequence[str]]] = {
    "write": WRITE_PATH,
    "read": READ_PATH,
    "memory": MEMORY,
    "planner": PLANNER,
    "pooler": POOLER,
}
LEVELS = WRITE_PATH | MEMORY | READ_PATH | PLANNER | POOLER

# A session can set these, so the search for plans tries them without a restart.
OF_PLANS = {
    "random_page_cost": PLANNER["random_page_cost"],
    "jit": PLANNER["jit"],
    "work_mem": MEMORY["work_mem"][::2],
    "effective_cache_size": MEMORY["effective_cache_size"][::2],
    "max_parallel_workers_per_gather": PLANNER["max_parallel_workers_per_gather"],
    "join_collapse_limit": ("16",),
    "from_collapse_limit": ("16",),
}
# What one query may be given. A switch steers the planner away from a choice that its estimates got wrong.
OF_ONE_QUERY = (
    *(
        {f"enable_{name}": "off"}
        for name in ("nestloop", "hashjoin", "mergejoin", "seqscan", "bitmapscan", "indexscan")
    ),
    *({f"enable_{name}": "off"} for name in ("hashagg", "sort", "memoize")),
    {"enable_hashjoin": "off", "enable_mergejoin": "off"},
    {"max_parallel_workers_per_gather": "0"},
    {"parallel_setup_cost": "0", "parallel_tuple_cost": "0"},
    {"work_mem": "64MB"},
)
