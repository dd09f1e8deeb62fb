"""The values that follow from an observation, or from a server's log."""

from pgdyno.configuring.choices import Choice, Choices
from pgdyno.history.checkpoint_settings import DEFAULT_SIZES, SIZE, TIMEOUT, size_text
from pgdyno.model.records import Experiment
from pgdyno.observing import sizing
from pgdyno.observing.figures import Observed
from pgdyno.observing.findings import findings_of
from pgdyno.views.history import HistoryDocument

# The rules know the machine's memory, and the first is worked out below even if it made no finding.
LEFT_TO_OTHERS = (SIZE, "shared_buffers")


def from_observation(experiment: Experiment, seen: Observed) -> Choices:
    title, found = f"Observation {experiment.id} ({experiment.name})", {}
    if needed := sizing.wal_size_needed(seen):
        least = max(DEFAULT_SIZES[SIZE], seen.number(SIZE, "MB"))
        floor = f" It is {size_text(least)} all the same, since a quiet time is no reason to go lower." * (
            least > needed[0]
        )
        found[SIZE] = Choice(
            size_text(max(least, needed[0])), "scaled", f"{title}: {' '.join(needed[1])}{floor}", experiment.id
        )
        found[TIMEOUT] = Choice(
            seen.value(TIMEOUT), "rule", f"As the observed server has it, which {SIZE} is worked out for."
        )
    for finding in findings_of(seen):
        reason = " ".join([f"{title}:", finding["summary"], *finding.get("arithmetic", [])])
        for name in finding["settings"].keys() - LEFT_TO_OTHERS:
            found[name] = Choice(
                finding["settings"][name], "scaled" if "arithmetic" in finding else "rule", reason, experiment.id
            )
    return found


def from_log(history: HistoryDocument) -> Choices:
    """The advice on checkpoints for an imported server log."""
    advice = history["advice"]
    reason = f"The log of {history['name']}: {' '.join(advice['arithmetic'])}"
    values = {name: each["value"] for name, each in history["in_force"].items()} | advice["settings"]
    is_known = advice["verdict"] != "unknown" and SIZE in values
    return {name: Choice(values[name], "scaled", reason, history["id"]) for name in (SIZE, TIMEOUT) if is_known}
