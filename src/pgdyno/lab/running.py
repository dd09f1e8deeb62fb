"""Planning, running and stopping work on the lab's hosts."""

import contextlib
import functools
import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import cast

from pgdyno import paths
from pgdyno.errors import BadInput, PgdynoError
from pgdyno.execution import background, experiments, probing
from pgdyno.execution.probing import Probing
from pgdyno.execution.worker import Afterwards
from pgdyno.inputs import yaml_text
from pgdyno.inputs.validation import Scope, given, read_file
from pgdyno.lab.base import Base, File, Name
from pgdyno.matrix.drafts import Question
from pgdyno.matrix.matrix import parse
from pgdyno.model.plans import Plan
from pgdyno.model.records import Experiment, Json
from pgdyno.model.words import duration
from pgdyno.store.store import Store
from pgdyno.strategies import registry
from pgdyno.strategies.repeats import Extension, ExtensionPlan
from pgdyno.views import launch_form, notices, summaries
from pgdyno.views.bisections import Bisection, bisection_of
from pgdyno.views.launch_form import Draft, Settings
from pgdyno.views.outlook import PlanWithOutlook, outlook_of
from pgdyno.views.summaries import ExperimentDocument, Summary

Hosts = Sequence[str]


class Running(Base):
    @contextlib.contextmanager
    def _planned(
        self, matrix: File | bytes, tune: bool | Json | None, bisect: Json | None = None
    ) -> Iterator[tuple[bytes, Plan]]:
        """An error that is raised within gets its file and its line."""
        content, file, scope = matrix if isinstance(matrix, bytes) else b"", None, cast(Scope, self._caller)
        if not isinstance(matrix, bytes):
            shipped = None if os.path.isfile(matrix) else paths.shipped_matrices().get(str(matrix))
            found = shipped or self._caller.path(str(matrix), "matrix")
            content, file = read_file(found, "matrix", yaml_text.MAX_BYTES), shipped or Path(matrix)
            scope = self._caller.beside(found)
        try:
            yield content, registry.plan(parse(content, scope, tune, bisect))
        except BadInput as error:
            error.file, error.line = file, yaml_text.line_of(content, error)
            raise

    def draft(self, inventory: File | None = None, **question: object) -> Draft:
        """Writes a matrix from a question."""
        place = self._caller.inventory(inventory)
        return {"matrix": launch_form.draft(self.home, place, given(Question, question), self._caller)}

    def settings(self, containing: str = "", engine: str = "patched", inventory: File | None = None) -> Settings:
        """Lists an engine's settings, with their units, ranges and defaults."""
        return launch_form.settings_of(self.home, self._caller.inventory(inventory), engine, containing)

    def plan(
        self, matrix: File | bytes, inventory: File | None = None, hosts: Hosts = (), tune: bool | None = None
    ) -> PlanWithOutlook:
        """Checks a matrix, lists its trials, and says how small a gain they can detect. It changes nothing."""
        place = self._caller.inventory(inventory, hosts)
        with self._planned(matrix, tune) as (content, plan):
            return cast(PlanWithOutlook, {**plan, "outlook": outlook_of(self.home, plan, place, content)})

    def start(
        self, matrix: File | bytes, inventory: File | None = None, hosts: Hosts = (), tune: bool | None = None
    ) -> Summary:
        """Starts an experiment and returns at once. It runs in a process of its own, which outlives the caller's."""
        return self._start(matrix, inventory, hosts, tune)

    def _start(
        self,
        matrix: File | bytes,
        inventory: File | None,
        hosts: Hosts,
        tune: bool | Json | None,
        bisect: Json | None = None,
    ) -> Summary:
        place = self._caller.inventory(inventory, hosts)
        with self._planned(matrix, tune, bisect) as (content, plan), self._open() as store:
            self._caller.admit(lambda: experiments.active(store), plan["kind"])
            for note in plan["tuning"]["notes"] if "tuning" in plan else []:
                self._caller.tell(note)
            return summaries.summary(
                store, experiments.submit(store, content, plan | {"hosts": list(hosts)}, place, notices.of_the_end)
            )

    def wait(self, name: Name) -> ExperimentDocument:
        """Waits until an experiment has ended, and returns what `show` does."""
        with self._open() as store:
            background.wait(store.folder((experiment := store.experiments.find(name)).id))
            return summaries.show(store, experiment)

    def _ended(self, number: int, wait: bool) -> ExperimentDocument:
        return self.wait(number) if wait else self._about(number, summaries.show)

    def run(
        self, matrix: File | bytes, inventory: File | None = None, hosts: Hosts = (), tune: bool | None = None
    ) -> ExperimentDocument:
        """Starts an experiment and waits for it."""
        return self.wait(self.start(matrix, inventory, hosts, tune)["id"])

    def tune(
        self,
        matrix: File | bytes,
        inventory: File | None = None,
        trials: int | None = None,
        time: str | None = None,
        conf: File | None = None,
        wait: bool = True,
    ) -> ExperimentDocument:
        """Searches for better settings and confirms them, whether or not the matrix has a `tune` section."""
        keys = {"trials": trials, "time": time, "conf": conf and self._caller.path(str(conf), "conf")}
        started = self._start(matrix, inventory, (), {key: value for key, value in keys.items() if value is not None})
        return self._ended(started["id"], wait)

    def bisect(
        self, matrix: File | bytes, good: str, bad: str, inventory: File | None = None, wait: bool = True
    ) -> Bisection:
        """Finds the commit of the matrix's `git` engine at which the objective changed."""
        number = self._start(matrix, inventory, (), None, {"good": good, "bad": bad})["id"]
        if wait and (ended := self.wait(number))["error"]:
            raise PgdynoError(ended["error"])
        return self._about(number, bisection_of)

    def resume_interrupted(self) -> list[int]:
        """Resumes every experiment whose worker has gone, as after a reboot, and returns their ids."""
        with self._open() as store:
            found = map(
                store.experiments.find, experiments.in_states(store, store.catalogue.matching(), ["interrupted"])
            )
            own = [each for each in found if each.is_the_labs]
        for each in own:
            if each.cancel_requested:
                self.cancel(each.id)
            else:
                self.resume(each.id, wait=False)
        return [each.id for each in own if not each.cancel_requested]

    def _restarted(
        self, name: Name, inventory: File | None, work: Callable[[Store, Experiment, Afterwards, Path | None], None]
    ) -> int:
        with self._open() as store:
            found, place = store.experiments.find(name), self._caller.inventory(inventory) if inventory else None
            self._caller.admit(lambda: experiments.active(store), found.kind, found.inventory)
            self._caller.require_owner(found)
            work(store, found, notices.of_the_end, place)
            return found.id

    def resume(self, name: Name, inventory: File | None = None, wait: bool = True) -> ExperimentDocument:
        """Runs the trials that are left. It does nothing to an experiment that is finished or running."""
        return self._ended(self._restarted(name, inventory, experiments.resume), wait)

    def extend(
        self,
        name: Name,
        repeats: int | None = None,
        time: str | None = None,
        inventory: File | None = None,
        wait: bool = True,
    ) -> ExperimentDocument:
        """Adds that many repeats, or as many as fit in that time, or else as many as the advice asks for."""
        asked = given(Extension, {"repeats": repeats, "time": time})
        return self._ended(self._restarted(name, inventory, functools.partial(experiments.extend, asked)), wait)

    def plan_extension(self, name: Name, repeats: int | None = None, time: str | None = None) -> ExtensionPlan:
        """Says how many trials `extend` would add, and how long they would take."""
        return self._about(name, experiments.plan_extension, given(Extension, {"repeats": repeats, "time": time}))

    def cancel(self, name: Name, discard: bool = False) -> Summary:
        """Stops an experiment, and returns when its hosts are clean. `discard` drops the trials that are left."""
        self._about(name := self._owned(name), experiments.cancel)
        if discard:
            self._about(name, experiments.discard_the_rest)
        return self._about(name, summaries.summary)

    def clean(self, inventory: File | None = None, everything: bool = False) -> Json:
        """Stops this home's experiments on the hosts, and undoes whatever a killed run left there."""
        self._caller.require_own_user("clean hosts")
        return self._in_store(experiments.clean, self._caller.inventory(inventory), everything)

    def probe(self, inventory: File | None = None, hosts: Hosts = (), wait: bool = True, **storage: object) -> Probing:
        """Times flushes with pg_test_fsync. The results join their hosts' own."""
        plan, said = given(probing.Request, storage).plan(), None
        folder = self._in_store(probing.start, plan, self._caller.inventory(inventory, hosts), list(hosts))
        self._caller.tell(f"Probing takes about {duration(plan['expected_s'])}, once the engine is built.")
        while wait and (now := (probing.cancel if self._caller.should_stop() else probing.status)(folder))["running"]:
            if said != (said := now["phase"]):
                self._caller.tell(str(said))
            time.sleep(0.1)
        return probing.status(folder)

    def probing(self) -> Probing:
        """Says whether the last probe is still running, or why it failed."""
        return probing.status(probing.newest(self.home))

    def cancel_probe(self) -> Probing:
        """Stops the last probe."""
        return probing.cancel(probing.newest(self.home))
