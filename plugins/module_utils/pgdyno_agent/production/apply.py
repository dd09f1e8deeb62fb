"""Changes a server that is not the lab's, or takes a change back. If it will not run that way, it runs as before."""

from __future__ import annotations

import secrets
import signal

from ..formats.applied import RunsWith
from ..formats.errors import LabError, Refused
from ..formats.files import Json
from ..system import sysctl
from . import kernel, replication, reporting
from . import launch as launches
from .live_server import LiveServer
from .rollback import Note, Rollback, noted
from .step import Step


def run(server: LiveServer, check_only: bool) -> Json:
    """The module's result, whose report says how the server is, whatever has happened."""
    params, rollback = server.params, Rollback(server)
    is_report, is_survey = params.get("action") == "report", bool(params.get("survey"))
    result: Json = {"changed": False, "failed": False, "restarted": False, "needs_restart": []}
    step, warnings, error = None, [], None
    requests = [params.get("request") or secrets.token_hex(8)]
    with rollback.alone(check_only):
        try:
            if not check_only:
                _see_it_through()
                if note := rollback.note:
                    requests.append(note["request"])
                    warnings.append(rollback.recover(note))
            if not is_report:
                step = Step(server)
                _aim(step, result, requests)
                step.hold_back(bool(params.get("follows_primary") and params["restart"] and not check_only))
                result |= _foresee(step)
                if result["changed"]:
                    _refuse_if_harmful(step, result)
                if result["changed"] and not (check_only or is_survey):
                    result |= _carry_out(step, rollback, result["would_restart"], requests[0])
        except (LabError, OSError) as problem:
            error = str(problem)
            result |= {"failed": True, "changed": False, "diff": [], "refused": isinstance(problem, Refused)}
        is_done = not (error or check_only or is_survey)
        made: RunsWith = "undone" if params.get("action") == "undo" else "new"
        runs_with: RunsWith = "same" if not (result["changed"] or error) else made if is_done else "old"
        names = step.names if step else [name.lower() for name in params.get("settings") or {}]
        report = reporting.report(server, names or None, None if is_report else runs_with)
    if error and report["up"] is False and not step and error.startswith("psql failed"):
        error = "nothing was changed, since the server cannot be asked."
    report["warnings"] = [*warnings, *(step.warnings if step else []), *report["warnings"]]
    diff = "\n".join(each["prepared"] for each in result.get("diff", []))
    report |= {"error": error, "restarted": result["restarted"], "diff": diff}
    if check_only and result["changed"]:
        report["summary"] = f"{reporting.outlook(result['needs_restart'], params['restart'])} {report['summary']}"
    if error:
        result["msg"] = f"{error}\n{report['summary']}"
    told = {"server": report, "survey": is_survey, "plan": result.get("plan")}
    return reporting.without_secrets({**result, "report": told}, server)


def _see_it_through() -> None:
    """A lost connection or a Ctrl-C must not leave the server half changed. Commands would inherit SIG_IGN."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)


def _aim(step: Step, result: Json, requests: list[str]) -> None:
    """The first of the `requests` is this run's."""
    params, is_undo = step.server.params, step.server.params.get("action") == "undo"
    # YAML makes booleans of `on` and `off` in a file that somebody typed, and the server takes true and false.
    settings = {} if is_undo else {name.lower(): str(value) for name, value in params["settings"].items()}
    last, wanted = step.to_undo(requests) if is_undo else None, params.get("change")
    asked = [params.get(key) for key in ("action", "restart", "sysctls", "evidence", "hosts")]
    result["plan"] = step.fingerprint([*asked, settings, last, step.server.places["data"]], settings)
    if params.get("plan") and result["plan"] not in params["plan"].strip().lower().split("-"):
        raise Refused(
            "this is no longer the plan that was checked: the advice, the options or the server have changed since. "
            "Check again"
        )
    if not is_undo:
        step.add(settings, kernel.checked(params["sysctls"]), params["evidence"])
        return
    result["to_undo"] = [{"id": last["id"], "at": last["undone"] or last["at"]}] if last else []
    if wanted and not (last and last["id"] == wanted):
        # It was taken back earlier in this run, or this server never had it.
        last = next((each for each in reversed(step.old.changes) if each["id"] == wanted and each["undone"]), None)
    if last:
        step.undo(last, requests[0])


def _foresee(step: Step) -> Json:
    """A standby goes before its primary, unless all it would do is wait for it."""
    waiting, edits = ([], []) if step.is_idle else (list(step.waiting()), step.shown_edits())
    would_restart = bool(waiting and step.server.params["restart"])
    turns = ["primary"]
    if step.server.places["standby"]:
        turns = ["before"] * bool(not step.held or step.raises()) + ["after"] * bool(step.held)
    return {
        "changed": bool(not step.is_idle and (step.edits() or step.sysctls or would_restart)),
        "diff": [edit.diff() for edit in edits],
        "peer": step.server.ask(replication.PEER),
        "needs_restart": waiting,
        "would_restart": would_restart,
        "turns": turns,
    }


def _refuse_if_harmful(step: Step, result: Json) -> None:
    params, restarting = step.server.params, result["would_restart"]
    step.refuse_if_harmful(restarting)
    if restarting:
        launches.require_restartable(step.launch)
    raised = {name: value for name, value in step.raises().items() if restarting or name in step.names}
    result["raises"] = bool(raised) and not step.server.places["standby"]
    # A first survey cannot know the other servers yet.
    if result["raises"] and (params.get("peers") or not params.get("survey")):
        replication.refuse_outgrowing(result["peer"], params.get("peers") or [], params.get("standbys") or 0, raised)


def _carry_out(step: Step, rollback: Rollback, restarting: bool, request: str) -> Json:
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
        "restarts": restarting,
        "request": request,
    }
    rollback.keep(note)
    try:
        for edit in edits:
            if edit.now() != edit.before:
                raise LabError(f"somebody has written to {edit.path} during this run")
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
            rollback.take(note)
        except (LabError, OSError) as worse:
            raise LabError(f"{error}\nThe rollback failed too: {worse}") from error
        raise LabError(f"{error}\nThe change was rolled back.") from error
    rollback.forget(note)
    return {"restarted": restarting, "needs_restart": [] if restarting else list(step.waiting())}
