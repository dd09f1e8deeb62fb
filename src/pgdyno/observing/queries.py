"""What an observation asks a server, for each version. A member of pg_monitor may ask all of it."""

# Tells these from the server's own statements. It goes inside one, since 18 drops a comment in front.
MARK = "/* pgdyno */"

IDENTITY = """
SELECT current_setting('server_version_num')::int / 10000 AS version, current_setting('server_version') AS version_text,
       pg_is_in_recovery() AS standby, pg_postmaster_start_time() AS started, current_user AS role,
       pg_has_role('pg_read_all_stats', 'USAGE') AND pg_has_role('pg_read_all_settings', 'USAGE') AS may_monitor"""
SETTINGS = """
SELECT lower(name) AS name, current_setting(name) AS value, coalesce(setting, '') AS setting, unit, vartype, source,
       source IN ('default', 'override') OR setting = boot_val AS is_default, pending_restart
FROM pg_settings WHERE name !~ '^(transaction_(read_only|isolation|deferrable)|application_name|client_encoding)$'"""
OWN_SETTINGS = """
SELECT concat_ws(' in ', 'role ' || pg_get_userbyid(nullif(setrole, 0)), 'database ' || datname) AS owner,
       lower(split_part(entry, '=', 1)) AS name, substr(entry, strpos(entry, '=') + 1) AS value
FROM pg_db_role_setting LEFT JOIN pg_database d ON d.oid = setdatabase, unnest(setconfig) entry LIMIT 1000"""
POSITION = "CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END"
SIZES = {
    "databases": """
        SELECT datname AS name, pg_database_size(oid) AS bytes FROM pg_database
        WHERE NOT datistemplate AND datname !~ '^(rds|cloudsql)admin$|^azure_'
        ORDER BY 2 DESC NULLS LAST LIMIT 1000""",
    # By the last vacuum's count of pages, which takes no lock.
    "tables": """
        SELECT c.oid::regclass::text AS name, relpages * current_setting('block_size')::bigint AS bytes,
               pg_stat_get_live_tuples(c.oid) AS live_rows, pg_stat_get_dead_tuples(c.oid) AS dead_rows
        FROM pg_class c WHERE relkind IN ('r', 'm') AND c.oid >= 16384 ORDER BY relpages DESC LIMIT 20""",
    "wal_bytes": "SELECT sum(size)::bigint AS value FROM pg_ls_waldir()",
    "oldest_xid_age": """
        SELECT max((txid_snapshot_xmax(txid_current_snapshot()) - datfrozenxid::text::bigint) % 4294967296) AS value
        FROM pg_database""",
    "idle_slots": f"""
        SELECT slot_name AS name, ({POSITION} - restart_lsn)::bigint AS bytes FROM pg_replication_slots
        WHERE NOT active AND restart_lsn IS NOT NULL""",
}
ACTIVITY = """
SELECT state, backend_type = 'client backend' AS is_client, count(*) AS sessions,
       coalesce(wait_event_type || ': ' || wait_event, 'CPU') AS wait,
       coalesce(max(extract(epoch FROM clock_timestamp() - xact_start)), 0)::float AS transaction_s,
       coalesce(max(extract(epoch FROM clock_timestamp() - state_change)), 0)::float AS state_s
FROM pg_stat_activity WHERE backend_type IN ('client backend', 'parallel worker') AND pid <> pg_backend_pid()
GROUP BY 1, 2, 4"""
# A nested statement's time is part of its caller's. The extension tells them apart from its version 1.9.
STATEMENTS_SCHEMA = """
SELECT extnamespace::regnamespace::text AS schema,
       CASE WHEN 'toplevel' = ANY(proargnames) THEN 'toplevel' ELSE 'true' END AS is_sent
FROM pg_extension JOIN pg_proc ON pronamespace = extnamespace AND proname = extname
WHERE extname = 'pg_stat_statements'"""
STATEMENTS = """
SELECT dbid || '/' || queryid AS key, sum(calls)::float AS calls, sum(total_exec_time) AS total_ms,
       sum(rows)::float AS rows, sum(shared_blks_read)::float AS read_blocks,
       sum(temp_blks_written)::float * current_setting('block_size')::int AS temp_bytes
FROM {schema}.pg_stat_statements(false) WHERE queryid IS NOT NULL AND {is_sent} GROUP BY 1"""
STATEMENTS_RESET = "SELECT stats_reset AS value FROM {schema}.pg_stat_statements_info"
STATEMENT_TEXTS = """
SELECT dbid || '/' || queryid AS key, left(min(query), 2000) AS text FROM {schema}.pg_stat_statements(true)
WHERE queryid IS NOT NULL GROUP BY 1"""


def counters(version: int, standby: bool) -> dict[str, str]:
    """By what they are of. Each row has a `key`, the time of its last reset as `since`, and its counters."""
    found = {
        "the databases' counters": """
            SELECT datid AS key, stats_reset AS since, xact_commit AS commits, blks_hit AS buffer_hits,
                   blks_read AS buffer_reads, tup_inserted + tup_updated + tup_deleted AS rows_written,
                   temp_files, temp_bytes, deadlocks
            FROM pg_stat_database""",
        "the WAL's position": f"SELECT 0 AS key, NULL AS since, {POSITION} - '0/0' AS wal_bytes",
        "the transaction ids": (
            "SELECT 0 AS key, NULL AS since, txid_snapshot_xmax(txid_current_snapshot()) AS writing_transactions"
        ),
    }
    writer = (
        "SELECT 0 AS key, stats_reset AS since, buffers_clean AS written_by_bgwriter, maxwritten_clean AS "
        "bgwriter_halts"
    )
    # A standby's other counts of restartpoints include each attempt, which it may make every 15 seconds.
    if version < 17:
        writer += ", checkpoint_sync_time AS sync_ms, buffers_checkpoint AS written_by_checkpointer"
        writer += "" if standby else ", checkpoints_timed, checkpoints_req AS checkpoints_requested"
    else:
        timed, requested = ("restartpoints_done", "NULL") if standby else ("num_timed", "num_requested")
        found["the checkpointer's counters"] = f"""
            SELECT 0 AS key, stats_reset AS since, {timed} AS checkpoints_timed, {requested} AS checkpoints_requested,
                   sync_time AS sync_ms, buffers_written AS written_by_checkpointer
            FROM pg_stat_checkpointer"""
    if version < 16:
        writer += "" if standby else ", buffers_backend AS written_by_backends"  # There it is the replay's.
    else:
        found["the I/O counters"] = """
            SELECT 0 AS key, max(stats_reset) AS since, sum(writes) AS written_by_backends FROM pg_stat_io
            WHERE object = 'relation' AND context = 'normal'
                AND backend_type NOT IN ('checkpointer', 'background writer', 'startup')"""
    if version >= 14:
        found["the WAL's counters"] = (
            "SELECT 0 AS key, stats_reset AS since, wal_fpi AS full_pages, wal_buffers_full FROM pg_stat_wal"
        )
    return found | {"the background writer's counters": f"{writer} FROM pg_stat_bgwriter"}
