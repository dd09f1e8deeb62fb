"""Plans a tuning run, and tells how its search is going. Its trials are queued by usecases/search.py."""

import dataclasses
import os
from pathlib import Path

from pgdyno.errors import BadInput
from pgdyno.matrix import settings
from pgdyno.matrix.matrix import Matrix, parse
from pgdyno.matrix.plan import make_plan
from pgdyno.matrix.tuning import MAX_SEARCH_TRIALS, Tune
from pgdyno.matrix.validation import unknown, validate
from pgdyno.model.metrics import METRICS
from pgdyno.model.records import SEARCH, Experiment, Json, Trial
from pgdyno.model.risks import RISKS
from pgdyno.readers.conf import read_conf
from pgdyno.store.store import Store
from pgdyno.tuning.rules import PERFORMANCE_SETTINGS
from pgdyno.tuning.space import WRITE_PATH

DEFAULT_TRIALS = 30
CONFIRMED = ("baseline", "tuned", "pgtune")
NEED_A_CRASH = {"recovery_s", "lost_commits"}


def plan_tuning(content: bytes, folder: Path, overrides: Json | None = None) -> Json:
    """The plan's one trial is the baseline's, which shows what the engine and the host allow."""
    matrix = parse(content, folder, searching=True)
    given = matrix.tune.model_dump(exclude_none=True) | {k: v for k, v in (overrides or {}).items() if v is not None}
    tune = validate(Tune, given, "tune.")
    own = _own_levels(matrix)
    pinned = [key.removeprefix("settings.") for key in matrix.fixed if key.startswith("settings.")]
    names = _names(tune, own, pinned)
    pinned = [name for name in pinned if name not in (*names, *own)]
    _refuse_the_hopeless(matrix, pinned)
    conf, notes = _from_conf(folder / os.path.expanduser(tune.conf)) if tune.conf else ({}, [])
    baseline = {f"settings.{name}": value for name, value in ({n: v[0] for n, v in own.items()} | conf).items()}
    header = matrix.header.model_copy(update={"repeats": 1})
    plan = make_plan(dataclasses.replace(matrix, header=header, vary={}, fixed=baseline | matrix.fixed))
    for name, levels in own.items():
        plan["engines"][0]["settings"][name] = list(dict.fromkeys([*plan["engines"][0]["settings"][name], *levels]))
    plan["trials"][0] |= {"stage": SEARCH, "factors": {"variant": "search 1"}}
    each_s, confirming = plan["trials"][0]["expected_s"], len(CONFIRMED) * matrix.header.repeats
    budget = tune.trials or (MAX_SEARCH_TRIALS if tune.time else DEFAULT_TRIALS)
    if tune.time and tune.time < (confirming + 2) * each_s:
        raise BadInput(
            f"tune.time: the confirmation and two trials of search take about {(confirming + 2) * each_s / 60:.1f} min"
        )
    expected = min(budget, int(tune.time / each_s) - confirming) if tune.time else budget
    search = {"budget": budget, "time_s": tune.time, "names": names, "own": own, "pinned": pinned, "notes": notes}
    search |= {"repeats": matrix.header.repeats, "seed": matrix.header.seed, "expected_trials": expected + confirming}
    return plan | {"tuning": search, "expected_s": round(each_s * (expected + confirming))}


def _own_levels(matrix: Matrix) -> dict[str, list[str]]:
    for key in (*(["variants"] if matrix.variants else []), *matrix.vary):
        if not key.startswith("settings."):
            raise BadInput(f"{key}: tune searches settings only. Give this one value, or compare with `pgdyno run`")
    levels = {key.removeprefix("settings."): values for key, values in matrix.vary.items()}
    resolved = {name: [settings.resolve({name: value}).get(name) for value in own] for name, own in levels.items()}
    return {name: [str(value) for value in own] for name, own in resolved.items() if None not in own}


