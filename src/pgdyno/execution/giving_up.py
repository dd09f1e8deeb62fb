"""When it is plain that an experiment's other trials would only fail as its first ones did."""

import re
from collections import Counter

from pgdyno.model.records import Trial
from pgdyno.model.states import ACTIVE_STATES

ENOUGH_FAILURES = 3


def hopeless(trials: list[Trial]) -> str | None:
    """The reason to stop, if nothing has been measured and the failures do not depend on what is varied."""
    failed = [trial for trial in trials if trial.state == "failed"]
    waiting = [trial for trial in trials if trial.state in ACTIVE_STATES]
    if len(failed) < ENOUGH_FAILURES or not waiting or any(trial.state == "done" for trial in trials):
        return None
    causes = {trial.id: re.sub(r"\d+", "0", trial.error or "") for trial in failed}
    shared = set.intersection(*(set(trial.factors.items()) | {("", trial.host_kind)} for trial in failed))
    might_differ = any(not shared <= {*trial.factors.items(), ("", trial.host_kind)} for trial in waiting)
    tries = Counter((trial.combination, trial.host_kind, causes[trial.id]) for trial in failed)
    twice = {(combination, kind) for (combination, kind, _), count in tries.items() if count > 1}
    if (len(set(causes.values())) == 1 and not might_differ) or all(
        (t.combination, t.host_kind) in twice for t in waiting
    ):
        return f"stopped early, since the first {len(failed)} trials failed and the rest would too: {failed[-1].error}"
    return None
