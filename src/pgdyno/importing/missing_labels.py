"""Signs that imported runs lack labels."""

from collections import defaultdict
from collections.abc import Iterator

from pgdyno.importing.trial_specs import RunDocument, differing, parts_of
from pgdyno.model.factors import given_in
from pgdyno.model.plans import ImportedSpec

TOO_FAR_APART_FOR_REPEATS = 1.5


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
