"""Fair turns on the hosts. Between two repeats, they go to whichever experiment has had least of their time."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypedDict

from pgdyno.execution import background
from pgdyno.model.records import Named
from pgdyno.store.bookings import Booking
from pgdyno.store.store import Store

PROVISIONING, MEASURING = "provisioning", "measuring"
LOOKING_S = 0.5


def live(store: Store) -> list[Booking]:
    """In the order in which they get their hosts."""
    found = [each for each in store.bookings.all() if background.is_alive(store.folder(each.experiment_id))]
    return sorted(found, key=lambda each: each.rank)


class Place:
    """One experiment's place in the queue for some hosts. A newcomer starts level with whoever has had least."""

    def __init__(self, store: Store, experiment_id: int, hosts: Iterable[str], activity: str) -> None:
        self._store, self._own = store, Booking(experiment_id, tuple(hosts), activity, 0, 0, 0, False)
        self._own = replace(self._own, served_s=min((each.served_s for each in self._rivals()), default=0))

    def _rivals(self) -> list[Booking]:
        own = self._own
        return [
            each
            for each in live(self._store)
            if each.experiment_id != own.experiment_id and {*each.hosts} & {*own.hosts}
        ]

    def ask(self, expected_s: float = 0) -> None:
        """Gives the hosts up if it has them, and joins the queue."""
        self._count()
        self._own = replace(self._own, expected_s=expected_s, since=time.time())
        self._store.bookings.put(self._own)

    def wait(self, expected_s: float, should_stop: Callable[[], bool]) -> bool:
        """Says whether it got them."""
        self.ask(expected_s)
        store, number, told = self._store, self._own.experiment_id, None
        while not should_stop():
            with store.transaction():
                if not (ahead := [each for each in self._rivals() if each.rank < self._own.rank]):
                    self._own = replace(self._own, is_held=True, since=time.time())
                    store.bookings.put(self._own)
                    break
            if told != ahead[0].experiment_id and not store.trials.running(number):
                store.experiments.set_phase(number, f"waiting for experiment {(told := ahead[0].experiment_id)}")
            time.sleep(LOOKING_S)
        if told:
            store.experiments.set_phase(number, None)
        return self._own.is_held

    @property
    def is_held(self) -> bool:
        return self._own.is_held

    def leave(self) -> None:
        self._count()
        self._store.bookings.remove(self._own)

    def _count(self) -> None:
        if (own := self._own).is_held:
            self._own = replace(own, served_s=own.served_s + time.time() - own.since, is_held=False)


class Entry(Named):
    """`starts` is when it got the host or should next get it, in seconds since the epoch."""

    owner: str | None
    activity: str
    starts: float


class HostQueue(TypedDict):
    host: str
    running: Entry | None
    waiting: list[Entry]


class Queue(TypedDict):
    hosts: list[HostQueue]


def queue_of(store: Store, hosts: Iterable[str], only_these: bool) -> Queue:
    """The times are estimates, which leave out building and loading."""
    queues = {host: HostQueue(host=host, running=None, waiting=[]) for host in hosts}
    free: dict[str, float] = {}
    for each in live(store):
        experiment = store.experiments.find(each.experiment_id)
        starts = each.since if each.is_held else max(time.time(), *(free.get(host, 0) for host in each.hosts))
        activity = experiment.phase if each.is_held and experiment.phase else each.activity
        entry = Entry(id=experiment.id, name=experiment.name, owner=experiment.owner, activity=activity, starts=starts)
        for host in each.hosts:
            free[host] = starts + each.expected_s
            if host in queues or not only_these:
                own = queues.setdefault(host, HostQueue(host=host, running=None, waiting=[]))
                if each.is_held:
                    own["running"] = entry
                else:
                    own["waiting"].append(entry)
    return {"hosts": list(queues.values())}
