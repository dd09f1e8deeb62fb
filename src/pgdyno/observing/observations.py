"""Starts an observation, sees it through, and finds it again. It is stored as an experiment without trials."""

import contextlib
import functools
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from pydantic import AfterValidator, Field

from pgdyno.errors import BadInput, PgdynoError
from pgdyno.execution import background
from pgdyno.inputs.hardware import DescribedHardware
from pgdyno.inputs.validation import SECONDS, quantity
from pgdyno.matrix.matrix import check_name
from pgdyno.model.records import OBSERVATION, Experiment, Goal
from pgdyno.model.words import duration
from pgdyno.observing.records import OBSERVATION_FORMAT, Observation
from pgdyno.store.store import Store
from pgdyno_agent.formats import sql
from pgdyno_agent.formats.spec import ExperimentSpec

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


def start(store: Store, request: Request) -> Experiment:
    """Nothing is stored unless the server can be observed. The worker connects anew."""
    store.require_room()
    with _observing(request) as observer:
        first = observer.observation
    name = request.name or f"observed-{first['server']['address'].rpartition('/')[2]}"[:100]
    with store.transaction():
        header = ExperimentSpec(uid=uuid.uuid4().hex[:16], name=name, goal=Goal().as_spec())
        experiment = store.experiments.add(header, "running", OBSERVATION)
        store.imports.add(experiment.id, OBSERVATION, experiment.uid, dict(first))
        background.start(store.folder(experiment.id), functools.partial(_work, store.home, experiment.id, request))
    return experiment


@contextlib.contextmanager
def _observing(request: Request) -> Iterator["Observer"]:
    from pgdyno.observing.connection import Connection, Lost  # psycopg is slow to import.
    from pgdyno.observing.observer import Observer

    with contextlib.closing(Connection(request.dsn)) as connection:
        try:
            yield Observer(connection, request.period, request.hardware())
        except Lost as error:
            raise PgdynoError(f"cannot observe the server: {error}") from None


def _work(home: Path, number: int, request: Request) -> None:
    with Store(home) as store:
        with store.transaction():  # It waits for the one that started it.
            (entry,) = store.imports.of(number, OBSERVATION)
        try:
            with _observing(request) as observer:
                _see_through(store, number, entry.id, observer)
        except PgdynoError as error:
            store.experiments.set_state(number, "failed", str(error))


def _see_through(store: Store, number: int, entry_id: int, observer: "Observer") -> None:
    observation, saved = observer.observation, 0
    for share in _read(observer, lambda: bool(store.experiments.find(number).cancel_requested)):
        store.experiments.set_phase(number, f"observing, {duration((1 - share) * observation['asked_s'])} left", share)
        if len(observation["stretches"]) >= saved + STRETCHES_BETWEEN_SAVES:
            with observer.surviving():
                observer.read_settings_and_statements()
            store.imports.revise(entry_id, dict(observation))
            saved = len(observation["stretches"])
    with observer.surviving():
        observer.read_settings_and_statements()
        observer.read_sizes()
    with store.transaction():
        store.imports.revise(entry_id, dict(observation))
        store.experiments.set_state(number, "done")


def _read(observer: "Observer", is_over: Callable[[], bool]) -> Iterator[float]:
    """Looks each second, and yields the share of the time that has passed."""
    asked_s, began = observer.observation["asked_s"], time.monotonic()
    stretch_s = max(1, min(USUAL_STRETCH_S, asked_s // USUAL_STRETCHES), asked_s // MOST_STRETCHES)
    counted, is_last = 0.0, False
    while not is_last:
        due = min(asked_s, int(time.monotonic() - began) + 1)
        while not (is_stopped := is_over()) and (left := began + due - time.monotonic()) > 0:
            time.sleep(min(left, POLL_S))
        is_last = is_stopped or due == asked_s
        with observer.surviving():
            observer.look()
            if is_last or due >= counted + stretch_s:
                observer.count()
                counted = due
        yield due / asked_s


def observation_of(store: Store, experiment: Experiment) -> Observation | None:
    for entry in store.imports.of(experiment.id, OBSERVATION) if experiment.kind == OBSERVATION else []:
        if entry.document["format"] > OBSERVATION_FORMAT:
            raise BadInput(f"a newer pgdyno made the observation {experiment.name}")
        found = cast(Observation, entry.document)
        # An earlier release kept the numbers in statements.
        for each in found["statements"]:
            each["text"] = sql.without_values(each["text"], string="'?'", parameter=None)
        return found
    return None
