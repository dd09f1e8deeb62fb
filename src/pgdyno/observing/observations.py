"""Starts an observation, sees it through, and finds it again. It is stored as an experiment without trials."""

import contextlib
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from pydantic import AfterValidator, Field

from pgdyno.errors import BadInput, PgdynoError
from pgdyno.execution import workers
from pgdyno.inputs.hardware import DescribedHardware
from pgdyno.inputs.validation import SECONDS, quantity
from pgdyno.matrix.matrix import check_name
from pgdyno.model.records import Experiment, Goal
from pgdyno.model.words import duration
from pgdyno.observing.records import OBSERVATION_FORMAT, Observation
from pgdyno.store.imports import OBSERVATION
from pgdyno.store.store import Store
from pgdyno_agent.formats import sql

if TYPE_CHECKING:
    from pgdyno.observing.observer import Observer

LONGEST_S = 7 * 86400
# A short one has a reading each second, and a week has one every five minutes.
USUAL_STRETCHES, USUAL_STRETCH_S, MOST_STRETCHES = 60, 10, 2000
STRETCHES_BETWEEN_SAVES = 6
POLL_S = 0.2


def _period(seconds: float) -> float:
    if not 1 <= seconds <= LONGEST_S:
        raise ValueError("expected from 1s to 7d")
    return seconds


class Request(DescribedHardware):
    dsn: str = Field(min_length=1, max_length=4096)
    name: Annotated[str, AfterValidator(check_name)] | None = None
    period: Annotated[float, quantity(SECONDS, "s", "s"), AfterValidator(_period)] = 600


@dataclass(frozen=True)
class Watch:
    """An observation that has its first reading. It is alive for as long as it holds its experiment's lock."""

    home: Path
    experiment: Experiment
    observer: "Observer"
    held: contextlib.ExitStack

    def see_through(
        self, should_stop: Callable[[], bool] = lambda: False, on_progress: Callable[[float], None] = lambda _: None
    ) -> None:
        observation, number = self.observer.observation, self.experiment.id
        with self.held, Store(self.home) as store:
            (entry,) = store.imports.of(number, OBSERVATION)

            def is_over() -> bool:
                return should_stop() or bool(store.experiments.find(number).cancel_requested)

            for share in self._read(is_over):
                on_progress(share)
                store.experiments.set_phase(
                    number, f"observing, {duration((1 - share) * observation['asked_s'])} left", share
                )
                if len(observation["stretches"]) >= len(entry.document["stretches"]) + STRETCHES_BETWEEN_SAVES:
                    with self.observer.surviving():
                        self.observer.read_settings_and_statements()
                    store.imports.revise(entry.id, dict(observation))
                    (entry,) = store.imports.of(number, OBSERVATION)
            with self.observer.surviving():
                self.observer.read_settings_and_statements()
                self.observer.read_sizes()
            with store.transaction():
                store.imports.revise(entry.id, dict(observation))
                store.experiments.set_state(number, "done")

    def _read(self, is_over: Callable[[], bool]) -> Iterator[float]:
        """Looks each second, and yields the share of the time that has passed."""
        asked_s, began = self.observer.observation["asked_s"], time.monotonic()
        stretch_s = max(1, min(USUAL_STRETCH_S, asked_s // USUAL_STRETCHES), asked_s // MOST_STRETCHES)
        counted, is_last = 0.0, False
        while not is_last:
            due = min(asked_s, int(time.monotonic() - began) + 1)
            while not (is_stopped := is_over()) and (left := began + due - time.monotonic()) > 0:
                time.sleep(min(left, POLL_S))
            is_last = is_stopped or due == asked_s
            with self.observer.surviving():
                self.observer.look()
                if is_last or due >= counted + stretch_s:
                    self.observer.count()
                    counted = due
            yield due / asked_s


def begin(store: Store, request: Request) -> Watch:
    """Nothing is stored unless the server can be observed."""
    from pgdyno.observing.connection import Connection, Lost  # psycopg is slow to import.
    from pgdyno.observing.observer import Observer

    store.require_room()
    with contextlib.ExitStack() as held:
        connection = held.enter_context(contextlib.closing(Connection(request.dsn)))
        try:
            observer = Observer(connection, request.period, request.hardware())
        except Lost as error:
            raise PgdynoError(f"cannot observe the server: {error}") from None
        name = request.name or f"observed-{connection.address.rpartition('/')[2]}"[:100]
        with store.transaction():
            experiment = store.experiments.add(
                {"uid": uuid.uuid4().hex[:16], "name": name, "goal": Goal().as_spec()}, "running"
            )
            store.imports.add(experiment.id, OBSERVATION, experiment.uid, dict(observer.observation))
            held.enter_context(workers.being_the_worker(store.folder(experiment.id)))
        return Watch(store.home, experiment, observer, held.pop_all())


def observation_of(store: Store, experiment: Experiment) -> Observation | None:
    for entry in [] if experiment.inventory else store.imports.of(experiment.id, OBSERVATION):
        if entry.document["format"] > OBSERVATION_FORMAT:
            raise BadInput(f"a newer pgdyno made the observation {experiment.name}")
        found = cast(Observation, entry.document)
        # An earlier release kept the numbers in statements.
        for each in found["statements"]:
            each["text"] = sql.without_values(each["text"], string="'?'", parameter=None)
        return found
    return None
