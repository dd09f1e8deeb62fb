"""Results and the queue of trials, in SQLite."""
