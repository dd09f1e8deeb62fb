"""Takes in results from elsewhere."""

import shutil
import sqlite3
from collections.abc import Callable
from pathlib import Path

from pgdyno.errors import BadInput, HomeFull
from pgdyno.importing.bundles import inspect_bundles, store_bundles
from pgdyno.importing.gathered import Outcome
from pgdyno.importing.gathering import gather
from pgdyno.importing.options import Options
from pgdyno.importing.probes import store_probes
from pgdyno.importing.storing import store_results
from pgdyno.model.records import Experiment, Json
from pgdyno.store.home import is_full
from pgdyno.store.store import Store


def inspect(sources: list[Path], options: Options | None = None, root: Path | None = None) -> Json:
    """What an import would take in. With `root`, no file outside that directory is opened."""
    gathered = gather(sources, options or Options(), root)
    if gathered.bundles:
        gathered.add(inspect_bundles(gathered.bundles))
    return {**gathered.facts, **gathered.heading()}


def import_paths(
    store: Store,
    sources: list[Path],
    options: Options | None = None,
    root: Path | None = None,
    vet: Callable[[Experiment], None] = lambda _: None,
) -> Json:
    """All or nothing. What is stored already is passed over. `vet` raises for an experiment that may not be changed."""
    options = options or Options()
    if options.into and options.name:
        raise BadInput("that is for finding or making an experiment, and one has been picked already", "name")
    store.require_room()
    gathered = gather(sources, options, root)
    if options.into and gathered.bundles:
        raise BadInput("bundles go to the experiment that they came from", "into")
    outcome = Outcome(gathered.warnings)
    try:
        with store.transaction():
            store_bundles(store, gathered.bundles, options.name, outcome)
            store_results(store, gathered, options, outcome)
            store_probes(store, gathered.probes, options.labels, outcome)
            for number in outcome.experiments:
                vet(store.experiments.find(number))
    except BaseException as error:
        was_full = isinstance(error, OSError | sqlite3.Error) and is_full(store.home)
        for copy in outcome.copies:
            shutil.rmtree(copy, ignore_errors=True)
        if was_full:
            raise HomeFull(store.home) from error
        raise
    return {**gathered.heading(), **outcome.document()}
