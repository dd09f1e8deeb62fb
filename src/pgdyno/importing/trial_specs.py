"""Gives imported runs the factors, combinations and repeats that a matrix would have given them."""

import contextlib
from collections import Counter
from collections.abc import Iterator

from pgdyno.errors import BadInput
from pgdyno.importing.readers.runs import UNKNOWN_RATE
from pgdyno.inputs.validation import SECONDS, in_units
from pgdyno.matrix import storage
from pgdyno.matrix.matrix import MAX_TRIALS
from pgdyno.model.factors import Factors, Value
from pgdyno.model.records import Json

UNKNOWN = "unknown"
# A run that does not state one of these is not compared with one that does. Old versions print few of the others.
ESSENTIAL = ("tool", "script", "scale", "clients", "rate")
SAME_RATE = 0.1


def specs_for(documents: list[Json]) -> list[Json]:
    """A trial's spec for each run's document. The first run's choices are the baseline."""
    confs = [each["conf"] for each in documents]
    workloads = _workloads(documents)
    given = [each["factors"] | each["labels"] for each in documents]
    varied = dict.fromkeys(key for factors in given for key in factors if not key.startswith("host"))
    varied |= dict.fromkeys(f"settings.{name}" for name in differing([conf for conf in confs if conf is not None]))
    varied |= dict.fromkeys(f"workload.{name}" for name in differing(workloads, ESSENTIAL))
    spellings: dict[tuple[str, object], Value] = {}
    specs = []
    for document, conf, workload, own in zip(documents, confs, workloads, given, strict=True):
        stated = {f"settings.{name}": value for name, value in (conf or {}).items()}
        stated |= {f"workload.{name}": value for name, value in workload.items()}
        stated |= {key: UNKNOWN for key in varied if key.startswith("workload.") and key not in stated} | own
        factors = {key: stated[key] for key in varied if key in stated}
        for key in factors.keys() - document["factors"].keys():
            factors[key] = spellings.setdefault((key, str(factors[key]).lower()), factors[key])
        specs.append(_spec(document, factors, workload, conf or {}))
    _number(specs, documents)
    return specs


def differing(mappings: list[Json], essential: tuple[str, ...] | None = None) -> Iterator[str]:
    """A key that some lack differs if it is `essential`, as all are by default."""
    for key in dict.fromkeys(key for mapping in mappings for key in mapping):
        values = {str(mapping[key]) if key in mapping else None for mapping in mappings}
        if len(values if essential is None or key in essential else values - {None}) > 1:
            yield key


def _workloads(documents: list[Json]) -> list[Factors]:
    """pgbench does not print its rate. Runs that offered about the same load are taken to have had the same one."""
    workloads = [
        each["workload"]
        | {k.removeprefix("workload."): v for k, v in each["labels"].items() if k.startswith("workload.")}
        for each in documents
    ]
    rates = {rate: rate for each in workloads if isinstance(rate := each.get("rate"), int | float)}
    named: dict[float, Value] = dict(rates)
    for workload, document in zip(workloads, documents, strict=True):
        if workload.get("rate") == UNKNOWN_RATE and (offered := document["offered_load"]):
            nearest = min(named, key=lambda rate: abs(rate - offered), default=0)
            is_near = abs(nearest - offered) <= SAME_RATE * nearest
            workload["rate"] = (
                named[nearest] if is_near else named.setdefault(offered, f"about {float(f'{offered:.2g}'):g}")
            )
    return workloads


def _spec(document: Json, factors: Factors, workload: Factors, conf: dict[str, str]) -> Json:
    labels, setup = document["labels"], dict(document["setup"])
    settings = {name: {"asked": value} for name, value in conf.items() if f"settings.{name}" not in factors}
    setup |= {"settings": settings | setup.get("settings", {})} if settings else {}
    if document["workload"]:
        setup["workload"] = _as_the_lab_has_it(workload)
    return {
        "factors": factors,
        "workload": workload,
        "storage": {"stand_in": document["stand_in"] or _stand_in(factors)},
        "setup": setup,
        "host": labels.get("host", document["host"]),
        # Nothing shows that two labelled hosts are alike. A table's hosts are, unless it says otherwise.
        "host_kind": labels.get("host_kind", document["host_kind"] or labels.get("host")),
        "stage": document["stage"],
        "expected_s": 0,
        "source": document["source"],
    }


def _as_the_lab_has_it(workload: Factors) -> Json:
    """So that other experiments can be held against it. What only newer versions print is left out if it is unused."""
    unused = {"max_tries": 1, "partitions": 0, "connect": "off", "latency_limit": "none"}
    brief: Json = {key: value for key, value in workload.items() if value != unused.get(key)}
    if isinstance(brief.get("rate"), int):
        brief["rate"] = float(brief["rate"])
    with contextlib.suppress(KeyError, ValueError, OverflowError):
        brief["duration_s"] = round(in_units(brief["duration"], SECONDS, "s", "s"))
        del brief["duration"]
    return {"latency_limit_ms" if key == "latency_limit" else key: value for key, value in brief.items()}


def _stand_in(factors: Factors) -> str | None:
    keys = ("device", "wal_device", *storage.EMULATION_KEYS)
    fields = {key: factors[f"storage.{key}"] for key in keys if f"storage.{key}" in factors}
    with contextlib.suppress(BadInput):
        return storage.resolve(fields)["stand_in"] if fields else None
    return None


def parts_of(spec: Json) -> tuple[tuple[object, ...], tuple[object, ...]]:
    """The choices, and the condition."""
    given = tuple(item for item in spec["factors"].items() if item[0].startswith("workload."))
    return tuple(item for item in spec["factors"].items() if item not in given), (given, spec["storage"]["stand_in"])


def _number(specs: list[Json], documents: list[Json]) -> None:
    """Combinations go by their choices first, so that every condition has the same baseline."""
    parts = [parts_of(spec) for spec in specs]
    choices, conditions = ({p: n for n, p in enumerate(dict.fromkeys(side))} for side in zip(*parts, strict=True))
    ordered = sorted(set(parts), key=lambda part: (choices[part[0]], conditions[part[1]]))
    if len(ordered) > MAX_TRIALS:
        raise BadInput(f"the runs have {len(ordered):,} combinations, and the limit is {MAX_TRIALS:,}")
    combinations = {part: number for number, part in enumerate(ordered)}
    counts: Counter[object] = Counter()
    blocks: dict[object, int] = {}
    # An aborted run takes a late repeat, so that it leaves no sound run without a partner.
    for spec, part, document in sorted(zip(specs, parts, documents, strict=True), key=lambda each: each[2]["aborted"]):
        counts[part, spec["host"]] += 1
        spec["repeat"] = counts[part, spec["host"]] if document["repeat"] is None else document["repeat"]
        spec["combination"] = combinations[part]
        spec["block"] = blocks.setdefault((part[1], spec["host"], spec["repeat"]), len(blocks))
