-- Pages must not slow down as trials pile up, so what they ask of all trials is answered from an index.
CREATE INDEX trials_by_stand_in ON trials (experiment_id, stand_in);
CREATE INDEX crash_tests ON trials (host) WHERE state = 'done' AND json_extract(setup, '$.crash.kind') IS NOT NULL;
CREATE INDEX power_cuts ON trials (state) WHERE state = 'done' AND json_extract(setup, '$.crash.kind') = 'power_cut';
CREATE INDEX hosts_by_name ON hosts (name, experiment_id);

-- Counts the changes to what an experiment's advice rests on, whichever process makes them.
-- Probes bear on every experiment, and are counted under the id 0.
CREATE TABLE revisions (
    experiment_id INTEGER PRIMARY KEY,
    number INTEGER NOT NULL DEFAULT 1
) STRICT;
CREATE TRIGGER trial_added AFTER INSERT ON trials BEGIN
    INSERT INTO revisions (experiment_id) VALUES (new.experiment_id) ON CONFLICT DO UPDATE SET number = number + 1; END;
CREATE TRIGGER trial_changed AFTER UPDATE OF state, host, host_kind, factors, metrics, warnings, setup ON trials BEGIN
    INSERT INTO revisions (experiment_id) VALUES (new.experiment_id) ON CONFLICT DO UPDATE SET number = number + 1; END;
CREATE TRIGGER import_added AFTER INSERT ON imports BEGIN
    INSERT INTO revisions (experiment_id) VALUES (new.experiment_id) ON CONFLICT DO UPDATE SET number = number + 1; END;
CREATE TRIGGER import_changed AFTER UPDATE ON imports BEGIN
    INSERT INTO revisions (experiment_id) VALUES (new.experiment_id) ON CONFLICT DO UPDATE SET number = number + 1; END;
CREATE TRIGGER probe_added AFTER INSERT ON probes BEGIN
    INSERT INTO revisions (experiment_id) VALUES (0) ON CONFLICT DO UPDATE SET number = number + 1; END;
CREATE TRIGGER probe_changed AFTER UPDATE ON probes BEGIN
    INSERT INTO revisions (experiment_id) VALUES (0) ON CONFLICT DO UPDATE SET number = number + 1; END;
