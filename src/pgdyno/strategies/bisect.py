"""Finds the commit at which the objective changed. Each step compares two commits until it is settled."""

import dataclasses
import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pgdyno.advice.pairs import Judged, Pair, judge, verdict_on
from pgdyno.errors import BadInput
from pgdyno.matrix import commits, pairing, schema
from pgdyno.matrix.matrix import Matrix
from pgdyno.matrix.plan import make_plan, repeat_of
from pgdyno.model import turns
from pgdyno.model.conditions import conditions_of
from pgdyno.model.plans import Plan
from pgdyno.model.records import ACTIVE_STATES, COMPARE, SEARCH, Trial
from pgdyno.strategies.strategy import Batch, Strategy
from pgdyno.workloads.registry import METRICS
from pgdyno_agent.formats.files import fingerprint
from pgdyno_agent.formats.spec import DatasetSpec, EngineSpec, TrialSpec

LEAST_REPEATS, USUAL_REPEATS, MOST_REPEATS = 3, 4, 20
Purpose = Literal["ends", "search", "confirmation"]
Outcome = Literal["changed", "unchanged", "skipped", "unsettled", "running"]


@dataclass(frozen=True)
class Step:
    """`older` and `newer` are places among the commits. `reason` says why it was skipped, or could not be settled."""

    number: int
    purpose: Purpose
    older: int
    newer: int
    trials: list[Trial]
    outcome: Outcome = "running"
    judged: Judged | None = None
    reason: str | None = None


def name_of(commit: str) -> str:
    return commit[:12]


