"""Configurations for an inventory's hosts, each by what is found on it."""

from pathlib import Path
from typing import NotRequired, cast

from pgdyno.configuring.configuration import Configured, configure
from pgdyno.configuring.machine import Description
from pgdyno.errors import BadInput
from pgdyno.execution.playbook import check_inventory, run_playbook
from pgdyno.inputs.validation import given
from pgdyno.store.store import Store


class ConfiguredHosts(Configured):
    """It is for the first host and those like it. `others` has one for each further kind of host."""

    others: NotRequired[list[Configured]]


def configure_any(
    store: Store, stated: Description, inventory: Path | None = None, limit: str | None = None
) -> ConfiguredHosts:
    """On an inventory's hosts, what is stated overrides what is found."""
    if not inventory:
        return cast(ConfiguredHosts, configure(store, stated))
    hosts, log = check_inventory(inventory, limit), store.home / "configure.log"
    outcome = run_playbook("describe", inventory, {}, log, limit)
    outcome.raise_for_failures(log)
    alike: dict[Description, list[str]] = {}
    for host in hosts:
        try:
            found = given(Description, outcome.reported(host, "machine")[0] | stated.model_dump(exclude_none=True))
        except BadInput as error:
            raise BadInput(f"{host}: {error}") from None
        alike.setdefault(found, []).append(host)
    first, *others = (configure(store, found) | {"hosts": names} for found, names in alike.items())
    return {**first, "others": others}
