"""Plans a tuning run. Its strategy adds its trials as it goes."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path

from pgdyno.errors import BadInput, unknown
from pgdyno.importing.readers.conf import read_conf
from pgdyno.inputs.validation import validate
from pgdyno.matrix import settings
from pgdyno.matrix.matrix import MAX_SEARCH_TRIALS, Matrix, Tune
from pgdyno.matrix.plan import make_plan
from pgdyno.matrix.surroundings import Pooler
from pgdyno.model.factors import keyed, section_of, within
from pgdyno.model.plans import Plan, SearchPlan
from pgdyno.model.records import SEARCH
from pgdyno.model.risks import RISKS, risk_of_setting
from pgdyno.model.turns import against_choice
from pgdyno.settings.notes import GROUPS, LEVELS, PERFORMANCE_SETTINGS, POOL_SIZE, POOLER, READ_PATH, WRITE_PATH
from pgdyno.tuning import evidence
from pgdyno_agent.formats.files import Json

DEFAULT_TRIALS, USUAL_SEARCH_S = 30, 600
CONFIRMED = ("baseline", "tuned", "pgtune")
WITHOUT_PER_QUERY = "tuned without per_query"
NEED_A_CRASH = {"recovery_s", "lost_commits"}


def plan_tuning(matrix: Matrix, usual_budget: int) -> Plan:
    """The plan's one trial is the baseline's, which shows what the engine and the host allow."""
    tune = matrix.tune or Tune()
    own = _own_levels(matrix)
    pinned = list(within("settings", matrix.fixed))
    usual = (
        WRITE_PATH
        | (READ_PATH if "machine.memory" in matrix.fixed else {})
        | (POOLER if within("pooler", matrix.fixed) else {})
    )
    names = _names(tune, own, [*pinned, *matrix.lab_settings], usual)
    for name in matrix.lab_settings.keys() & names:
        raise BadInput(f"{name} is one of the lab_settings, which are never advised", "tune.space")
    pinned = [name for name in pinned if name not in (*names, *own)]
    _refuse_the_hopeless(matrix, pinned)
    conf, notes = _from_conf(tune.conf) if tune.conf else ({}, [])
    baseline: Json = keyed("settings", {name: levels[0] for name, levels in own.items()} | conf)
    if sizes := own.pop(POOL_SIZE, None):
        baseline[POOL_SIZE] = baseline.pop(f"settings.{POOL_SIZE}")
    header = matrix.header.model_copy(update={"repeats": 1})
    plan = make_plan(
        dataclasses.replace(matrix, header=header, vary={}, fixed=baseline | matrix.fixed, auto_repeats=False)
    )
    follows_waits = (
        tune.space is None and not (own or sizes) and evidence.has_own_statements(plan["trials"][0]["workload"])
    )
    kinds = [kind for kind in evidence.KINDS if follows_waits or kind in map(str.lower, tune.space or [])]
    if tune.index_budget and "indexes" not in kinds:
        raise BadInput("this search has no indexes in its space", "tune.index_budget")
    if plan["trials"][0].pop("turns", None):  # Only the confirmation has anything to take turns with.
        names = _for_turns(names, [*own, *(name for name in names if name in (tune.space or []))], notes)
    for name, levels in own.items():
        plan["engines"][0]["settings"][name] = list(dict.fromkeys([*plan["engines"][0]["settings"][name], *levels]))
    _refuse_idle_levels(plan, own, names)
    own |= {POOL_SIZE: sizes} if sizes else {}
    is_pooled = plan["trials"][0].get("pooler", {}).get("mode") == "transaction"
    if not is_pooled and (sizes or (tune.space and POOL_SIZE in names)):
        raise BadInput("a pool's size is searched only with a pooler in transaction mode", "tune.space")
    plan["trials"][0] |= {"stage": SEARCH, "factors": {"variant": "search 1"}}
    if follows_waits:
        plan["trials"][0]["collect"] = sorted({*matrix.header.collect, "waits"})
    each_s, confirming = plan["trials"][0]["expected_s"], len(CONFIRMED) * matrix.header.repeats
    if matrix.auto_repeats:
        plan["budget_s"] = matrix.header.budget or round(usual_budget * len(CONFIRMED) * each_s)
        confirming = max(confirming, int(plan["budget_s"] / each_s))
    budget = tune.trials or (MAX_SEARCH_TRIALS if tune.time else DEFAULT_TRIALS)
    if tune.time and tune.time < (confirming + 2) * each_s:
        raise BadInput(
            f"the confirmation and two trials of search take about {(confirming + 2) * each_s / 60:.1f} min",
            "tune.time",
        )
    expected = min(budget, int(tune.time / each_s) - confirming) if tune.time else budget
    if kinds and (follows_waits or not (names or own)):
        expected = 2
    search = SearchPlan(
        budget=budget,
        time_s=tune.time,
        names=names,
        own=own,
        pinned=[*pinned, *matrix.lab_settings],
        notes=notes,
        repeats=matrix.header.repeats,
        seed=matrix.header.seed,
        expected_trials=expected + confirming,
        paired=matrix.header.paired,
        kinds=kinds,
        index_budget=tune.index_budget,
        follows_waits=follows_waits,
    )
    expected_s = each_s * (expected + confirming)
    return plan | {
        "tuning": search,
        "expected_s": round(tune.time or expected_s + USUAL_SEARCH_S if kinds else expected_s),
    }


def _refuse_idle_levels(plan: Plan, own: dict[str, list[str]], searched: list[str]) -> None:
    """A setting may take effect only once the search has moved another."""
    (spec,), (engine,) = plan["trials"], plan["engines"]
    moved = {"commit_delay": LEVELS["commit_delay"][-1]} if "commit_delay" in searched else {}
    levels = [{name: value} for name, values in own.items() for value in values]
    settings.refuse([spec | {"settings": spec["settings"] | moved | each} for each in levels], {spec["engine"]: engine})
    engine["varied"] = [] if spec["kernel"] else list(own)


def _for_turns(names: list[str], asked_for: list[str], notes: list[str]) -> list[str]:
    for why in filter(None, (against_choice(f"settings.{name}") for name in asked_for)):
        raise BadInput(f"{why}", "paired")
    kept = [name for name in names if not against_choice(f"settings.{name}")]
    if len(kept) < len(names):
        notes.append(
            "Turns cannot judge checkpoints or background writing, so the search and pgtune leave those alone."
        )
    return kept


def _own_levels(matrix: Matrix) -> dict[str, list[str]]:
    for key in (*(["variants"] if matrix.variants else []), *matrix.vary):
        if section_of(key) != "settings" and key != POOL_SIZE:
            raise BadInput(
                "of these, tune takes only settings and pooler.size. Give this one value, or compare "
                "without a tune section",
                key,
            )
    levels = within("settings", matrix.vary) | {key: matrix.vary[key] for key in matrix.vary if key == POOL_SIZE}
    for size in levels.get(POOL_SIZE, []):
        validate(Pooler, {"size": size}, "pooler.")
    resolved = {name: [settings.resolve({name: value}).get(name) for value in own] for name, own in levels.items()}
    return {name: [str(value) for value in own] for name, own in resolved.items() if None not in own}


def _names(tune: Tune, own: dict[str, list[str]], pinned: list[str], usual: Iterable[str]) -> list[str]:
    """The settings to search at pgdyno's own levels."""
    if tune.space is None:
        return [] if own else [name for name in usual if name not in pinned]
    asked = [name.lower().removeprefix("settings.") for name in tune.space if name.lower() not in evidence.KINDS]
    for name in set(asked) - LEVELS.keys() - GROUPS.keys() - own.keys():
        raise BadInput(
            f"{unknown('setting', name, [*evidence.KINDS, *GROUPS, *LEVELS])}. Give any other its values under vary",
            "tune.space",
        )
    grouped = [name for group in asked for name in GROUPS.get(group, ()) if name not in pinned]
    return [name for name in dict.fromkeys([*asked, *grouped]) if name not in (*own, *GROUPS)]


def _refuse_the_hopeless(matrix: Matrix, pinned: list[str]) -> None:

    goal = matrix.goal
    if matrix.header.repeats < 2:
        raise BadInput("the confirmation takes two or more, or its gain would have no interval", "repeats")
    if not matrix.header.crash_test:
        for name in NEED_A_CRASH & {goal.objective, *goal.limits}:
            raise BadInput(f"{name} is measured only with crash_test: true")
    for name in pinned:
        risk = risk_of_setting(name, matrix.fixed[f"settings.{name}"])
        if risk and risk not in goal.accept_risks:
            raise BadInput(f"nothing could win, since {RISKS[risk]}. Add {risk} to accept_risks", f"settings.{name}")


def _from_conf(path: Path) -> tuple[dict[str, str], list[str]]:
    conf = read_conf(path)
    kept = {name: value for name, value in conf.settings.items() if PERFORMANCE_SETTINGS.fullmatch(name)}
    left = ", ".join(sorted(conf.settings.keys() - kept.keys()))
    return kept, [*conf.warnings, *([f"From {path.name}, the lab does not use: {left}."] if left else [])]
