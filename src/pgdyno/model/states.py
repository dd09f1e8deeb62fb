"""States"""

ACTIVE_STATES = ("queued", "running")
# A tuner's search picks its winner from these trials, so they are no evidence of its gain.
SEARCH = "search"

EXPERIMENT_STATES = ("queued", "running", "done", "failed", "cancelled", "interrupted")
