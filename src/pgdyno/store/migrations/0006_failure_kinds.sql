-- A search's trial that was given up says so in its setup. Before, only its message did.
UPDATE trials SET setup = json_set(setup, '$.failure', 'dropped') WHERE stage = 'search' AND error LIKE '%dropped early%';
