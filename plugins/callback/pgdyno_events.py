"""Tells the runner what a playbook is doing, one JSON object a line."""

from __future__ import annotations

DOCUMENTATION = """
name: pgdyno_events
type: notification
short_description: Appends events to the file that PGDYNO_EVENTS names
description: Records the start of each task, the progress of long ones, the reports of pgdyno's modules, and failures.
"""

import json
import os
from typing import Any

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "notification"
    CALLBACK_NAME = "pgdyno_events"
    CALLBACK_NEEDS_ENABLED = True

    def _emit(self, event: str, host: str, **details: object) -> None:
        if path := os.environ.get("PGDYNO_EVENTS"):
            with open(path, "a") as events:
                events.write(json.dumps({"event": event, "host": host, **details}) + "\n")

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        # Checks of a role's arguments and includes are not worth a line of progress.
        if not task.action.endswith(("validate_argument_spec", "include_tasks", "include_role", "include_vars")):
            self._emit("task", host.get_name(), task=task.name, phase=task.vars.get("pgdyno_trial_phase"))

    def v2_runner_on_ok(self, result: Any) -> None:
        for outcome in result.result.get("results") or [result.result]:
            if isinstance(outcome, dict) and "report" in outcome:
                self._emit("report", result.host.get_name(), report=outcome["report"])

    def v2_runner_retry(self, result: Any) -> None:
        if "progress" in result.result:
            self._emit("progress", result.host.get_name(), progress=result.result["progress"])

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self.v2_runner_on_ok(result)
        items = [item for item in result.result.get("results", []) if isinstance(item, dict)]
        outcome = next((item for item in items if item.get("failed")), result.result)
        message = str(outcome.get("msg") or outcome.get("stderr") or "failed")
        causes = {cause: bool(outcome.get(cause)) for cause in ("refused", "home_full")}
        self._emit("failed", result.host.get_name(), message=message, **causes)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._emit("unreachable", result.host.get_name(), message=str(result.result.get("msg")))
