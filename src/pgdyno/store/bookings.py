"""Which experiment has which hosts, and which wait for them."""

import json
import sqlite3
from dataclasses import astuple, dataclass, replace


@dataclass(frozen=True)
class Booking:
    """`served_s` is how much of the hosts' time it has had, and `expected_s` how long it means to keep them."""

    experiment_id: int
    hosts: tuple[str, ...]
    activity: str
    served_s: float
    expected_s: float
    since: float
    is_held: bool

    @property
    def rank(self) -> tuple[object, ...]:
        """The holder first, and then whoever has had least."""
        return not self.is_held, self.served_s, self.experiment_id, self.hosts, self.activity


class Bookings:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection.execute

    def all(self) -> list[Booking]:
        stored = (Booking(**row) for row in self._sql("SELECT * FROM bookings"))
        return [replace(each, hosts=tuple(json.loads(str(each.hosts)))) for each in stored]

    def put(self, booking: Booking) -> None:
        number, hosts, *rest = astuple(booking)
        self._sql("INSERT OR REPLACE INTO bookings VALUES (?, ?, ?, ?, ?, ?, ?)", (number, json.dumps(hosts), *rest))

    def remove(self, booking: Booking) -> None:
        query = "DELETE FROM bookings WHERE (experiment_id, hosts, activity) = (?, ?, ?)"
        self._sql(query, (booking.experiment_id, json.dumps(booking.hosts), booking.activity))

    def remove_all(self, experiment_id: int) -> None:
        self._sql("DELETE FROM bookings WHERE experiment_id = ?", (experiment_id,))
