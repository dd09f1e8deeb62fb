"""The keys that say what a recommendation should aim for."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import BeforeValidator, Field

from pgdyno.errors import BadInput, about, unknown, unknown_key
from pgdyno.inputs.spreadsheet import number
from pgdyno.inputs.validation import BYTES, SECONDS, CommaList, Schema, in_units, lower_keys, one_of, validate
from pgdyno.model import rates
from pgdyno.model.metrics import Metric, script_of
from pgdyno.model.records import OF_ONE_QUESTION, Experiment, Goal, Json
from pgdyno.model.risks import RISKS
from pgdyno.workloads.registry import METRICS
from pgdyno_agent.formats.spec import WorkloadSpec

# What people call a metric, and the ones that they may mean.
LOOSE_NAMES = {
    r"latenc(y|ies)|response([ _]?times?)?|lat": ("p99_ms", "mean_ms", "max_ms"),
    r"throughput|speed|performance|qps": ("tps",),
    r"capacity": ("max_rate",),
    r"(run|elapsed)?[ _]?time|duration": ("elapsed_s",),
}


def _unknown_metric(word: str) -> str:
    titled = [name for name, metric in METRICS.items() if word in (name.partition("_")[0], metric.title.lower())]
    if meant := next((names for loose, names in LOOSE_NAMES.items() if re.fullmatch(loose, word)), titled[:3]):
        described = [f"{name} (the {METRICS[name].title})" for name in meant]
        others = f", or else {' or '.join(described[1:])}" * (len(meant) > 1)
        return f"unknown metric {word!r}; the nearest valid one is {described[0]}{others}"
    return f"{unknown('metric', word, METRICS)} (of {', '.join(METRICS)})"


def metric_named(value: object) -> str:
    if (name := str(value).strip().lower()) not in METRICS:
        raise ValueError(_unknown_metric(name[:100]))
    return name


def _as_typed(value: object, unit: str = "%") -> object:
    """2,000 is two thousand and 2,5 is two and a half, with or without the figure's own unit."""
    typed = re.fullmatch(r"\s*([\d.,' \u00a0\u202f]*\d)\s*(.*?)\s*", value) if isinstance(value, str) else None
    readings = [figure for mark in ".," if typed and (figure := number(typed[1], mark)) is not None]
    if typed and len(set(readings)) > 1 and "." in typed[1] and (typed[1][-1] == "0" or unit in ("tps", "bytes", "")):
        raise ValueError(f"{typed[1]} could be {readings[0]} or {readings[1]}; write one of those")
    return f"{readings[0]}{'' if typed[2].lower() == unit else typed[2]}" if typed and readings else value


class GoalKeys(Schema):
    objective: Annotated[str, BeforeValidator(metric_named)] = "tps"  #: The metric to improve.
    #: The smallest gain, in per cent, that is worth a change.
    min_gain_pct: Annotated[float, BeforeValidator(lambda value: _as_typed(value))] = Field(3.0, ge=0, le=10_000)
    #: The risks that a winner may have.
    accept_risks: Annotated[list[Annotated[str, one_of("risk", RISKS)]], CommaList] = []
    stock_only: bool = False  #: Advises only what needs no patch.


UNITS: dict[str, tuple[Mapping[str, float], str]] = {"bytes": (BYTES, "B"), "ms": (SECONDS, "ms"), "s": (SECONDS, "s")}
KEYS = (*GoalKeys.model_fields, "limits")


def resolve(fields: Json) -> Goal:
    keys = validate(GoalKeys, {key: fields[key] for key in GoalKeys.model_fields if key in fields})
    limits = {}
    for name, limit in _by_metric(lower_keys(fields.get("limits"), "limits")).items():
        if name not in METRICS:
            raise BadInput(_unknown_metric(name), f"limits.{name}")
        limits[name] = _bounds(METRICS[name], limit)
    return Goal(keys.objective, keys.min_gain_pct, limits, keys.accept_risks, keys.stock_only)


