"""The life cycle of every trial, from the reset to the bundle. A new part is a class, listed here."""

from __future__ import annotations

import logging
from collections.abc import Mapping

from ..formats.files import Json, read_json
from ..formats.spec import TrialSpec
from ..host import neighbours
from ..host.job import CHORE_DEADLINE_S, Job
from .loads.fixed import Fixed
from .loads.in_turns import InTurns
from .loads.passes import Passes, PassesInTurns
from .loads.rate_search import RateSearch
from .nodes.driver import Driven
from .nodes.listener import Listener
from .nodes.machine import Machine
from .nodes.pooler import Pooler
from .nodes.server import ServerNode
from .nodes.standby import Failover, RemoteStandby, Standby
from .steps.crash import CrashTest
from .steps.explaining import Explain
from .steps.instruments import Instruments
from .steps.migrating import Migrating
from .steps.searching import Searching
from .steps.warming import Prepare, Prewarm
from .trial import Load, Part, Trial
from .trial_folder import TrialFolder

NODES: tuple[type[Part], ...] = (Machine, ServerNode, Listener, Standby, RemoteStandby, Pooler)
STEPS: tuple[type[Part], ...] = (Prepare, Prewarm, CrashTest, Failover, Searching, Explain, Migrating, Instruments)
# A trial has the first that is in its spec.
LOADS: tuple[type[Load], ...] = (RateSearch, PassesInTurns, Passes, InTurns, Driven, Fixed)

log = logging.getLogger(__name__)


def load_of(spec: TrialSpec) -> type[Load]:
    return next(load for load in LOADS if load.is_in(spec))


def obstacle(spec: TrialSpec) -> tuple[str, str] | None:
    """The key of a part that cannot be combined with the rest, and why."""
    asked = (part for part in (*NODES, *STEPS, *LOADS) if part.is_in(spec))
    return next(((part.key, why) for part in asked if (why := part.against(spec))), None)


def run(job: Job, specs: Mapping[TrialFolder, TrialSpec]) -> dict[TrialFolder, Exception]:
    """Returns why trials failed. Ansible watches the first folder, so its trial is the last to get ready."""
    trials = [Trial(job, folder, spec) for folder, spec in reversed(list(specs.items()))]
    lead = trials[-1]
    for trial in trials:
        kinds = [*(part for part in (*NODES, *STEPS) if part.is_in(trial.spec)), load_of(trial.spec)]
        trial.parts = [kind(trial) for kind in kinds]
    try:
        for hook in ("set_up", "start", "check"):
            for trial in trials:
                trial.attempt(_call, hook, trial.parts)
            if hook == "check" or not any(part.is_slow for part in lead.parts):
                lead.folder.announce_ready()
        if sound := [trial for trial in trials if not trial.error]:
            lead.folder.wait_for_quiet()
            job.set_deadline(len(sound) * lead.spec["deadline_s"], "the load", sum(each.prepared_s for each in sound))
            before = neighbours.read()
            load_of(lead.spec).measure([trial.parts[-1] for trial in sound])
            seen = neighbours.since(before)
            for trial in sound:
                trial.attempt(_conclude, trial, seen)
    finally:
        for trial in trials:
            _call("let_go", trial.parts[::-1])
    return {trial.folder: trial.error for trial in trials if trial.error}


def after_power_cut(job: Job, folder: TrialFolder, witnessed: Json) -> None:
    trial = Trial(job, folder, folder.spec)
    if Machine.is_in(trial.spec):
        Machine(trial).set_up()
    CrashTest(trial).after_power_cut(witnessed)
    _reduce(trial)


def _call(hook: str, parts: list[Part]) -> None:
    for part in parts:
        if getattr(type(part), hook) is not getattr(Part, hook):
            log.info("trial %s: %s.%s", part.spec["key"], type(part).__name__, hook)
            getattr(part, hook)()


def _conclude(trial: Trial, seen: object) -> None:
    trial.folder.keep("neighbours", seen)
    trial.job.set_deadline(CHORE_DEADLINE_S, "reading what was measured")
    for hook in ("finish", "stop"):
        _call(hook, trial.parts[::-1])
    _reduce(trial)


def _reduce(trial: Trial) -> None:
    """A driver host has its own window and logs."""
    if (window := trial.folder.bundle / "window.json").exists():
        trial.job.set_deadline(CHORE_DEADLINE_S, "reading the transaction log")
        trial.folder.keep("transactions", trial.tool.reduce(read_json(window)))
