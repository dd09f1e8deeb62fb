"""Servers that are not the lab's: observing them, configuring them, changing them and taking that back."""

from pathlib import Path
from typing import cast

from pgdyno.configuring.configuration import ConfiguredHosts, configure_any
from pgdyno.configuring.machine import Description
from pgdyno.errors import BadInput, PgdynoError, option
from pgdyno.execution import background, experiments
from pgdyno.inputs.validation import given
from pgdyno.lab.advising import Where
from pgdyno.lab.base import Base, File, Name
from pgdyno.model.records import OBSERVATION
from pgdyno.observing import observations
from pgdyno.production import applying
from pgdyno.production.rollout import Rollout, Servers
from pgdyno.views import summaries
from pgdyno.views.history import HistoryDocument, history_of
from pgdyno.views.summaries import Summary


class Production(Base):
    def start_observing(
        self, dsn: str, period: str | float = "10m", name: str | None = None, **hardware: object
    ) -> Summary:
        """Starts to read a live server, and returns after the first reading. `cancel` ends it early."""
        fields = {"dsn": self._caller.connection_string(dsn), "period": period, "name": name, **hardware}
        request = given(observations.Request, fields)
        with self._open() as store:
            self._caller.admit(lambda: experiments.active(store), OBSERVATION)
            return summaries.summary(store, observations.start(store, request))

    def observe(
        self, dsn: str, period: str | float = "10m", name: str | None = None, **hardware: object
    ) -> HistoryDocument:
        """Reads a live server for a while, and says what stands out. Nothing on it is changed."""
        number = self.start_observing(dsn, period, name, **hardware)["id"]
        with self._open() as store:
            background.wait(store.folder(number))
            if (ended := experiments.current(store, store.experiments.find(number))).state != "done":
                raise PgdynoError(ended.error or f"the observation was {ended.state}")
            return cast(HistoryDocument, history_of(store, ended))

    def configure(self, inventory: File | None = None, limit: str | None = None, **machine: object) -> ConfiguredHosts:
        """Gives settings for a described machine, for one `like` an observation, or for an inventory's hosts."""
        if limit and not inventory:
            raise BadInput(f"that picks among the hosts of {option('inventory')}", "limit")
        place = self._caller.machines(inventory, limit) if inventory else None
        return self._in_store(configure_any, given(Description, machine), place, limit)

    def _servers(
        self, inventory: File, limit: str | None, check: bool = False, restart: bool = False, plan: str | None = None
    ) -> Servers:
        caller = self._caller
        return Servers(
            self.home,
            caller.servers(inventory, limit),
            limit,
            caller.tell,
            caller.should_stop,
            check,
            restart,
            plan,
            caller.name,
        )

    def apply(
        self,
        name: Name,
        inventory: File,
        check: bool = False,
        restart: bool = False,
        limit: str | None = None,
        where: Where = None,
        plan: str | None = None,
        **goal: object,
    ) -> Rollout:
        """Installs the advised changes on running servers. `plan` holds it to what a check returned.

        If a server fails, it is rolled back, and the answer has an `error` beside each server's state.
        """
        servers = self._servers(inventory, limit, check, restart, plan)
        return self._about(name, applying.apply_advice, servers, goal | {"where": where})

    def apply_file(
        self,
        file: File,
        inventory: File,
        check: bool = False,
        restart: bool = False,
        limit: str | None = None,
        plan: str | None = None,
    ) -> Rollout:
        """Does the same with an export in the format `ansible`."""
        self._caller.require_own_user("apply a file")
        return applying.apply_file(Path(file), self._servers(inventory, limit, check, restart, plan))

    def undo(
        self,
        inventory: File,
        check: bool = False,
        restart: bool = False,
        limit: str | None = None,
        plan: str | None = None,
    ) -> Rollout:
        """Takes the last change back."""
        return applying.undo(self._servers(inventory, limit, check, restart, plan))

    def applied(self, inventory: File, limit: str | None = None) -> Rollout:
        """Lists what pgdyno has changed on each server."""
        return self._servers(inventory, limit).report()