def _names(tune: Tune, own: dict[str, list[str]], pinned: list[str]) -> list[str]:
    """The settings to search at pgdyno's own levels."""
    if tune.space is None:
        return [] if own else [name for name in WRITE_PATH if name not in pinned]
    names = [name.lower().removeprefix("settings.") for name in tune.space]
    for name in set(names) - WRITE_PATH.keys() - own.keys():
        raise BadInput(f"tune.space: {unknown('setting', name, WRITE_PATH)}. Give any other its values under vary")
    return [name for name in names if name not in own]


def _refuse_the_hopeless(matrix: Matrix, pinned: list[str]) -> None:
    from pgdyno.analysis.safety import risk_of_setting

    goal = matrix.goal
    if matrix.header.repeats < 2:
        raise BadInput("repeats: the confirmation takes two or more, or its gain would have no interval")
    if not matrix.header.crash_test:
        for name in NEED_A_CRASH & {goal.objective, *goal.limits}:
            raise BadInput(f"{name} is measured only with crash_test: true")
    for name in pinned:
        risk = risk_of_setting(name, matrix.fixed[f"settings.{name}"])
        if risk and risk not in goal.accept_risks:
            raise BadInput(f"settings.{name}: nothing could win, since {RISKS[risk]}. Add {risk} to accept_risks")


def _from_conf(path: Path) -> tuple[dict[str, str], list[str]]:
    conf = read_conf(path)
    kept = {name: value for name, value in conf.settings.items() if PERFORMANCE_SETTINGS.fullmatch(name)}
    left = ", ".join(sorted(conf.settings.keys() - kept.keys()))
    return kept, [*conf.warnings, *([f"From {path.name}, the lab does not use: {left}."] if left else [])]


def tried(store: Store, baseline: Trial, trial: Trial) -> dict[str, str]:
    """The settings in which a trial of the search differs from the baseline's."""
    usual, own = (store.trials.spec(each.id)["settings"] for each in (baseline, trial))
    return {name: value for name, value in own.items() if value != usual.get(name)}


def progress(store: Store, experiment: Experiment) -> Json | None:
    """None for an experiment that is no tuning run. Only `confirmed` is evidence of a gain."""
    if not (search := store.experiments.tuning(experiment.id)):
        return None
    from pgdyno.analysis import scores

    trials = [trial for trial in store.trials.of(experiment.id) if trial.state != "superseded"]
    searched = sorted((trial for trial in trials if trial.stage == SEARCH), key=lambda trial: trial.combination)
    goal = experiment.goal
    better = max if METRICS[goal.objective].higher_is_better else min
    rows, best = [], None
    for number, trial in enumerate(searched, 1):
        value, (score, reasons) = trial.metrics.get(goal.objective), scores.score(trial, searched[0], goal)
        if value is not None and score is not None and not reasons:
            best = value if best is None else better(best, value)
        row = {"id": trial.id, "number": number, "state": "dropped" if scores.was_dropped(trial) else trial.state}
        rows.append(
            row | {"settings": tried(store, searched[0], trial), "value": value, "best": best, "reasons": reasons}
        )
    return {
        "objective": goal.objective,
        "budget": {"trials": search["budget"], "time_s": search["time_s"]},
        "stage": "search" if len(searched) == len(trials) else "confirmation",
        "trials": rows,
        "confirmed": _confirmed(store, experiment),
    }


def _confirmed(store: Store, experiment: Experiment) -> list[Json]:
    """The winner against each rival, from the confirmation's trials alone."""
    from pgdyno.analysis.advice import advise
    from pgdyno.analysis.conditions import conditions_of

    found = []
    for condition in conditions_of(store.trials.of(experiment.id)):
        named = {each.choices["variant"]: each for each in condition.configurations}
        for rival in ("baseline", "pgtune") if "tuned" in named else ():
            order = [named[rival], *(each for each in named.values() if each is not named[rival])]
            rows = advise(dataclasses.replace(condition, configurations=order), experiment.goal).rows
            own = next(row for row in rows if row.configuration is named["tuned"])
            found.append(
                {"against": rival, "mean": own.mean, "rival_mean": rows[0].mean}
                | {"gain_pct": own.gain_pct, "interval_pct": own.interval_pct}
                | {"reasons": own.excluded, "rival_reasons": rows[0].excluded}
            )
    return found