class Bisector(Strategy):
    is_open_ended, expects_failures, takes_unlike_hosts = True, True, False

    @staticmethod
    def is_asked(matrix: Matrix) -> bool:
        return matrix.bisect is not None

    @staticmethod
    def plan(matrix: Matrix) -> Plan:
        assert matrix.bisect
        for key in (
            *(["variants"] if matrix.variants else []),
            *(["tune"] if matrix.tune else []),
            *(matrix.vary.keys() - {"engine"}),
        ):
            raise BadInput("a bisection varies only the commit, so give this one value or leave it out", key)
        from_git = {name.lower(): each for name, each in matrix.engines.items() if each.git}
        engine = from_git.get(
            str(matrix.fixed.get("engine")).lower(), next(iter(from_git.values())) if len(from_git) == 1 else None
        )
        if not engine:
            raise BadInput(
                "a bisection takes one engine with a `git` repository, or `engine` to name one of several", "engines"
            )
        history = commits.between(str(engine.git), matrix.bisect.good, matrix.bisect.bad)
        ends = {
            name_of(each["commit"]): engine.model_copy(update={"ref": each["commit"]})
            for each in (history[0], history[-1])
        }
        both = dataclasses.replace(matrix, engines=ends, vary={"engine": list(ends)}, auto_repeats=False)
        plan = make_plan(dataclasses.replace(both, header=matrix.header.model_copy(update={"repeats": 1})))
        if not (matrix.header.paired or pairing.obstacle(plan["trials"]) or turns.against_goal(matrix.goal)):
            plan = make_plan(
                dataclasses.replace(both, header=matrix.header.model_copy(update={"repeats": 1, "paired": True}))
            )
        steps = 2 + math.ceil(math.log2(len(history) - 1))
        return plan | {
            "trials": [each | {"stage": SEARCH} for each in plan["trials"]],
            "bisect": {"commits": history, "seed": matrix.header.seed},
            "needs": [*plan["needs"], "ccache"],
            "expected_s": plan["expected_s"] * steps * USUAL_REPEATS,
        }

    def steps(self) -> Iterator[Step]:
        """Those so far. The last is `running` unless the bisection is over."""
        count, skipped = len(self.store.experiments.plan(self.id)["bisect"]["commits"]), set[int]()
        trials = [each for each in self.store.trials.of(self.id) if each.state != "superseded"]

        def settled(number: int, purpose: Purpose, older: int, newer: int, whole: Judged | None) -> Step:
            own = [each for each in trials if each.combination // 2 == number]
            return self._settled(Step(number, purpose, older, newer, own), whole)

        yield (step := settled(0, "ends", 0, count - 1, None))
        if step.outcome != "changed":
            return
        older, newer, whole = 0, count - 1, step.judged
        while left := set(range(older + 1, newer)) - skipped:
            middle = min(left, key=lambda place: (abs(2 * place - older - newer), place))
            yield (step := settled(step.number + 1, "search", older, middle, whole))
            if step.outcome in ("running", "unsettled"):
                return
            if step.outcome == "skipped":
                skipped.add(middle)
            else:
                older, newer = (older, middle) if step.outcome == "changed" else (middle, newer)
        yield settled(step.number + 1, "confirmation", older, newer, whole)

    def _settled(self, step: Step, whole: Judged | None) -> Step:
        """`whole` is the difference between the two ends."""

        def ended(outcome: Outcome, judged: Judged | None = None, reason: str | None = None) -> Step:
            return dataclasses.replace(step, outcome=outcome, judged=judged, reason=reason)

        if not step.trials or any(each.state in ACTIVE_STATES for each in step.trials):
            return step
        (condition,) = conditions_of([dataclasses.replace(each, stage=COMPARE) for each in step.trials])
        pair, goal = (
            Pair(condition, condition.configurations[0], condition.configurations[1], condition.configurations),
            self.experiment.goal,
        )
        if broken := next((each for each in (pair.second, pair.first) if each.failed and not each.measured), None):
            is_skipped = step.purpose == "search" and broken is pair.second
            return ended("skipped" if is_skipped else "unsettled", None, broken.failed[0].error)
        found = judge(pair, METRICS[goal.objective], goal.min_gain_pct, 1)
        (verdict, reasons), repeats = verdict_on(pair, found, goal), len(pair.first.trials)
        is_last = repeats >= MOST_REPEATS
        if repeats < LEAST_REPEATS or not (found and found.effect.interval_pct):
            return ended("unsettled", found, "; ".join(reasons)) if is_last else ended("running", found)
        if whole and step.purpose == "search":
            # The change is known to be there, so the question is only whether this has all of it or none.
            (low, high), size = found.effect.at_one_look(1).interval_pct or (0, 0), whole.effect.gain_pct
            is_changed = found.effect.gain_pct / size > 0.5
            is_sure = not low <= (0 if is_changed else size) <= high
            return ended(("changed" if is_changed else "unchanged") if is_sure or is_last else "running", found)
        if verdict == found.verdict != "inconclusive":
            return ended(
                "changed" if verdict != "same" and (not whole or verdict == whole.verdict) else "unchanged", found
            )
        if is_last or (reasons and found.verdict != "inconclusive"):
            return ended("unsettled", found, "; ".join(reasons) or None)
        return ended("running", found)

    def next_batch(self, host_kind: str) -> Batch | None:
        *_, step = self.steps()
        if step.outcome != "running" or any(each.state in ACTIVE_STATES for each in step.trials):
            return None
        plan, batch = self.store.experiments.plan(self.id), Batch([])
        like = self.store.trials.spec(min(self.store.trials.of(self.id), key=lambda each: each.combination).id)
        compared: list[TrialSpec] = []
        for side, place in enumerate((step.older, step.newer)):
            engine, datasets = _built_from(plan, like, plan["bisect"]["commits"][place]["commit"])
            if all(each["name"] != engine["name"] for each in plan["engines"]):
                batch.engines.append(engine)
            batch.datasets.extend(each for each in datasets if each not in plan["datasets"])
            own: TrialSpec = like | {
                "engine": engine["name"],
                "dataset": datasets[-1]["key"],
                "factors": {"engine": engine["name"]},
            }
            compared.append(
                own
                | {
                    "combination": 2 * step.number + side,
                    "stage": COMPARE if step.purpose == "confirmation" else SEARCH,
                }
            )
        repeat = 1 + max((each.repeat for each in step.trials), default=0)
        generator = random.Random(f"{plan['bisect']['seed']} {step.number} {repeat}")
        batch.trials.extend(repeat_of(compared, repeat, self.store.trials.next_block(self.id), generator))
        return batch

    def still_to_come(self) -> list[float]:
        *_, step = self.steps()
        halvings = math.ceil(math.log2(step.newer - step.older)) + 1 if step.purpose != "confirmation" else 0
        left = max(0, 2 * USUAL_REPEATS - len(step.trials)) + 2 * USUAL_REPEATS * halvings
        return [self.store.trials.of(self.id)[0].expected_s] * left if step.outcome == "running" else []


def _built_from(plan: Plan, like: TrialSpec, commit: str) -> tuple[EngineSpec, list[DatasetSpec]]:
    """The commit's engine, and its data sets, of which the last is its trials'."""
    first, name = plan["engines"][0], name_of(commit)
    engine = first | {"name": name, "source": first["source"] | {"ref": commit, "commit": commit}}
    plain = [each for each in plan["datasets"] if "schema" not in each]
    made = plain[0] | {"engine": name, "key": fingerprint([plain[0]["key"], name])}
    if "database" in made:
        made["like"] = plain[0]["key"]
    datasets = [next((each for each in plain if each["engine"] == name), made)]
    return engine, [*datasets, schema.made_to(datasets[0], like["schema"])] if "schema" in like else datasets
