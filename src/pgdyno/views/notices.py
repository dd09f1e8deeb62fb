"""Tells people that an experiment has ended or that a trend has regressed, if the home says where."""

import contextlib
import logging
import os

from pgdyno.advice import advising
from pgdyno.errors import BadInput, PgdynoError
from pgdyno.model.records import Experiment
from pgdyno.store.home import NOTIFY
from pgdyno.store.store import Store
from pgdyno.views import bisections, trends

MOST_ANSWERS = 5


def _addresses(store: Store) -> list[str]:
    file = store.home / NOTIFY
    lines = [
        os.environ.get("PGDYNO_NOTIFY", ""),
        *(file.read_text("utf-8-sig", "replace").splitlines() if file.exists() else []),
    ]
    return [word for line in lines if not line.lstrip().startswith("#") for word in line.split()]


def send(store: Store, title: str, body: str) -> None:
    """An address holds its secret, so no message shows one."""
    import apprise  # Slow to import.

    logging.getLogger("apprise").disabled = True
    if not (addresses := _addresses(store)):
        raise BadInput(f"nothing says where to send it. Put Apprise URLs in {store.home / NOTIFY}, or in PGDYNO_NOTIFY")
    failed = [
        str(number)
        for number, address in enumerate(addresses, 1)
        if not (
            (sender := apprise.Apprise()).add(address)
            and sender.notify(body, title, body_format=apprise.NotifyFormat.TEXT)
        )
    ]
    if failed:
        raise PgdynoError(f"the notification did not reach URL {', '.join(failed)} of {len(addresses)}")


def _tell(store: Store, experiment: Experiment, title: str, body: str) -> None:
    try:
        send(store, f"pgdyno: {title}", body)
    except PgdynoError as error:
        store.experiments.add_note(experiment.id, f"{str(error).capitalize()}; `pgdyno notify` tries the URLs.")


def of_the_end(store: Store, experiment: Experiment) -> None:
    if not _addresses(store) or experiment.state == "cancelled":
        return
    if experiment.kind == "bisect":
        answers = [bisections.bisection_of(store, experiment)["summary"]]
    else:
        answers = [each.summary for each in advising.advice_for(store, experiment)[:MOST_ANSWERS]]
    whose = f", of {experiment.owner}," if experiment.owner else ""
    title = f"{experiment.name} (#{experiment.id}){whose} {'failed' if experiment.error else 'is done'}"
    _tell(store, experiment, title, experiment.error or "\n".join(answers) or "It has no answer.")
    of_a_regression(store, experiment)


def of_a_regression(store: Store, experiment: Experiment) -> None:
    """Once for each step, by the experiment with which it first shows."""
    with contextlib.suppress(BadInput):
        now = _regressions(store, experiment, experiment.id) if _addresses(store) else []
        if len(now) > len(_regressions(store, experiment, experiment.id - 1) if now else []):
            _tell(store, experiment, f"{experiment.name} has regressed", now[-1]["summary"])


def _regressions(store: Store, experiment: Experiment, until: int) -> list[trends.Change]:
    return [each for each in trends.trend(store, experiment.name, until=until)["changes"] if each["is_regression"]]
