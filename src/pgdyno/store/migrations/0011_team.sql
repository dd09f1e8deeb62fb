ALTER TABLE experiments ADD COLUMN owner TEXT;

CREATE TABLE tokens (
    name TEXT PRIMARY KEY COLLATE NOCASE,
    role TEXT NOT NULL,
    created REAL NOT NULL,
    hash TEXT NOT NULL UNIQUE
) STRICT;

-- Who has which hosts, and who waits for them. A row counts only while its experiment's worker is alive.
CREATE TABLE bookings (
    experiment_id INTEGER NOT NULL REFERENCES experiments,
    hosts TEXT NOT NULL,
    activity TEXT NOT NULL,
    served_s REAL NOT NULL,
    expected_s REAL NOT NULL,
    since REAL NOT NULL,
    is_held INTEGER NOT NULL,
    PRIMARY KEY (experiment_id, hosts, activity)
) STRICT;
