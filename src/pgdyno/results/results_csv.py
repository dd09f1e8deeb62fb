"""The results CSV's columns, and how trials are written in them. `results_table` reads them back."""

import csv
import io
import json
import re

from pgdyno.model.conditions import Configuration
from pgdyno.model.factors import within
from pgdyno.model.records import SEARCH, Goal, Json, Trial
from pgdyno.model.setups import asked_settings
from pgdyno.workloads.registry import METRICS

NAMED_FACTORS = ("variant", "engine")
TRIAL_COLUMNS = ("state", "error", "stage", "host_kind", "stand_in", "warnings", "risks", "in_force")
GOAL_COLUMNS = ("objective", "min_gain_pct", "limits", "accept_risks", "stock_only")
# Every export has these, and needs none of the allowances that are made for a typed table.
EXPORT_MARKS = {"state", "stage", "objective", "min_gain_pct"}
EMPTY_VALUE = '""'  # An empty cell means that the factor was not set.
NO_RISKS = "none"  # An empty cell means that they are to be worked out from the factors.
# A spreadsheet that splits on another separator would start a cell after it.
CELL_START, FORMULA = r"(^|[;\t\r\n])", r"""(?=[\s"]{0,100}[=+\-@'])"""
NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?")


def as_cell(value: object) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    text = "" if value is None else str(value).strip()
    return text if NEGATIVE_NUMBER.fullmatch(text) else re.sub(CELL_START + FORMULA, r"\1'", text)


def from_cell(cell: str) -> str:
    return re.sub(f"{CELL_START}'{FORMULA}", r"\1", cell)


def write_results(trials: list[Trial], goal: Goal) -> str:
    """The baseline's trials come first. A superseded trial is left out, as it is from advice."""
    current = [trial for trial in trials if trial.state != "superseded"]
    current.sort(key=lambda trial: (trial.stage == SEARCH, trial.combination, trial.repeat, trial.id))
    factors = dict.fromkeys(key for trial in current for key in trial.factors)
    measured = {name for trial in current for name in trial.metrics}
    metrics = METRICS.in_order({*measured, goal.objective})
    rows = [_row(trial) | _goal_cells(goal) for trial in current]
    extras = [name for name in (*TRIAL_COLUMNS, *GOAL_COLUMNS) if any(row[name] not in (None, "") for row in rows)]
    columns = ["repeat", "host", *factors, *metrics, *extras]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(as_cell, columns))
    writer.writerows([as_cell(row.get(name)) for name in columns] for row in rows)
    return text.getvalue()


def _row(trial: Trial) -> Json:
    return {
        **{key: EMPTY_VALUE if value == "" else value for key, value in trial.factors.items()},
        **trial.metrics,
        **{key: getattr(trial, key) for key in ("repeat", "host", "state", "error", "stage", "host_kind", "stand_in")},
        "warnings": " | ".join(f"{each.code}: {each.message.replace('|', '/')}" for each in trial.warnings),
        "risks": " ".join(trial.setup["risks"] or [NO_RISKS]) if "risks" in trial.setup else "",
        "in_force": _in_force(trial),
    }


def _in_force(trial: Trial) -> str:
    """What the factors do not show: a variant's choices, and the choices and workload that every trial shares."""
    varied, engine = within("settings", trial.factors), trial.setup.get("engine", {})
    storage = within("storage", Configuration(0, {}, [trial]).in_force)
    parts = {
        "settings": {name: value for name, value in asked_settings(trial.setup).items() if name not in varied},
        "engine": {key: engine[key] for key in ("name", "version", "patches") if engine.get(key)},
        "kernel": {name: value for name, value in trial.setup.get("kernel", {}).items() if value is not None},
        "storage": {name: value for name, value in storage.items() if f"storage.{name}" not in trial.factors},
        "workload": trial.setup.get("workload"),
        "timing": trial.setup.get("timing"),
    }
    return json.dumps({name: part for name, part in parts.items() if part}) if any(parts.values()) else ""


def _goal_cells(goal: Goal) -> Json:
    return {
        "objective": goal.objective,
        "min_gain_pct": float(goal.min_gain_pct),
        "limits": json.dumps(goal.limits) if goal.limits else "",
        "accept_risks": " ".join(goal.accept_risks),
        "stock_only": "true" if goal.stock_only else "",
    }
