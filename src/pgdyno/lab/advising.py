"""What the results mean. `goal` takes a matrix's goal keys, each in place of the experiment's own."""

import copy
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, cast

from pydantic import Field

from pgdyno.errors import BadInput, NotFound
from pgdyno.explaining.explanations import Why
from pgdyno.explaining.flames import Flames, flames
from pgdyno.lab.base import Base, File, Name, T
from pgdyno.model.factors import Value
from pgdyno.model.records import Experiment, Json
from pgdyno.production import export
from pgdyno.reports.document import file_stem
from pgdyno.reports.notes import Notes, read_notes
from pgdyno.store.store import Store
from pgdyno.views import cached, charts, checks, comparing, observations, trends
from pgdyno.views.bisections import Bisection, bisection_of
from pgdyno.views.charts import Charts
from pgdyno.views.comparing import Comparison
from pgdyno.views.observations import BeforeAndAfter
from pgdyno.views.recommendations import Recommendations
from pgdyno.views.searches import Tuning
from pgdyno.views.statements import Statements
from pgdyno.views.trends import Trend

Where = Mapping[str, Value] | Sequence[str] | None


class Advising(Base):
    def _answer(self, name: Name, goal: Json, work: Callable[[Store, Experiment], T]) -> T:
        """What is remembered is shared, so the caller gets a copy."""
        return copy.deepcopy(self._about(name, lambda store, found: work(store, cached.asked_of(store, found, goal))))

    def recommend(self, name: Name, where: Where = None, pooled: bool = False, **goal: object) -> Recommendations:
        """Gives the verdict and its evidence for each condition."""
        return self._answer(name, goal | {"where": where, "pooled": pooled}, cached.recommendations_of)

    def why(self, name: Name, where: Where = None, **goal: object) -> Why:
        """Accounts for each difference from the baseline."""
        return self._answer(name, goal | {"where": where}, cached.why_of)

    def statements(self, name: Name, where: Where = None, **goal: object) -> Statements:
        """Sets every statement of each configuration against the baseline's, the most harmful first."""
        return self._answer(name, goal | {"where": where}, cached.statements_of)

    def flames(self, name: Name, explanation: Annotated[int, Field(ge=1)] = 1, **goal: object) -> Flames:
        """Gives the frames of the flame graph for one of those explanations."""
        if not (explained := self._answer(name, goal, cached.why_of)["explanations"][explanation - 1 :]):
            raise NotFound("that experiment has no such explanation")
        return self._in_store(flames, explained[0]["trials"])

    def charts(self, name: Name, x: str = "", y: str = "", **goal: object) -> Charts:
        """Gives the results against the number of clients, and across the two factors `x` and `y`."""
        return self._answer(name, goal, lambda store, asked: charts.charts_of(store, asked, x, y))

    def tuning(self, name: Name) -> Tuning:
        """Gives a tuning run's search, trial by trial, and the gains that its confirmation measured."""
        if not (found := self._answer(name, {}, cached.tuning_of)):
            raise NotFound("that experiment is not a tuning run")
        return found

    def compare(self, first: Name, second: Name | None = None, **goal: object) -> Comparison | BeforeAndAfter:
        """Compares the configurations of one experiment, or two experiments, engines or observations."""
        if second is None:
            return self._about(first, comparing.within, goal)
        observed = self._in_store(observations.compared, first, second)
        return observed or self._in_store(comparing.compare_by_name, str(first), str(second), goal)

    def check(
        self, name: Name, format: str = "markdown", statements: bool = False, against: str | None = None, **goal: object
    ) -> str:
        """Returns what `compare` or `statements` says, as `markdown` for a pull request or as `junit`."""
        if statements:
            return checks.rendered(
                checks.of_statements(str(name), self._answer(name, goal, cached.statements_of)), format
            )
        if "controlled" in (found := self.compare(against or name, name if against else None, **goal)):
            raise BadInput("that needs a controlled test, and two observations are not one")
        return checks.rendered(checks.of_a_comparison(found), format)

    def bisection(self, name: Name) -> Bisection:
        """Gives a bisection's steps so far, and the commit that it found."""
        return self._about(name, bisection_of)

    def before_and_after(self, first: Name, second: Name) -> BeforeAndAfter:
        """Sets two observations side by side."""
        if "controlled" not in (found := self.compare(first, second)):
            raise BadInput("these are no observations; `compare` takes experiments")
        return cast(BeforeAndAfter, found)

    def trend(self, name: Name, new_within: Annotated[int, Field(ge=1)] = trends.USUALLY_NEW, **goal: object) -> Trend:
        """Follows every experiment of that name over time, and says where its results changed."""
        return copy.deepcopy(self._in_store(trends.trend, str(name), goal, new_within))

    def export(
        self, name: Name, format: str = "conf", where: Where = None, changes_only: bool = False, **goal: object
    ) -> str:
        """Returns the advised configuration, or the results. Without a `change` verdict, that is the baseline."""
        with self._open() as store:
            asked = cached.asked_of(store, store.experiments.find(name), goal | {"where": where})
            text, advice = export.export(store, asked, format.lower(), None, changes_only)
        if advice and advice.verdict != "change":
            self._caller.tell(
                f"{'There is nothing to change' if changes_only else 'This is the baseline'}. {advice.summary}"
            )
        return text

    def report(self, *names: Name, output: File | None = None, notes: File | None = None, **goal: object) -> list[str]:
        """Writes a report as HTML, as Markdown with images, and the trials as CSV. It returns the files."""
        from pgdyno.reports import reporting  # Matplotlib is slow to import.

        self._caller.require_own_user("write files")
        with self._open() as store:
            asked = [cached.asked_of(store, store.experiments.find(name), goal) for name in dict.fromkeys(names)]
            place = Path(output or f"{file_stem(asked[0].name)}-report")
            files = reporting.write_report(store, asked, place, read_notes(Path(notes)) if notes else Notes())
        return list(map(str, files))

    def report_page(self, name: Name, **goal: object) -> str:
        """Returns a report as one HTML page."""
        from pgdyno.reports import reporting

        return self._answer(name, goal, reporting.html_report)
