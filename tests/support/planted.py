"""Matrices whose second configuration is slower for a known reason, each with what `why` must name first."""

KNOB = "gin_fuzzy_search_limit"  # Nothing here has a GIN index, so only a script that reads it is changed.
READ = f"current_setting('{KNOB}')::int"
LOCKING = f"""
\\set row random(0, 99999)
BEGIN;
UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = 1 + :row % {READ};
SELECT pg_sleep(0.002);
COMMIT;"""
SORT = "SELECT count(*) FROM (SELECT * FROM pgbench_accounts WHERE aid < 20000 ORDER BY abalance, -aid OFFSET 0) s;"
SMALL_WAL = {"max_wal_size": "64MB", "min_wal_size": "64MB"}
VACUUMING = {
    "autovacuum_naptime": 1,
    "autovacuum_vacuum_cost_delay": 0,
    "autovacuum_vacuum_scale_factor": 0,
    "autovacuum_analyze_scale_factor": 0,
}
# Six tables with statistics that are slow to gather, so that every autovacuum worker stays busy.
PARTS = """
CREATE TABLE parts (part int, id int, note int, word text, PRIMARY KEY (part, id)) PARTITION BY LIST (part);
DO $$ BEGIN FOR n IN 1..6 LOOP
    EXECUTE format('CREATE TABLE part_%s PARTITION OF parts FOR VALUES IN (%s)', n, n);
    EXECUTE format('CREATE STATISTICS hashed_%s ON (md5(repeat(word, 100))) FROM part_%s', n, n);
END LOOP; END $$;
INSERT INTO parts SELECT part, id, 0, md5(id::text) FROM generate_series(1, 6) part, generate_series(1, 100000) id;"""
UPDATING_PARTS = """
\\set row random(1, 100000)
\\set part random(1, 6)
UPDATE parts SET note = note + 1 WHERE part = :part AND id = :row;"""


def _matrix(script, before, after, workload=(), **keys):
    variants = {"usual": {"settings": before}, "planted": {"settings": after}}
    load = {"script": script, "scale": 1, "clients": 2, "duration": "2s", **dict(workload)}
    return {"workload": load, "variants": variants, "repeats": 5, "collect": ["waits", "statements"], **keys}


def _in_turns(*arguments, **keys):
    return _matrix(*arguments, paired=True, lab_settings=SMALL_WAL, **keys)


def _sleeping(script, before, after, clients):
    """A script that sleeps cannot take turns."""
    return _matrix({"sql": script}, {KNOB: before}, {KNOB: after}, {"clients": clients}, lab_settings=SMALL_WAL)


# Each has a pattern for the summary of the first finding.
CAUSES = {
    "a sleep": (_sleeping(f"SELECT pg_sleep({READ} / 1000.0)", 1, 3, clients=2), "pg_sleep"),
    "a spill": (_in_turns({"sql": SORT}, {"work_mem": "64MB"}, {"work_mem": "64kB"}), "temporary files"),
    "a lock": (_sleeping(LOCKING, 100_000, 1, clients=4), "row locks"),
    "a lost index": (
        _in_turns("select-only", {}, {"enable_indexscan": "off", "enable_bitmapscan": "off"}),
        "plan changed from Index Scan.* to .*Seq Scan",
    ),
    "a slow flush": (
        _matrix(
            "simple-update",
            {"fsync": "off"},
            {},
            storage={"device": "emulated", "write_latency": "2ms"},
            lab_settings=SMALL_WAL,
        ),
        "WAL (flushes|writes)",
    ),
    "a checkpoint's stall": (
        _matrix(
            "simple-update",
            {"max_wal_size": "128MB"},
            {"max_wal_size": "32MB", "min_wal_size": "32MB", "checkpoint_flush_after": 0},
            {"scale": 5, "clients": 16, "duration": "7s"},
            storage={"device": "emulated", "profile": "hdd", "backing": "memory"},
        ),
        "WAL (flushes|writes)|checkpointer",
    ),
    "autovacuum": (
        _matrix(
            {"sql": UPDATING_PARTS},
            {"autovacuum": "off"},
            VACUUMING,
            {"setup": PARTS, "warmup": "2s", "duration": "3s"},
            lab_settings={**SMALL_WAL, "fsync": "off", "default_statistics_target": 1000},
        ),
        "autovacuum",
    ),
}
NO_CAUSE = _in_turns("tpcb-like", {KNOB: 1000}, {KNOB: 1001})
