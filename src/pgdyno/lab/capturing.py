"""Taking a live server's traffic and data into the lab."""

from pgdyno.capturing import detached
from pgdyno.capturing.request import Captured, CapturePlan, Capturing, Request
from pgdyno.inputs.validation import given
from pgdyno.lab.base import Base, File


class Captures(Base):
    """`options` are `period`, `sample` and `max_size`, and the server's `cpus` and `memory`."""

    def _request(self, dsn: str, options: dict[str, object]) -> Request:
        self._caller.require("operator")
        return given(Request, {"dsn": self._caller.connection_string(dsn), **options})

    def plan_capture(self, dsn: str, **options: object) -> CapturePlan:
        """Says what a capture would change and cost. It changes nothing, but to put back what a killed one left."""
        from pgdyno.capturing import capture  # psycopg is slow to import.

        if capture.put_back_leftovers(request := self._request(dsn, options)):
            self._caller.tell("An earlier capture was killed. The settings that it left are put back.")
        return capture.plan(request)

    def capture(self, dsn: str, output: File, **options: object) -> Captured:
        """Logs a server's traffic, dumps the data that goes with it, and writes a matrix that runs as it is."""
        from pgdyno.capturing import capture

        self.plan_capture(dsn, **options)
        place = self._caller.path(str(output), "output")
        return capture.Capture(self._request(dsn, options), place, self._caller.tell, self._caller.should_stop).run()

    def start_capture(self, dsn: str, output: str, **options: object) -> Capturing:
        """Does that in the background, and returns at once."""
        from pgdyno.capturing import capture

        self.plan_capture(dsn, **options)
        capture.require_empty(place := self._caller.path(output, "output"))
        return detached.start(self.home, self._request(dsn, options), place)

    def capturing(self) -> Capturing:
        """Says how the last capture in the background is going, or how it ended."""
        return detached.status(self.home)

    def stop_capture(self) -> Capturing:
        """Stops it, and returns when the server's settings are put back."""
        self._caller.require("operator")
        return detached.stop(self.home)
