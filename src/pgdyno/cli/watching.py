"""Shows an experiment's progress until its worker ends."""

import time
from collections.abc import Iterator

from rich.progress import BarColumn, Progress, TextColumn

from pgdyno import paths
from pgdyno.cli.commands import interrupts
from pgdyno.cli.output import complain, console
from pgdyno.errors import BadInput, PgdynoError
from pgdyno.execution.progress import ProgressDocument
from pgdyno.lab import Lab
from pgdyno.model.factors import describe_factors
from pgdyno.model.records import ACTIVE_STATES
from pgdyno.model.words import duration
from pgdyno.store.home import obstacle
from pgdyno.views.summaries import ExperimentDocument, Summary
from pgdyno.workloads.registry import METRICS

REFRESH_S = 0.25


def watch(own: Lab, number: int, ending: str = "Cancelling, and cleaning up the hosts.") -> ExperimentDocument:
    """A terminal gets a bar. A file or a pipe gets a line whenever the phase changes. Ctrl-C cancels."""
    screen, columns = console(stderr=True), (BarColumn(20), TextColumn("{task.description}", markup=False))
    told = {trial["id"] for trial in own.show(number)["trials"] if trial["state"] not in ACTIVE_STATES}
    shown, counted = None, 0
    with Progress(*columns, console=screen, auto_refresh=False, transient=True, disable=not screen.is_terminal) as bar:
        task = bar.add_task("")
        while not interrupts:
            if counted != (counted := (now := own.progress(number))["finished"]):
                for line in _outcomes(own, number, told):
                    screen.print(line, soft_wrap=True)
            if now["state"] not in ACTIVE_STATES:
                return own.wait(number)
            activity, share = _activity(now), now["phase_share"]
            left = f"{'at most ' if now['may_end_early'] else ''}{duration(now['seconds_left'])} of trials left"
            # Before the first trial and after the last, that time would stand still.
            line = activity if now["phase"] else f"{counted}/{now['total']}, {left}: {activity}"
            bar.update(
                task, description=line, completed=share or counted, total=1 if share else now["total"], refresh=True
            )
            if shown != (shown := activity) and now["total"] and not screen.is_terminal:
                screen.print(line)
            time.sleep(REFRESH_S)
    complain(ending)
    return own.show(own.cancel(number)["id"])


def raise_unless_done(ended: Summary) -> None:
    if ended["error"]:
        raise (BadInput if ended["error_code"] == BadInput.code else PgdynoError)(ended["error"])
    if ended["state"] != "done":  # The worker may have had no room to say why.
        raise obstacle(paths.home()) or PgdynoError(
            f"{ended['state']}; `pgdyno resume {ended['id']}` runs the trials that are left"
        )


def _activity(now: ProgressDocument) -> str:
    at_work: dict[str, list[str]] = {}
    for trial in now["running"]:
        at_work.setdefault(f"on {trial['host']} {trial['phase']}", []).append(str(trial["id"]))
    trials = [f"{'trials' if len(ids) > 1 else 'trial'} {', '.join(ids)} {what}" for what, ids in at_work.items()]
    return "; ".join(trials) or now["phase"] or now["state"]


def _outcomes(own: Lab, number: int, told: set[int]) -> Iterator[str]:
    shown = own.show(number)
    tried = {each["id"]: each["settings"] for each in own.tuning(number)["trials"]} if shown["kind"] == "tune" else {}
    for trial in (each for each in shown["trials"] if each["state"] not in ACTIVE_STATES and each["id"] not in told):
        told.add(trial["id"])
        choices = describe_factors(trial["factors"] | tried.get(trial["id"], {}))
        label = ", ".join(filter(None, [f"repeat {trial['repeat']}", choices, trial["stand_in"]]))
        if trial["state"] == "done":
            figures = trial["metrics"] | {f"{s}.{n}": v for s, one in trial["scripts"].items() for n, v in one.items()}
            names = dict.fromkeys(n for n in (shown["objective"], "tps", "p99_ms", "lost_commits") if n in figures)
            yield f"Trial {trial['id']} ({label}): " + ", ".join(
                f"{METRICS[n].title} {METRICS[n].format(figures[n])}" for n in names
            )
        else:
            why, logs = trial["error"] or "its repeat runs again on another host", trial["bundle"]
            yield f"Trial {trial['id']} ({label}) {trial['state']}: {why}{f' (logs in {logs})' if logs else ''}"
