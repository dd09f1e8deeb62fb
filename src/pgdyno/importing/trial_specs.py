"""Gives imported runs the factors, combinations and repeats that a matrix would have given them."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TypedDict, cast

from pgdyno.errors import BadInput
from pgdyno.importing.readers.conf import ALTERED, AUTO, SHOWN, WHOLE
from pgdyno.importing.readers.runs import UNKNOWN_RATE
from pgdyno.inputs.validation import SECONDS, in_units
from pgdyno.matrix import storage
from pgdyno.matrix.matrix import MAX_TRIALS
from pgdyno.model.conditions import UNKNOWN, ConditionKey
from pgdyno.model.factors import Factors, Value, choices_in, given_in, keyed, within
from pgdyno.model.plans import ImportedSpec
from pgdyno.model.records import Json
from pgdyno.model.setups import SettingInForce, Setup
from pgdyno.settings.spellings import meaning
from pgdyno.store.imports import Entry

# A run that does not state one of these is not compared with one that does. Old versions print few of the others.
ESSENTIAL = ("tool", "script", "scale", "clients", "rate")
SAME_RATE = 0.1


class RunDocument(TypedDict):
    """What is stored of an imported run, so that each later import can work out its spec again."""

    factors: Factors
    workload: Factors
    setup: Setup
    repeat: int | None
    stage: str
    aborted: bool
    host: str | None
    host_kind: str | None
    stand_in: str | None
    source: str
    labels: Factors
    conf: dict[str, str] | None
    offered_load: float


def specs_for(documents: list[RunDocument]) -> list[ImportedSpec]:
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
        stated = {
            **dict.fromkeys(given_in(varied), UNKNOWN),
            **keyed("settings", conf or {}),
            **keyed("workload", workload),
            **own,
        }
        factors = {key: stated[key] for key in varied if key in stated}
        for key in factors.keys() - document["factors"].keys():
            factors[key] = spellings.setdefault((key, meaning(key, factors[key])), factors[key])
        specs.append(_spec(document, factors, workload, conf or {}))
    _number(specs, documents)
    return specs


def differing(mappings: Sequence[Mapping[str, object]], essential: tuple[str, ...] | None = None) -> Iterator[str]:
    """A key that some lack differs if it is `essential`, as all are by default."""
    for key in dict.fromkeys(key for mapping in mappings for key in mapping):
        values = {str(mapping[key]) if key in mapping else None for mapping in mappings}
        if len(values if essential is None or key in essential else values - {None}) > 1:
            yield key


def _workloads(documents: list[RunDocument]) -> list[Factors]:
    """pgbench does not print its rate. Runs that offered about the same load are taken to have had the same one."""
    workloads = [each["workload"] | within("workload", each["labels"]) for each in documents]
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


def _spec(document: RunDocument, factors: Factors, workload: Factors, conf: dict[str, str]) -> ImportedSpec:
    labels, setup, varied = document["labels"], document["setup"].copy(), within("settings", factors)
    if settings := {name: SettingInForce(asked=value) for name, value in conf.items() if name not in varied}:
        setup["settings"] = settings | setup.get("settings", {})
    if document["workload"]:
        setup["workload"] = _as_the_lab_has_it(workload)
    elif "workload" in setup:
        setup["workload"] = setup["workload"] | _as_the_lab_has_it(workload)
    if document["repeat"] is None:
        setup["timing"] = "apart"
    host, host_kind = (str(labels[key]) if key in labels else None for key in ("host", "host_kind"))
    return {
        "factors": factors,
        "workload": workload,
        "storage": {"stand_in": document["stand_in"] or _stand_in(factors)},
        "setup": setup,
        "host": host or document["host"],
        # Nothing shows that two labelled hosts are alike. A table's hosts are, unless it says otherwise.
        "host_kind": host_kind or document["host_kind"] or host,
        "stage": document["stage"],
        "expected_s": 0,
        "source": document["source"],
    }


def _as_the_lab_has_it(workload: Factors) -> Factors:
    """So that other experiments can be held against it. What only newer versions print is left out if it is unused."""
    unused = {"max_tries": 1, "partitions": 0, "connect": "off", "latency_limit": "none"}
    brief = {key: value for key, value in workload.items() if value != unused.get(key)}
    if isinstance(brief.get("rate"), int):
        brief["rate"] = float(brief["rate"])
    with contextlib.suppress(KeyError, ValueError, OverflowError):
        brief["duration_s"] = round(in_units(brief["duration"], SECONDS, "s", "s"))
        del brief["duration"]
    return {"latency_limit_ms" if key == "latency_limit" else key: value for key, value in brief.items()}


def _stand_in(factors: Factors) -> str | None:
    keys = ("device", "wal_device", *storage.EMULATION_KEYS)
    fields = {key: value for key, value in within("storage", factors).items() if key in keys}
    with contextlib.suppress(BadInput):
        return storage.resolve(fields)["stand_in"] if fields else None
    return None


def parts_of(spec: ImportedSpec) -> tuple[tuple[object, ...], ConditionKey]:
    """The choices, and the condition."""
    return tuple(choices_in(spec["factors"]).items()), ConditionKey.of(spec["factors"], spec["storage"]["stand_in"])


def _number(specs: list[ImportedSpec], documents: list[RunDocument]) -> None:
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


def laid_over(earlier: Json | None, settings: dict[str, str], layer: str, is_alone: bool) -> Json:
    """As on a server, ALTER SYSTEM's settings have the last word, and stay when postgresql.conf is replaced."""
    file: dict[str, str] = (earlier["file"] if "file" in earlier else earlier["settings"]) if earlier else {}
    auto: dict[str, str] = earlier.get("auto", {}) if earlier else {}
    file, auto = {
        WHOLE: (settings, auto if is_alone else {}),
        AUTO: (file, settings),
        ALTERED: (file, auto | settings),
        SHOWN: (file | settings, {name: value for name, value in auto.items() if name not in settings}),
    }[layer]
    return {"settings": file | auto, "alone": is_alone, "file": file, "auto": auto, "corrects": is_alone}


def with_confs(runs: list[Entry], confs: list[Entry]) -> list[RunDocument]:
    """One that came alone after all the runs is a correction, unless the runs differ in theirs."""
    documents = [_with_conf(run, confs) for run in runs]
    if is_a_correction(runs, confs) and len({repr(each["conf"]) for each in documents}) == 1:
        return [each | {"conf": confs[-1].document["settings"]} for each in documents]
    return documents


def is_a_correction(runs: list[Entry], confs: list[Entry]) -> bool:
    return bool(runs and confs and confs[-1].id > runs[-1].id and confs[-1].document.get("corrects"))


def _with_conf(run: Entry, confs: list[Entry]) -> RunDocument:
    """A run that came without a configuration has the last before it, or else the first that came without runs."""
    earlier = [conf for conf in confs if conf.id < run.id]
    shared = [*earlier[-1:], *(conf for conf in confs if conf.document["alone"])]
    document = cast(RunDocument, run.document)
    return document | {"conf": shared[0].document["settings"]} if document["conf"] is None and shared else document
