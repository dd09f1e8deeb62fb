"""Expands a matrix into a plan: what to provision, and the spec of every trial in running order."""

import dataclasses
import functools
import random
import uuid
from collections.abc import Callable

from pgdyno.matrix import engines, settings, storage, workload
from pgdyno.matrix.matrix import SECTIONS, Matrix
from pgdyno.model.factors import Factors
from pgdyno.model.records import Json
from pgdyno_agent.formats.files import fingerprint
from pgdyno_agent.tools.registry import TOOLS

PLAN_FORMAT = 1
LAB_SECONDS = 5
COPY_BYTES_PER_S = 300 << 20
COUNTED_DEADLINE_S = 12 * 3600


def make_plan(matrix: Matrix) -> Json:
    experiment = {
        "uid": uuid.uuid4().hex[:16],
        "name": matrix.header.name,
        "goal": dataclasses.asdict(matrix.goal),
    }
    resolver = _Resolver(matrix)
    combinations = [resolver.combination(number, factors) for number, factors in enumerate(matrix.combinations())]
    resolver.refuse_idle_storage_keys()
    # One pgbench for all, or a difference between clients would pass for one between servers.
    shared = {"experiment": experiment, "client_engine": combinations[0]["engine"]}
    trials = [{**trial, **shared} for trial in _in_running_order(matrix, combinations)]
    engine_specs = _engines(matrix, combinations)
    return {
        "format": PLAN_FORMAT,
        "name": matrix.header.name,
        "experiment": experiment,
        "expected_s": round(sum(trial["expected_s"] for trial in trials)),
        "needs": needs_of(engine_specs, combinations),
        "engines": engine_specs,
        "datasets": list(resolver.datasets.values()),
        "demands": demands_of(combinations),
        "trials": trials,
    }


class _Resolver:
    """Resolves each distinct section once: ten thousand combinations share a few."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix
        self.datasets: dict[tuple[object, ...], Json] = {}
        self._idle_storage_keys: list[set[str]] = []
        self._resolvers: dict[str, Callable[[Json], Json]] = {
            "workload": functools.partial(workload.resolve, folder=matrix.folder),
            "settings": settings.resolve,
            "storage": storage.resolve,
            "kernel": storage.resolve_kernel,
        }
        self._resolved: dict[tuple[str, str], Json] = {}

    def combination(self, number: int, factors: Factors) -> Json:
        values = self.matrix.values(factors)
        sections: dict[str, Json] = {section: {} for section in SECTIONS}
        for key, value in values.items():
            section, _, name = key.partition(".")
            if name:
                sections[section][name] = value
        spec: Json = {section: self._section(section, fields) for section, fields in sections.items()}
        spec["engine"] = engines.known_name(values.get("engine", "patched"), self.matrix.engines)
        self._note_idle_storage_keys(storage.idle_keys(sections["storage"], spec["storage"]))
        return {
            "combination": number,
            "factors": factors,
            **spec,
            "dataset": self._dataset(spec),
            **self._timing(spec),
        }

    def _section(self, section: str, fields: Json) -> Json:
        key = section, repr(fields)
        if key not in self._resolved:
            self._resolved[key] = self._resolvers[section](fields)
        return self._resolved[key]

    def _dataset(self, spec: Json) -> str:
        recipe = {key: spec["workload"].get(key) for key in ("tool", "scale", "partitions", "warehouses", "setup")}
        recipe |= {"engine": spec["engine"], "tablespaces": spec["storage"]["tablespaces"]}
        identity = tuple(recipe.values())
        if identity not in self.datasets:
            self.datasets[identity] = {"key": fingerprint(recipe), **recipe}
        return str(self.datasets[identity]["key"])

    def _timing(self, spec: Json) -> Json:
        header, load = self.matrix.header, spec["workload"]
        load_s = workload.expected_seconds(load)
        default_deadline_s = 1.5 * load_s + (COUNTED_DEADLINE_S if load.get("transactions") else 120)
        # A trial that spans two checkpoints comes to the worst point again within its own length.
        crash_wait_s = max(10, load_s) if header.crash_wait is None else header.crash_wait
        crash_s = crash_wait_s + LAB_SECONDS if header.crash_test else 0
        return {
            "crash": {"wait_s": crash_wait_s} if header.crash_test else None,
            "deadline_s": header.deadline or default_deadline_s,
            "expected_s": load_s + crash_s + LAB_SECONDS + TOOLS[load["tool"]].expected_size(load) / COPY_BYTES_PER_S,
        }

    def _note_idle_storage_keys(self, idle: set[str]) -> None:
        if idle not in self._idle_storage_keys:
            self._idle_storage_keys.append(idle)

    def refuse_idle_storage_keys(self) -> None:
        """A fixed key may serve only some combinations. A varied one labels them all, so it must serve all."""
        chosen = {key for choices in (self.matrix.vary, *self.matrix.variants.values()) for key in choices}
        sometimes, always = set().union(*self._idle_storage_keys), set.intersection(*self._idle_storage_keys)
        storage.refuse_idle(always | {key for key in sometimes if f"storage.{key}" in chosen})


def _in_running_order(matrix: Matrix, combinations: list[Json]) -> list[Json]:
    """A block is one repeat of one condition: the trials that are compared, shuffled, on one host."""
    conditions: dict[object, list[Json]] = {}
    for combination in combinations:
        given = tuple(value for key, value in combination["factors"].items() if key.startswith("workload."))
        conditions.setdefault((given, combination["storage"]["stand_in"]), []).append(combination)
    generator = random.Random(matrix.header.seed)
    trials: list[Json] = []
    for repeat in range(1, matrix.header.repeats + 1):
        for position, compared in enumerate(conditions.values()):
            block = {"repeat": repeat, "block": (repeat - 1) * len(conditions) + position}
            block["seed"] = generator.getrandbits(31)
            for combination in generator.sample(compared, len(compared)):
                trials.append({"key": f"{len(trials) + 1:05d}", **block, **combination})
    return trials


def _engines(matrix: Matrix, combinations: list[Json]) -> list[Json]:
    """Each engine comes with every value that it will be asked to take, to be checked beforehand."""
    wanted: dict[str, dict[str, dict[str, None]]] = {}
    for combination in combinations:
        values = wanted.setdefault(combination["engine"], {})
        for name, value in combination["settings"].items():
            values.setdefault(name, {})[value] = None
    return [
        {
            **engines.resolve(name, matrix.engines[name], matrix.folder),
            "settings": {setting: list(each) for setting, each in values.items()},
        }
        for name, values in wanted.items()
    ]


def needs_of(engine_specs: list[Json], combinations: list[Json]) -> list[str]:
    needs = {"build" for engine in engine_specs if engine["source"]["kind"] != "installed"}
    for combination in combinations:
        if combination.get("workload", {}).get("tool") == "dbt2":
            needs.add("dbt2")
        for volume in combination["storage"]["volumes"].values():
            if volume["device"] != "directory":
                needs.add(volume["filesystem"])
            if volume["device"] not in ("directory", "loop"):
                needs.add("emulated" if volume["device"] == "emulated" else "scratch")
            if volume.get("profile"):
                needs.add("disk_profile")
    return sorted(needs)


def demands_of(combinations: list[Json]) -> list[Json]:
    """The distinct things that trials will ask of a host, so that it can refuse before the first."""
    distinct = {(id(c["storage"]), id(c["kernel"])): c for c in combinations}
    return [{key: combination[key] for key in ("storage", "kernel", "crash")} for combination in distinct.values()]
