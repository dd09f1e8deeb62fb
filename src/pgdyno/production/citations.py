"""Notes which experiments the servers' changes name as evidence, so that deleting one can say so."""

import re
from collections.abc import Mapping
from pathlib import Path

from pgdyno.store.home import DATABASE
from pgdyno.store.store import Store
from pgdyno_agent.formats.applied import Change


def note_citations(home: Path, inventory: Path, changes: Mapping[str, list[Change]]) -> None:
    """`changes` are by host. An id counts only with its name, since another lab has the same ids."""
    if not any(changes.values()) or not (home / DATABASE).exists():
        return
    with Store(home) as store, store.transaction():
        names = dict(store.catalogue.newest(-1))
        for host, change in ((host, change) for host, own in changes.items() for change in own):
            source = " ".join(" ".join(change["evidence"][:1]).split())
            if change["undone"]:
                store.citations.remove(host, change["id"])
                continue
            for number in map(int, re.findall(r"\(id (\d{1,18})\)", source)):
                if number in names and f"{' '.join(names[number].split())} (id {number})" in source:
                    place = str(inventory.absolute())
                    store.citations.add(
                        number, {"inventory": place, "host": host, "change": change["id"], "applied": change["at"]}
                    )
