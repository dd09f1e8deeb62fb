"""Experiments, trials and hosts, as they are stored."""

import copy
import math
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from pgdyno.errors import NotFound
from pgdyno.execution.progress import ProgressDocument, progress_of
from pgdyno.lab.base import Base, Name
from pgdyno.model.setups import Series
from pgdyno.model.volumes import Probe
from pgdyno.results.probes import stored_probes
from pgdyno.results.time_series import with_the_worst
from pgdyno.views import artefacts, browsing, cached, hosts, launch_form, overlay, summaries, timelines
from pgdyno.views.artefacts import Log
from pgdyno.views.browsing import ExperimentList, TrialList
from pgdyno.views.history import HistoryDocument
from pgdyno.views.hosts import Hosts
from pgdyno.views.launch_form import Matrices
from pgdyno.views.overlay import Overlay, TrialInFull
from pgdyno.views.summaries import ExperimentDocument, Summary
from pgdyno.views.timelines import Outline

Page = Annotated[int, Field(ge=1, lt=10**18)]
PageSize = Annotated[int, Field(ge=1, le=1000)]


class Reading(Base):
    def experiments(self, search: str = "") -> list[Summary]:
        """Lists the experiments that match every word, newest first."""
        with self._open() as store:
            found = map(store.experiments.find, browsing.find_experiments(store, search, "", ""))
            return [summaries.summary(store, each) for each in found]

    def headlines(
        self, q: str = "", state: str = "", host: str = "", page: Page = 1, per_page: PageSize = 100
    ) -> ExperimentList:
        """Gives a page of the experiments, each with its headline result."""
        with self._open() as store:
            found = browsing.page_of(browsing.find_experiments(store, q, state, host), page, per_page)
            listed = [browsing.with_headline(store, number) for number in found.items]
        return {"experiments": copy.deepcopy(listed), **found.place()}

    def show(self, name: Name) -> ExperimentDocument:
        """Gives an experiment with all its trials."""
        return self._about(name, summaries.show)

    def progress(self, name: Name) -> ProgressDocument:
        """Says how far an experiment has come, and what each host is doing."""
        return self._about(name, progress_of)

    def trials(
        self, name: Name, sort: str = "", state: str = "", warning: str = "", page: Page = 1, per_page: PageSize = 100
    ) -> TrialList:
        """Gives a page of an experiment's trials. `sort` is a column, a factor or a metric, and `-` reverses it."""
        found = browsing.page_of(self._about(name, browsing.find_trials, sort, state, warning), page, per_page)
        with self._open() as store:
            return {"trials": [summaries.trial_document(store.trials.get(t.id)) for t in found.items], **found.place()}

    def log(self, name: Name, log: str = "ansible", offset: Annotated[int, Field(ge=0)] | None = None) -> Log:
        """Gives the end of the log `ansible` or `worker`, or what follows an earlier answer's `next_offset`."""
        return self._about(name, artefacts.log_of, log, offset)

    def matrix(self, name: Name) -> str:
        """Gives the matrix that an experiment was launched with, or the one that would test a log's advice."""
        return self._about(name, launch_form.earlier_matrix)

    def matrices(self) -> Matrices:
        """Lists the shipped matrices, and the newest experiments that have one."""
        return self._in_store(launch_form.starting_points)

    def history(self, name: Name) -> HistoryDocument:
        """Gives an observation or an imported server log, with advice that has not been measured."""
        if found := self._about(name, cached.history_of):
            return copy.deepcopy(found)
        raise NotFound(
            f"{name} has no server log; `pgdyno import LOG CONF --name NAME` takes one in, and `pgdyno observe` "
            "reads a live server"
        )

    def trial(self, trial_id: int) -> TrialInFull:
        """Gives a trial with its series, checkpoints, percentiles, worst seconds, host, engine and every setting."""
        return copy.deepcopy(self._in_store(overlay.examine, trial_id)) | {"series": self.series(trial_id)}

    def series(self, trial_id: int) -> Series:
        """Gives a trial second by second, as columns."""
        details = self._in_store(lambda store: store.trials.details(trial_id))
        return with_the_worst(details.get("series") or {}, details.get("histogram"))

    def outline(self, trial_id: int, begin: float = -math.inf, end: float = math.inf, buckets: Page = 500) -> Outline:
        """Cuts a stretch of a trial's series into buckets, with the lowest and the highest second of each."""
        return self._in_store(timelines.read, trial_id)[1].outline(begin, end, buckets)

    def overlay(self, trial: Sequence[int] = (), experiment: Sequence[Name] = ()) -> Overlay:
        """Sets up to eight trials side by side, with all that differed. An experiment stands for its typical ones."""
        with self._open() as store:
            return copy.deepcopy(overlay.overlay(store, trial, list(map(store.experiments.find, experiment))))

    def hosts(self) -> Hosts:
        """Gives each host's facts, its probes with their verdicts, and its crash tests."""
        return {"hosts": self._in_store(hosts.known_hosts)}

    def probes(self) -> list[Probe]:
        """Lists the stored probes, oldest first."""
        return self._in_store(stored_probes)
