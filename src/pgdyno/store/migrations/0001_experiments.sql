CREATE TABLE experiments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    state TEXT NOT NULL,
    created REAL NOT NULL,
    goal TEXT NOT NULL,
    inventory TEXT,
    phase TEXT,
    error TEXT,
    notes TEXT NOT NULL DEFAULT '[]',
    bad_input INTEGER NOT NULL DEFAULT 0,
    cancel_requested INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX experiments_by_name ON experiments (name, id);

-- Large values live apart from the rows that lists and advice read.
CREATE TABLE plans (
    experiment_id INTEGER PRIMARY KEY REFERENCES experiments,
    matrix BLOB NOT NULL,
    plan TEXT NOT NULL
) STRICT;

CREATE TABLE hosts (
    experiment_id INTEGER NOT NULL REFERENCES experiments,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    facts TEXT NOT NULL,
    engines TEXT NOT NULL,
    PRIMARY KEY (experiment_id, name)
) STRICT;

CREATE TABLE trials (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    experiment_id INTEGER NOT NULL REFERENCES experiments,
    block INTEGER NOT NULL,
    repeat INTEGER NOT NULL,
    combination INTEGER NOT NULL,
    factors TEXT NOT NULL,
    stand_in TEXT,
    expected_s REAL NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued',
    host TEXT,
    host_kind TEXT,
    phase TEXT,
    phase_since REAL,
    started REAL,
    finished REAL,
    error TEXT,
    bundle TEXT,
    bundle_id TEXT UNIQUE,
    metrics TEXT NOT NULL DEFAULT '{}',
    warnings TEXT NOT NULL DEFAULT '[]',
    setup TEXT NOT NULL DEFAULT '{}'
) STRICT;
CREATE INDEX trials_by_experiment ON trials (experiment_id, state);

CREATE TABLE trial_documents (
    trial_id INTEGER PRIMARY KEY REFERENCES trials,
    spec TEXT NOT NULL,
    details TEXT NOT NULL DEFAULT '{}'
) STRICT;