def _by_metric(limits: Json) -> Json:
    """`checkout.p99_ms: 50` can also be `checkout: {p99_ms: 50}`, and either can stand under `scripts`."""
    flat: Json = {}
    for name, limit in limits.items():
        inner = lower_keys(limit, f"limits.{name}") if isinstance(limit, dict) else {}
        if name not in METRICS and inner and not inner.keys() & {"min", "max"}:
            flat |= _by_metric({f"{name}.{key}": value for key, value in inner.items()})
        else:
            flat[name.removeprefix("scripts.")] = limit
    return flat


def override(goal: Goal, fields: Json | None) -> Goal:
    """A stored goal, with some of its keys given anew in the matrix's syntax, or those of one question.

    `more_limits` and `more_risks` add to its own.
    """
    given = {key: value for key, value in (fields or {}).items() if value is not None}
    baseline = _choices(given.pop("baseline")) if "baseline" in given else goal.baseline
    where, pooled = given.pop("where", goal.where), bool(given.pop("pooled", goal.pooled))
    where = [f"{key}={value}" for key, value in where.items()] if isinstance(where, Mapping) else list(where)
    if limits := given.pop("more_limits", None):
        given["limits"] = given.get("limits", goal.limits) | limits
    if risks := given.pop("more_risks", None):
        given["accept_risks"] = ",".join([*goal.accept_risks, *risks])
    for key in given.keys() - KEYS:
        raise unknown_key(key, (*KEYS, *OF_ONE_QUESTION))
    aim = resolve(dataclasses.asdict(goal) | given) if given else goal
    return dataclasses.replace(aim, baseline=baseline, where=where, pooled=pooled)


def asked_of(experiment: Experiment, fields: Json | None) -> Experiment:
    """The experiment as if it had that goal."""
    return dataclasses.replace(experiment, goal=override(experiment.goal, fields))


def _choices(given: Mapping[str, object] | Sequence[str]) -> dict[str, str]:
    if isinstance(given, Mapping):
        return {key.strip().lower(): str(value) for key, value in given.items()}
    choices: dict[str, str] = {}
    for text in [given] if isinstance(given, str) else given:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise BadInput(
                f"expected KEY=VALUE, such as wal_buffers=4MB or variant=base, not {text[:100]!r}", "baseline"
            )
        if choices.setdefault(key.lower(), value) != value:
            raise BadInput(f"{key[:100]} has two values", "baseline")
    return choices


def _plain(value: object) -> float:
    try:
        return float(str(value))
    except ValueError:
        raise ValueError(f"expected a number, not {value!r}") from None


def _bounds(metric: Metric, limit: object) -> dict[str, float]:
    """A bare number bounds the metric on its bad side."""
    key = f"limits.{metric.name}"
    bounds = lower_keys(limit, key) if isinstance(limit, dict) else {("max", "min")[metric.higher_is_better]: limit}
    units, unit = UNITS.get(metric.unit, ({}, ""))
    resolved = {}
    for side, value in bounds.items():
        if side not in ("min", "max"):
            raise unknown_key(side, ("min", "max"), f"{key}.")
        with about(key):
            typed = _as_typed(value, metric.unit)
            resolved[side] = in_units(typed, units, unit, unit) if units else _plain(typed)
    if not resolved or not 0 <= resolved.get("min", 0) <= resolved.get("max", 1e300) <= 1e300:
        raise BadInput("give a min, a max or both, with 0 <= min <= max", key)
    return resolved


def serving(goal: Goal, workload: WorkloadSpec) -> WorkloadSpec:
    """A replay's kinds of statement are not known until its log is read."""
    names = [script["name"] for script in workload.get("scripts", []) if "name" in script]
    for name in (goal.objective, *goal.limits) if "inputs" not in workload else ():
        if (own := script_of(name)) and own[0] not in names:
            problem = unknown("script", own[0], names) if names else "no script has a name"
            raise BadInput(problem, "objective" if name == goal.objective else f"limits.{name}")
    if goal.objective != rates.MAX_RATE:
        return workload
    if not any(name.endswith("_ms") for name in rates.held_limits(goal)):
        raise BadInput("the objective max_rate needs a limit on a latency, such as {p99_ms: 50}", "limits")
    return workload | {"rate_limits": rates.held_limits(goal)}
