-- What was taken in from other tools: a row for each run, configuration file and server log.
CREATE TABLE imports (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    experiment_id INTEGER NOT NULL REFERENCES experiments,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    trial_id INTEGER REFERENCES trials,
    document TEXT NOT NULL,
    UNIQUE (key, experiment_id)
) STRICT;
CREATE INDEX imports_by_experiment ON imports (experiment_id, kind);
