-- An imported run without a repeat of its own was given one by its place in the file, and so passed for half of a pair.
UPDATE trials SET setup = json_set(setup, '$.timing', 'apart')
WHERE id IN (SELECT trial_id FROM imports WHERE kind = 'run' AND json_extract(document, '$.repeat') IS NULL);
