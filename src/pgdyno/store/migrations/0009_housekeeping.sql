ALTER TABLE experiments ADD COLUMN note TEXT;

-- The changes in force on production servers that name an experiment as their evidence, as last seen from here.
CREATE TABLE citations (
    experiment_id INTEGER NOT NULL REFERENCES experiments,
    inventory TEXT NOT NULL,
    host TEXT NOT NULL,
    change TEXT NOT NULL,
    applied REAL NOT NULL,
    PRIMARY KEY (experiment_id, inventory, host, change)
) STRICT;

-- Deleting a trial looks for what refers to it.
CREATE INDEX imports_by_trial ON imports (trial_id);
CREATE TRIGGER import_removed AFTER DELETE ON imports BEGIN
    INSERT INTO revisions (experiment_id) VALUES (old.experiment_id) ON CONFLICT DO UPDATE SET number = number + 1; END;
