"""Keeps imported runs placed by their labels, which can be corrected at any time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TypeVar

from pgdyno.errors import BadInput, likely, unknown
from pgdyno.importing import trial_specs
from pgdyno.importing.options import checked_label
from pgdyno.importing.trial_specs import RunDocument, differing, parts_of, with_confs
from pgdyno.model.conditions import conditions_of
from pgdyno.model.factors import given_in, name_of, section_of
from pgdyno.model.plans import ImportedSpec
from pgdyno.model.records import Experiment, Named
from pgdyno.settings.catalogue import KNOWN_NAMES
from pgdyno.store.imports import CONF, RUN, SERVER_LOG
from pgdyno.store.store import Store

MOST_LOOKED_BACK = 5
T = TypeVar("T")
TOO_FAR_APART_FOR_REPEATS = 1.5


def place_runs(store: Store, experiment: Experiment) -> list[str]:
    """Returns signs that labels are missing."""
    if not (entries := store.imports.of(experiment.id, RUN)):
        return []
    documents = with_confs(entries, store.imports.of(experiment.id, CONF))
    specs = trial_specs.specs_for(documents)
    for entry, spec in zip(entries, specs, strict=True):
        assert entry.trial_id
        store.imports.place(entry.trial_id, spec)
    return list(signs_of_missing_labels(specs, documents))


def _meant_by(key: str) -> str | None:
    """Of a key that looks like a mistyped setting."""
    is_unknown = section_of(key) == "settings" and name_of(key) not in KNOWN_NAMES and "." not in name_of(key)
    return f"settings.{name}" if is_unknown and (name := likely(name_of(key), KNOWN_NAMES)) else None


def doubtful_keys(labels: Mapping[str, object]) -> Iterator[str]:
    for key in labels:
        if meant := _meant_by(key):
            yield f"label {key}: PostgreSQL has no such setting. If you meant {meant}, import again with that"


def relabelled(stored: Mapping[str, T], given: Mapping[str, T], replace: bool) -> dict[str, T]:
    """A mistyped key gives way to the right one."""
    return {**{key: value for key, value in stored.items() if not replace and _meant_by(key) not in given}, **given}


def takes_imports(store: Store, experiment: Experiment) -> bool:
    """Only one that was made from other tools' files does."""
    return bool(store.imports.of(experiment.id, RUN, CONF, SERVER_LOG))


def keys_of(store: Store, experiment: Experiment) -> list[str]:
    entries = store.imports.of(experiment.id, RUN, SERVER_LOG)
    return list({key: None for entry in entries for key in entry.document["labels"]})


def relabel(store: Store, experiment: Experiment, key: str, new: str | None) -> list[str]:
    """Gives a label another key, or without one removes it. Returns the keys that there are then."""
    with store.transaction():
        if (key := key.strip().lower()) not in (keys := keys_of(store, experiment)):
            raise BadInput(unknown("label", key[:100], keys) if keys else f"experiment {experiment.id} has no label")
        for entry in store.imports.of(experiment.id, RUN, SERVER_LOG):
            labels = dict(entry.document["labels"])
            if (value := labels.pop(key, None)) is None:
                continue
            if new and labels.setdefault(checked_label(new, str(value))[0], value) != value:
                raise BadInput(f"label {new}: a run has that too, with another value; remove one of the two")
            store.imports.revise(entry.id, entry.document | {"labels": labels})
        place_runs(store, experiment)
    return keys_of(store, experiment)


def comparable_with(store: Store, experiment: Experiment) -> list[Named]:
    """The imports just before it that have the same workload, oldest first."""
    own = conditions_of(store.trials.of(experiment.id))[:1]
    return [
        Named(id=number, name=store.experiments.find(number).name)
        for number in store.imports.newest_with(RUN, MOST_LOOKED_BACK + 1)[::-1]
        if number != experiment.id
        and sum(store.trials.counts(number).values()) <= 1000
        and any(one.is_like(other) for one in own for other in conditions_of(store.trials.of(number)))
    ]


def signs_of_missing_labels(specs: list[ImportedSpec], documents: list[RunDocument]) -> Iterator[str]:
    repeats, choices_by_condition = defaultdict(list), defaultdict(set)
    for spec, document in zip(specs, documents, strict=True):
        choices, condition = parts_of(spec)
        choices_by_condition[condition, spec["host_kind"]].add(choices)
        if document["repeat"] is None and document["offered_load"] and not document["aborted"]:
            repeats[spec["combination"], spec["host"]].append(document["offered_load"])
    spread = max((max(rates) / min(rates) for rates in repeats.values()), default=1)
    if spread > TOO_FAR_APART_FOR_REPEATS:
        yield f"runs taken for repeats differ up to {spread:.1f} times; if their hosts or settings differed, label them"
    if len({document["conf"] is None for document in documents}) > 1:
        yield "some runs have a configuration and some have none, so only their labels tell them apart"
    if len(set().union(*choices_by_condition.values())) > 1 and max(map(len, choices_by_condition.values())) == 1:
        given = [{**given_in(spec["factors"]), "host_kind": spec["host_kind"]} for spec in specs]
        keys = ", ".join(differing(given)) or "their disks"
        yield (
            f"no two configurations can be compared, since they differ in {keys}; "
            "if that does not matter, give all the same label for it"
        )
