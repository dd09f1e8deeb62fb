"""Changes a server that is not the lab's, or takes a change back. If it will not run that way, it runs as before."""

from __future__ import annotations

import signal

from ..formats.applied import RunsWith
from ..formats.errors import LabError, Refused
from ..formats.files import Json
from ..system import sysctl
from . import kernel, reporting
from . import launch as launches
from .live_server import LiveServer
from .step import Step
from .way_back import Note, WayBack, noted


def apply(server: LiveServer, params: Json, check_only: bool) -> Json:
    """Raises if it fails, with the state that the server is then in."""
    server.params = params
    result = run(server, check_only)
    if result["failed"]:
        raise (Refused if result["refused"] else LabError)(result["msg"])
    return result


def run(server: LiveServer, check_only: bool) -> Json:
    """The module's result, whose report says how the server is, whatever has happened."""
    params, way_back = server.params, WayBack(server)
    is_report, is_survey = params.get("action") == "report", bool(params.get("survey"))
    result: Json = {"changed": False, "failed": False, "restarted": False, "needs_restart": []}
    step, warnings, error = None, [], None
    with way_back.alone(check_only):
        try:
            if not check_only:
                _see_it_through()
                warnings += [way_back.recover(note)] if (note := way_back.note) else []
            if not is_report:
                step = Step(server)
                _aim(step, result)
                step.prepare(bool(params.get("follows_primary") and params["restart"] and not check_only))
                result |= _foresee(step)
                if result["changed"] and not (check_only or is_survey):
                    result |= _carry_out(step, way_back, result["would_restart"])
        except (LabError, OSError) as problem:
            error = str(problem)
            result |= {"failed": True, "changed": False, "refused": isinstance(problem, Refused)}
        is_done = not (error or check_only or is_survey)
        made: RunsWith = "undone" if params.get("action") == "undo" else "new"
        runs_with: RunsWith = "same" if not (result["changed"] or error) else made if is_done else "old"
        names = step.names if step else [name.lower() for name in params.get("settings") or {}]
        report = reporting.report(server, names or None, None if is_report else runs_with)
    if error and report["up"] is False and not step and error.startswith("psql failed"):
        error = "nothing was changed, since the server cannot be asked."
    report["warnings"] = [*warnings, *(step.warnings if step else []), *report["warnings"]]
    report |= {"error": error, "restarted": result["restarted"], "diff": result.pop("unified", "")}
    if check_only and result["changed"]:
        report["summary"] = f"{reporting.outlook(result['needs_restart'], params['restart'])} {report['summary']}"
    if error:
        result["msg"] = f"{error}\n{report['summary']}"
    return {**result, "report": {"server": report, "survey": is_survey}}


def _see_it_through() -> None:
    """A lost connection or a Ctrl-C must not leave the server half changed. Commands would inherit SIG_IGN."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)


def _aim(step: Step, result: Json) -> None:
    params = step.server.params
    if params.get("action", "apply") == "apply":
        # YAML makes booleans of `on` and `off` in a file that somebody typed, and the server takes true and false.
        settings = {name.lower(): str(value) for name, value in params["settings"].items()}
        step.add(settings, kernel.checked(params["sysctls"]), params["evidence"])
    elif params["action"] == "undo":
        last, wanted = step.to_undo(), params.get("change")
        result["to_undo"] = [{"id": last["id"], "at": last["undone"] or last["at"]}] if last else []
        if wanted and not (last and last["id"] == wanted):
            # It was taken back earlier in this run, or this server never had it.
            last = next((each for each in reversed(step.old.changes) if each["id"] == wanted and each["undone"]), None)
        if last:
            step.undo(last)


def _foresee(step: Step) -> Json:
    """A standby goes before its primary, unless all it would do is wait for it."""
    waiting, edits = ([], []) if step.is_idle else (list(step.waiting()), step.shown_edits())
    would_restart = bool(waiting and step.server.params["restart"])
    if would_restart:
        launches.require_restartable(step.launch)
    turns = ["primary"]
    if step.server.places["standby"]:
        turns = ["before"] * bool(not step.held or step.raises()) + ["after"] * bool(step.held)
    return {
        "changed": bool(not step.is_idle and (step.edits() or step.sysctls or would_restart)),
        "diff": [edit.diff() for edit in edits],
        "unified": reporting.unified(edits),
        "needs_restart": waiting,
        "would_restart": would_restart,
        "turns": turns,
    }


def _carry_out(step: Step, way_back: WayBack, restarting: bool) -> Json:
    server, edits = step.server, step.edits()
    earlier = Step(server)
    earlier.hold_as_the_file_does()
    waited = list(earlier.waiting())
    note: Note = {
        "files": list(map(noted, edits)),
        "sysctls": kernel.ways_back(step.sysctls),
        "launch": step.launch,
        "started": server.places["started"],
        "config_file": str(server.config_file),
        "own_file": str(step.new.file),
        "ran": {name: step.rows[name]["setting"] or "" for name in [*step.waiting(), *waited]},
        "waited": waited,
    }
    way_back.keep(note)
    try:
        for edit in edits:
            edit.write(edit.after)
        for name, value in step.sysctls.items():
            sysctl.write(name, value)
        if restarting:
            launches.restart(server, step.launch)
        else:
            server.reload()
        step.verify(restarting)
    except (LabError, OSError) as error:
        try:
            way_back.take(note)
        except (LabError, OSError) as worse:
            raise LabError(f"{error}\nThe rollback failed too: {worse}") from error
        raise LabError(f"{error}\nThe change was rolled back.") from error
    way_back.forget()
    return {"restarted": restarting, "needs_restart": [] if restarting else list(step.waiting())}
