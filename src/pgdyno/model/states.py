"""The states that work goes through, and the verdicts that it ends in."""

from typing import Literal, get_args

# `interrupted` is never stored: it is an active experiment whose worker has gone.
ExperimentState = Literal["queued", "running", "done", "failed", "cancelled", "interrupted"]
# Only an imported table has `cancelled` trials.
TrialState = Literal["queued", "running", "done", "failed", "superseded", "cancelled"]
EXPERIMENT_STATES: tuple[ExperimentState, ...] = get_args(ExperimentState)
ACTIVE_STATES = ("queued", "running")

COMPARE = "compare"
# A tuner's search picks its winner from the trials of this stage, so they are no evidence of its gain.
SEARCH = "search"

AdviceVerdict = Literal["change", "keep", "inconclusive"]
PairVerdict = Literal["improvement", "regression", "same", "inconclusive"]
ProbeVerdict = Literal["honoured", "suspect", "unknown"]
