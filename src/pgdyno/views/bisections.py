"""How a bisection is going, and the commit that it found."""

from pgdyno.advice import remarks
from pgdyno.errors import NotFound
from pgdyno.model.plans import Commit
from pgdyno.model.records import Experiment, StatedGain
from pgdyno.model.words import plural
from pgdyno.store.store import Store
from pgdyno.strategies.bisect import Bisector, Outcome, Purpose, Step, name_of
from pgdyno.workloads.registry import METRICS


class BisectStep(Commit, StatedGain):
    """It is measured `against` an older commit."""

    purpose: Purpose
    against: str
    outcome: Outcome
    repeats: int
    reason: str | None


class Bisection(StatedGain):
    """`commit` is null unless fresh trials have confirmed it against its parent, and the gain is theirs.

    It may instead be one of the `untestable`, which lie between those two and could not be built or run.
    """

    id: int
    commit: str | None
    subject: str | None
    untestable: list[Commit]
    objective: str
    steps: list[BisectStep]
    summary: str


def bisection_of(store: Store, experiment: Experiment) -> Bisection:
    if experiment.kind != "bisect":
        raise NotFound("that experiment is not a bisection")
    commits, metric = store.experiments.plan(experiment.id)["bisect"]["commits"], METRICS[experiment.goal.objective]
    steps = list(Bisector(store, experiment).steps())
    last = steps[-1]
    is_found = (last.purpose, last.outcome) == ("confirmation", "changed")
    return Bisection(
        id=experiment.id,
        commit=commits[last.newer]["commit"] if is_found else None,
        subject=commits[last.newer]["subject"] if is_found else None,
        untestable=commits[last.older + 1 : last.newer] if is_found else [],
        objective=metric.name,
        steps=[
            BisectStep(
                **commits[each.newer],
                **remarks.stated(each.judged.effect if each.judged else None, metric),
                purpose=each.purpose,
                against=commits[each.older]["commit"],
                outcome=each.outcome,
                repeats=len({trial.repeat for trial in each.trials if trial.state == "done"}),
                reason=each.reason,
            )
            for each in steps
        ],
        summary=_summary(last, commits),
        **remarks.stated(last.judged.effect if is_found and last.judged else None, metric),
    )


def _summary(last: Step, commits: list[Commit]) -> str:
    older, newer = (name_of(commits[place]["commit"]) for place in (last.older, last.newer))
    gain = f": {remarks.gain(last.judged.effect, last.judged.metric)}" if last.judged else ""
    if last.outcome == "running":
        return f"No commit is named yet. Step {last.number + 1} compares {newer} with {older}."
    if last.outcome == "unsettled":
        return (
            f"No commit is named, since {newer} against {older} could not be settled{gain}. "
            f"{last.reason or 'Longer trials are steadier.'}"
        )
    if last.purpose == "ends":
        return f"No commit is named, since the two ends do not differ{gain}."
    if last.outcome == "unchanged":
        return (
            f"No commit is named. The ends differ, but fresh trials did not confirm {newer} against "
            f"{older}{gain}. The change may be spread over several commits."
        )
    found = f"The change came with {newer}, {commits[last.newer]['subject']}{gain}."
    if between := last.newer - last.older - 1:
        earlier = plural(between, "commit")
        return f"{found} Or it came with the {earlier} just before that, which could not be built or run."
    return found
