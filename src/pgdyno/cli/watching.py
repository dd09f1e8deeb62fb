"""Shows an experiment's progress until its worker ends."""

import time
from collections.abc import Callable

from rich.progress import BarColumn, Progress, TextColumn

from pgdyno.cli.output import console
from pgdyno.execution import progress
from pgdyno.model.factors import Factors, describe_factors
from pgdyno.model.records import Experiment, Trial
from pgdyno.model.states import ACTIVE_STATES, SEARCH
from pgdyno.model.words import duration
from pgdyno.store.store import Store
from pgdyno.views import searches
from pgdyno.workloads.registry import METRICS

REFRESH_S = 0.5


def watch(store: Store, experiment: Experiment, interrupted: Callable[[], bool]) -> None:
    """A terminal gets a bar. A file or a pipe gets a line whenever the phase changes."""
    screen = console(stderr=True)
    columns = BarColumn(20), TextColumn("{task.description}", markup=False)
    finished = {trial.id for trial in store.trials.of(experiment.id) if trial.state not in ACTIVE_STATES}
    shown, counted = None, None
    with Progress(*columns, console=screen, auto_refresh=False, transient=True, disable=not screen.is_terminal) as bar:
        task = bar.add_task("")
        while not interrupted():
            now = progress.progress_of(store, experiment)
            if now.finished != counted:
                counted = now.finished
                trials = store.trials.of(experiment.id)
                for trial in trials:
                    if trial.state not in ACTIVE_STATES and trial.id not in finished:
                        finished.add(trial.id)
                        searching = trial.stage == SEARCH
                        choices = trial.factors | (searches.tried(store, trials[0], trial) if searching else {})
                        screen.print(_outcome(trial, choices, experiment.goal.objective), soft_wrap=True)
            if now.experiment.state not in ACTIVE_STATES:
                return
            activity = _activity(now)
            left = f"{'at most ' * now.may_end_early}{duration(now.seconds_left)} of trials left"
            # Before the first trial and after the last, that time would stand still.
            line = activity if now.experiment.phase else f"{now.finished}/{now.total}, {left}: {activity}"
            share = now.experiment.phase_share
            bar.update(
                task, description=line, completed=share or now.finished, total=1 if share else now.total, refresh=True
            )
            if activity != shown and not screen.is_terminal:
                screen.print(line)
            shown = activity
            time.sleep(REFRESH_S)


def _activity(now: progress.Progress) -> str:
    at_work: dict[tuple[str | None, str], list[str]] = {}
    for trial, phase in now.running:
        at_work.setdefault((trial.host, phase), []).append(str(trial.id))
    trials = [
        f"trial{'s' * (len(ids) > 1)} {', '.join(ids)} on {host} {phase}" for (host, phase), ids in at_work.items()
    ]
    return "; ".join(trials) or (now.experiment.phase or now.experiment.state)


def _outcome(trial: Trial, choices: Factors, objective: str) -> str:
    label = ", ".join(filter(None, [f"repeat {trial.repeat}", describe_factors(choices), trial.stand_in]))
    if trial.state != "done":
        logs = f" (logs in {trial.bundle})" if trial.bundle else ""
        return (
            f"Trial {trial.id} ({label}) {trial.state}: {trial.error or 'its repeat runs again on another host'}{logs}"
        )
    names = dict.fromkeys(name for name in (objective, "tps", "p99_ms", "lost_commits") if name in trial.metrics)
    return f"Trial {trial.id} ({label}): " + ", ".join(
        f"{METRICS[n].title} {METRICS[n].format(trial.metrics[n])}" for n in names
    )
