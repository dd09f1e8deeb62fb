"""The search for indexes, statistics and planner settings, on a trial's own server."""
