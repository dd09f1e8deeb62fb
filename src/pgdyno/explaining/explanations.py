"""Why each configuration differs from its baseline."""

from typing import TypedDict

from pgdyno.advice import advising
from pgdyno.advice.rows import Row
from pgdyno.advice.verdicts import Advice
from pgdyno.explaining import stalls
from pgdyno.explaining.amounts import Move, Side, moves
from pgdyno.explaining.findings import PER_SECOND, Accounting, Finding, Kind, has_plan_changed, plan_in, statement_in
from pgdyno.explaining.vocabulary import figure
from pgdyno.model.conditions import Configuration
from pgdyno.model.factors import Factors
from pgdyno.model.records import Experiment, Json, median_trial
from pgdyno.model.statements import statements_of
from pgdyno.model.turns import is_of_the_tail
from pgdyno.store.store import Store
from pgdyno_agent.formats.collected import COLLECTORS

MOST_EXPLAINED, MOST_TRIALS, MOST_STATEMENTS = 24, 50, 15
# Beside the objective's own test, so that the two together are wrong less than one time in twenty.
ALPHA_FOR_THE_TIME = 0.02
LEAST_SHOWN = 0.001
ELSEWHERE = "elsewhere"
TIMED: tuple[Kind, ...] = ("wait", "statement", "function")


class StatementPair(TypedDict):
    """Each has the baseline's first. `ms` is for one transaction, and a plan is null unless all trials agree on it.

    `plan_changed` is null without two plans of one kind, both generic or both made with real values.
    """

    name: str
    text: str
    ms: tuple[float, float]
    plans: tuple[list[str] | None, list[str] | None]
    plan_changed: bool | None


class Explanation(TypedDict):
    """Pairs have the baseline first. `time` says where a transaction's `ms` went, and `trials` has the ids.

    Waits, statements and functions are three views of the same time. `unexplained_ms` is left by the best of them.
    All that is about the mean. If the objective is a tail latency, `worst` says what each side's server was doing then.
    """

    condition: Factors
    choices: Factors
    label: str
    summary: str
    ms: tuple[float, float] | None
    interval_ms: tuple[float, float] | None
    unexplained_ms: float | None
    findings: list[Finding]
    worst: list[str]
    time: dict[str, tuple[float, float]]
    statements: list[StatementPair]
    has_profile: bool
    trials: tuple[list[int], list[int]]


class Why(TypedDict):
    explanations: list[Explanation]
    notes: list[str]


def why(store: Store, experiment: Experiment, goal_keys: Json | None = None) -> Why:
    """The largest differences come first within each condition."""
    explanations: list[Explanation] = []
    notes: dict[str, None] = {}
    for advice in advising.advice_for(store, experiment, goal_keys):
        baseline, *others = advice.rows
        first = _side(store, baseline.configuration, names := dict[str, str]())
        measured = sorted((row for row in others if row.configuration.measured), key=lambda row: -abs(row.rank))
        at_first = _at_the_worst(store, advice, baseline.configuration, "the baseline")
        for row in measured[:MOST_EXPLAINED] if first.trials else ():
            second = _side(store, row.configuration, names)
            worst = at_first + _at_the_worst(store, advice, row.configuration, row.label)
            explanations.append(_explain(advice, row, first, second, worst))
            notes |= dict.fromkeys(_notes(first, second))
            if is_of_the_tail(advice.metric.name):
                notes[f"The findings account for the mean latency, and not for the {advice.metric.title}."] = None
        if len(measured) > MOST_EXPLAINED:
            notes[f"Only the {MOST_EXPLAINED} configurations that differ most are explained."] = None
    return {
        "explanations": explanations,
        "notes": list(notes) if explanations else ["No configurations have been compared."],
    }


def _side(store: Store, configuration: Configuration, names: dict[str, str]) -> Side:
    """`names` has each statement's by its identity, so that all sides and the verdict call it the same."""
    side = Side([(trial, store.trials.work(trial.id)) for trial in configuration.measured[:MOST_TRIALS]])
    for key, each in (pair for trial, work in side.trials for pair in statements_of(trial, work).items()):
        if each.on_server:
            each.on_server["name"] = names.setdefault(key, each.name)
    return side


def _at_the_worst(store: Store, advice: Advice, configuration: Configuration, label: str) -> list[str]:
    trial = median_trial(configuration.measured, advice.metric.name) if is_of_the_tail(advice.metric.name) else None
    if not trial or "waits" not in trial.setup.get("collect", []):
        return []
    said = stalls.at_the_worst(store.trials.details(trial.id).get("series", {}))
    return [f"In trial {trial.id}, the median one of {label}, {said}"] if said else []


