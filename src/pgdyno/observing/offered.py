"""Observations that a request starts. They run in the dashboard's process, and only on addresses that were offered."""

import contextlib
import re
import threading
from collections.abc import Sequence

from pgdyno.errors import BadInput
from pgdyno.execution.allowlist import HOW_TO_OFFER
from pgdyno.execution.launching import Busy
from pgdyno.model.records import Experiment
from pgdyno.observing import observations
from pgdyno.store.store import Store

MOST_AT_ONCE = 20
IS_A_SERVER = re.compile(r"postgres(ql)?://|(host|hostaddr|port|dbname|user|service)=")
_places = threading.Semaphore(MOST_AT_ONCE)


def addresses(offered: Sequence[str]) -> dict[str, str]:
    """By a label that has no password."""
    from psycopg import Error
    from psycopg.conninfo import conninfo_to_dict

    found = {}
    for word in filter(IS_A_SERVER.match, offered):
        with contextlib.suppress(Error):
            parts = conninfo_to_dict(word)
            found[
                " ".join(
                    f"{key}={parts[key]}"
                    for key in ("service", "host", "hostaddr", "port", "dbname", "user")
                    if key in parts
                )
            ] = word
    return found


def start(store: Store, request: observations.Request, offered: Sequence[str]) -> Experiment:
    """The request has an offered address, or its label."""
    known = addresses(offered)
    if not (dsn := request.dsn if request.dsn in known.values() else known.get(request.dsn)):
        raise BadInput(f"dsn: that address is not offered to requests. {HOW_TO_OFFER}")
    with contextlib.ExitStack() as unless_started:
        if not _places.acquire(blocking=False):
            raise Busy(f"{MOST_AT_ONCE} observations are under way already")
        unless_started.callback(_places.release)
        watch = observations.begin(store, request.model_copy(update={"dsn": dsn}))
        watch.held.enter_context(unless_started.pop_all())
    threading.Thread(target=watch.see_through, daemon=True).start()
    return watch.experiment
