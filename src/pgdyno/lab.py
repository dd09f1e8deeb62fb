"""The Python API. Each method does what the command of its name does, and returns what that prints with --json."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import cast

from pgdyno import paths
from pgdyno.configuring.inventories import ConfiguredHosts, configure_any
from pgdyno.configuring.machine import Description
from pgdyno.errors import BadInput
from pgdyno.execution import experiments
from pgdyno.explaining import explanations
from pgdyno.explaining.explanations import Why
from pgdyno.housekeeping import deleting
from pgdyno.housekeeping.deleting import Deletion
from pgdyno.housekeeping.describing import describe
from pgdyno.importing import pipeline
from pgdyno.importing.arguments import as_files
from pgdyno.inputs.validation import given
from pgdyno.model.factors import Value
from pgdyno.model.records import Json
from pgdyno.model.states import ACTIVE_STATES
from pgdyno.observing import observations
from pgdyno.production import applying, export
from pgdyno.production.rollout import Rollout, Servers
from pgdyno.store.store import Store
from pgdyno.tuning import planning
from pgdyno.views import comparing, recommendations, summaries, trends
from pgdyno.views.comparing import Comparison
from pgdyno.views.history import HistoryDocument, history_of
from pgdyno.views.observations import BeforeAndAfter, compared
from pgdyno.views.outlook import PlanWithOutlook, outlook_of
from pgdyno.views.recommendations import Recommendations
from pgdyno.views.summaries import ExperimentDocument, Summary
from pgdyno.views.trends import Trend

POLL_S = 0.5
File = str | Path
Name = str | int


class Lab:
    """The experiments in one home: by default the one that the commands use. `goal` takes a matrix's goal keys."""

    def __init__(self, home: File | None = None) -> None:
        self.home = Path(home).expanduser().resolve() if home else paths.home()

    def plan(self, matrix: File, inventory: File | None = None) -> PlanWithOutlook:
        _, plan = experiments.read_matrix(str(matrix), planning.plan_either)
        hosts = experiments.usable_inventory(Path(inventory) if inventory else None)
        return cast(PlanWithOutlook, {**plan, "outlook": outlook_of(self.home, plan, hosts)})

    def start(self, matrix: File, inventory: File | None = None) -> Summary:
        """Returns at once. The experiment runs in a process of its own, which outlives this one."""
        content, plan = experiments.read_matrix(str(matrix))
        hosts = experiments.usable_inventory(Path(inventory) if inventory else None)
        with Store(self.home) as store:
            return summaries.summary(store, experiments.submit(store, content, plan, hosts))

    def wait(self, name: Name) -> ExperimentDocument:
        """Returns once it is no longer queued or running. Its `state` and `error` say how it ended."""
        with Store(self.home) as store:
            experiment = store.experiments.find(name)
            while experiments.current(store, experiment).state in ACTIVE_STATES:
                time.sleep(POLL_S)
        return self.show(experiment.id)

    def run(self, matrix: File, inventory: File | None = None) -> ExperimentDocument:
        return self.wait(self.start(matrix, inventory)["id"])

    def extend(self, name: Name, repeats: int | None = None, time: str | None = None) -> ExperimentDocument:
        with Store(self.home) as store:
            experiment = experiments.extend(store, store.experiments.find(name), repeats, time)
        return self.wait(experiment.id)

    def cancel(self, name: Name) -> Summary:
        with Store(self.home) as store:
            experiment = store.experiments.find(name)
            experiments.cancel(store, experiment)
            return summaries.summary(store, experiment)

    def import_files(self, *files: File, name: str | None = None, labels: Mapping[str, str] | None = None) -> Json:
        with as_files(list(map(Path, files))) as sources, Store(self.home) as store:
            return pipeline.import_paths(store, sources, pipeline.Options(name, dict(labels or {})))

    def rename(self, name: Name, new: str) -> Summary:
        with Store(self.home) as store:
            return summaries.summary(store, describe(store, store.experiments.find(name), name=new))

    def note(self, name: Name, text: str) -> Summary:
        with Store(self.home) as store:
            return summaries.summary(store, describe(store, store.experiments.find(name), note=text))

    def delete(self, *names: Name, dry_run: bool = False) -> Deletion:
        with Store(self.home) as store:
            return deleting.delete(store, list(map(store.experiments.find, names)), dry_run)

    def prune(self, older_than: str | None = None, max_size: str | None = None, dry_run: bool = False) -> Deletion:
        asked = given(deleting.Pruning, {"older_than": older_than, "max_size": max_size, "dry_run": dry_run})
        with Store(self.home) as store:
            return deleting.prune(store, asked)

    def experiments(self) -> list[Summary]:
        with Store(self.home) as store:
            return summaries.listing(store)["experiments"]

    def show(self, name: Name) -> ExperimentDocument:
        with Store(self.home) as store:
            experiment = store.experiments.find(name)
            return summaries.with_history(summaries.show(store, experiment), store, experiment)

    def recommend(
        self, name: Name, where: Mapping[str, Value] | None = None, pooled: bool = False, **goal: object
    ) -> Recommendations:
        with Store(self.home) as store:
            experiment = store.experiments.find(name)
            advice = recommendations.recommend(store, experiment, goal | {"where": _pairs(where), "pooled": pooled})
            return summaries.with_history(advice, store, experiment)

    def compare(self, first: Name, second: Name | None = None, **goal: object) -> Comparison:
        with Store(self.home) as store:
            if second is None:
                return comparing.within(store, store.experiments.find(first), goal)
            return comparing.compare_by_name(store, str(first), str(second), goal)

    def why(self, name: Name, where: Mapping[str, Value] | None = None, **goal: object) -> Why:
        with Store(self.home) as store:
            return explanations.why(store, store.experiments.find(name), goal | {"where": _pairs(where)})

    def trend(self, name: Name, new_within: int = trends.USUALLY_NEW, **goal: object) -> Trend:
        with Store(self.home) as store:
            return trends.trend(store, str(name), goal, new_within)

    def export(
        self,
        name: Name,
        format: str = "conf",
        where: Mapping[str, Value] | None = None,
        changes_only: bool = False,
        **goal: object,
    ) -> str:
        with Store(self.home) as store:
            found = store.experiments.find(name)
            return export.export(store, found, format, goal | {"where": _pairs(where)}, changes_only)[0]

    def observe(
        self, dsn: str, period: str | float = "10m", name: str | None = None, **hardware: object
    ) -> HistoryDocument:
        request = given(observations.Request, {"dsn": dsn, "period": period, "name": name, **hardware})
        with Store(self.home) as store:
            (watch := observations.begin(store, request)).see_through()
            return cast(HistoryDocument, history_of(store, watch.experiment))

    def before_and_after(self, first: Name, second: Name) -> BeforeAndAfter:
        with Store(self.home) as store:
            found = compared(store, *(store.experiments.find(name).id for name in (first, second)))
        if not found:
            raise BadInput("these are no observations; `compare` takes experiments")
        return found

    def configure(self, inventory: File | None = None, limit: str | None = None, **machine: object) -> ConfiguredHosts:
        with Store(self.home) as store:
            return configure_any(store, given(Description, machine), Path(inventory) if inventory else None, limit)

    def apply(
        self,
        name: Name,
        inventory: File,
        check: bool = False,
        restart: bool = False,
        limit: str | None = None,
        where: Mapping[str, Value] | None = None,
        plan: str | None = None,
        **goal: object,
    ) -> Rollout:
        servers = Servers(self.home, Path(inventory), limit, check, restart, plan)
        with Store(self.home) as store:
            return applying.apply_advice(store, store.experiments.find(name), servers, goal | {"where": _pairs(where)})

    def applied(self, inventory: File, limit: str | None = None) -> Rollout:
        return Servers(self.home, Path(inventory), limit).report()

    def undo(
        self,
        inventory: File,
        check: bool = False,
        restart: bool = False,
        limit: str | None = None,
        plan: str | None = None,
    ) -> Rollout:
        return applying.undo(Servers(self.home, Path(inventory), limit, check, restart, plan))


def _pairs(where: Mapping[str, Value] | None) -> list[str]:
    return [f"{key}={value}" for key, value in (where or {}).items()]