def _notes(*sides: Side) -> list[str]:
    trials = [pair for side in sides for pair in side.trials]
    if not any("counters" in work for _, work in trials):
        return ["These trials have no counters, since they were imported or ran under release 1."]
    notes = [f"It lacks {name}: {why}." for _, work in trials for name, why in work["missing"].items()]
    if unasked := [
        name for name in COLLECTORS if not any(name in trial.setup.get("collect", []) for trial, _ in trials)
    ]:
        notes.append(f"With {', '.join(unasked)} in the matrix's collect list, another run could say more.")
    return notes


def _explain(advice: Advice, row: Row, first: Side, second: Side, worst: list[str]) -> Explanation:
    times = moves(
        first,
        second,
        lambda trial, _: (
            {"": trial.metrics["mean_ms"] * trial.metrics["tps"]}
            if {"mean_ms", "tps"} <= trial.metrics.keys()
            else None
        ),
    )
    whole = next(iter(times), None)
    differs = bool(row.ends and row.ends[0] * row.ends[1] > 0) or bool(
        whole and whole.is_shown(len(advice.rows) - 1, ALPHA_FOR_THE_TIME)
    )
    accounting = whole and Accounting(first, second, whole)
    findings = accounting.findings() if accounting and differs else []
    unexplained = None
    if accounting and whole and differs and whole.is_shown():
        unexplained = min(
            (whole.difference - sum(move.difference for move in accounting.shown(kind)) for kind in TIMED), key=abs
        )
    return {
        "condition": advice.condition.given,
        "choices": row.choices,
        "label": row.label,
        "summary": _summary(row.label, whole, differs, findings, unexplained),
        "ms": (whole.before, whole.after) if whole else None,
        "interval_ms": whole.interval() if whole else None,
        "unexplained_ms": unexplained,
        "findings": findings,
        "worst": worst,
        "time": _time(first, second, whole) if whole else {},
        "statements": _statements(first, second),
        "has_profile": all(any("functions" in work for _, work in side.trials) for side in (first, second)),
        "trials": ([trial.id for trial, _ in first.trials], [trial.id for trial, _ in second.trials]),
    }


def _summary(label: str, whole: Move | None, differs: bool, findings: list[Finding], unexplained: float | None) -> str:
    if not whole:
        return f"With {label}, there is no mean latency beside the baseline's to account for."
    times = f"{figure(whole.after)} ms against the baseline's {figure(whole.before)}"
    if not differs:
        return f"With {label}, there is no statistically significant difference. A transaction takes {times}."
    if unexplained is None:
        left = "That difference is not statistically significant, though the objective's is."
    elif unexplained == whole.difference:
        left = "Nothing that was collected accounts for that with statistical significance."
    else:
        left = (
            f"The findings leave {figure(abs(unexplained))} ms ({abs(unexplained / whole.difference):.0%}) unexplained."
        )
    return " ".join([f"With {label}, a transaction takes {times}.", *(each["summary"] for each in findings[:1]), left])


def _time(first: Side, second: Side, whole: Move) -> dict[str, tuple[float, float]]:
    """What no wait has is spent in the client, on the way, or behind schedule."""
    waits = sorted(moves(first, second, PER_SECOND["wait"]), key=lambda move: -max(move.before, move.after))
    rest = (
        max(0, whole.before - sum(move.before for move in waits)),
        max(0, whole.after - sum(move.after for move in waits)),
    )
    return {move.name: (move.before, move.after) for move in waits} | {ELSEWHERE: rest} if waits else {}


def _statements(first: Side, second: Side) -> list[StatementPair]:
    heaviest = sorted(moves(first, second, PER_SECOND["statement"]), key=lambda move: -max(move.before, move.after))
    return [
        {
            "name": move.name,
            "text": [*statement_in(first, move.name), *statement_in(second, move.name)][0]["text"],
            "ms": (move.before, move.after),
            "plans": (plan_in(first, move.name), plan_in(second, move.name)),
            "plan_changed": has_plan_changed(first, second, move.name),
        }
        for move in heaviest[:MOST_STATEMENTS]
        if max(move.before, move.after) >= LEAST_SHOWN * max(heaviest[0].before, heaviest[0].after)
    ]
