"""Expands a matrix into a plan: what to provision, and the spec of every trial in running order."""

import json
import random
import uuid
from collections.abc import Callable
from typing import Any, TypeVar, cast

import cachetools

from pgdyno.errors import BadInput
from pgdyno.matrix import database, engines, goal, pairing, schema, settings, storage, surroundings, workload
from pgdyno.matrix.matrix import Matrix
from pgdyno.model import turns
from pgdyno.model.conditions import ConditionKey
from pgdyno.model.factors import Factors, by_section, within
from pgdyno.model.plans import Plan
from pgdyno.model.records import Json
from pgdyno.workloads.descriptor import Workload
from pgdyno.workloads.registry import DATA_KEYS, TOOLS
from pgdyno_agent.formats.files import fingerprint
from pgdyno_agent.formats.spec import (
    DatabaseSpec,
    DatasetSpec,
    Demand,
    EngineSpec,
    ExperimentSpec,
    StorageSpec,
    TrialSpec,
    WorkloadSpec,
)
from pgdyno_agent.trial import life_cycle

PLAN_FORMAT = 1
MAX_PLAN_BYTES = 64 << 20
LAB_SECONDS = 5
SHARED_SECONDS = 3  # Of those, what trials that take turns spend only once.
COPY_BYTES_PER_S = 300 << 20
COUNTED_DEADLINE_S = 12 * 3600
PREPARE_DEADLINE_S = 3600
T = TypeVar("T")


class PlanSize:
    """Each trial is stored and sent with its own scripts, so a small matrix can make a huge plan."""

    def __init__(self) -> None:
        self._bytes = 0

    def add(self, part: T, times: int = 1) -> T:
        self._bytes += times * len(json.dumps(part))
        if self._bytes > MAX_PLAN_BYTES:
            raise BadInput(
                f"the trials, each with its SQL and settings, and the patches come to more than the limit of "
                f"{MAX_PLAN_BYTES >> 20} MB. Use fewer trials, or shorter scripts"
            )
        return part


def make_plan(matrix: Matrix) -> Plan:
    experiment = ExperimentSpec(uid=uuid.uuid4().hex[:16], name=matrix.header.name, goal=matrix.goal.as_spec())
    resolver = _Resolver(matrix, experiment)
    size, repeats = PlanSize(), matrix.header.repeats
    combinations = [size.add(resolver.combination(*numbered), repeats) for numbered in enumerate(matrix.combinations())]
    resolver.refuse_idle_storage_keys()
    if any("schema" in each for each in combinations):  # Those without a change then have its metrics too.
        combinations = [each | {"schema": each.get("schema", schema.NONE)} for each in combinations]
    data_bytes = {each["key"]: each["expected_bytes"] for each in resolver.datasets.values()}
    conditions = [_timed(matrix, compared, data_bytes) for compared in _by_condition(combinations)]
    trials = _in_running_order(matrix, conditions)
    engine_specs, tools = _engines(matrix, combinations, size), _tools_of(combinations)
    by_name = {engine["name"]: engine for engine in engine_specs}
    for compared in conditions:
        settings.refuse(compared, by_name)
        # With several engines, or with huge pages that the matrix reserves, one side may be able to use the setting.
        if len({each["engine"] for each in compared}) == 1 and not any(each["kernel"] for each in compared):
            engine = by_name[compared[0]["engine"]]
            engine["varied"] = sorted({*engine.get("varied", []), *settings.varied_in(compared)})
    plan: Plan = {
        "format": PLAN_FORMAT,
        "name": matrix.header.name,
        "kind": "grid",
        "experiment": experiment,
        "expected_s": round(sum(trial["expected_s"] for trial in trials)),
        "needs": needs_of(engine_specs, combinations),
        "packages": {program: package for tool in tools for program, package in tool.packages.items()},
        "roles": [tool.role for tool in tools if tool.role],
        "engines": engine_specs,
        "datasets": list(resolver.datasets.values()),
        "demands": demands_of([each for compared in conditions for each in compared]),
        "trials": trials,
    }
    if resolver.database:
        logs = {each["key"]: each for spec in combinations for each in spec["workload"].get("inputs", [])}
        plan["inputs"], plan["needs"] = [*resolver.database["inputs"], *logs.values()], [*plan["needs"], "database"]
    elif tables := {each["key"]: each for data in plan["datasets"] for each in TOOLS[data["tool"]].table_inputs(data)}:
        plan["inputs"] = list(tables.values())
    return plan


def _once(resolve: Callable[[Any], T]) -> Callable[[Any], T]:
    """Ten thousand combinations share a few distinct sections."""
    return cachetools.cached({}, key=repr)(resolve)


class _Resolver:
    def __init__(self, matrix: Matrix, experiment: ExperimentSpec) -> None:
        self.matrix = matrix
        self.experiment = experiment
        self.datasets: dict[tuple[object, ...], DatasetSpec] = {}
        self._baseline_engine = ""
        self._idle_storage_keys: list[set[str]] = []
        self.database: DatabaseSpec | None = None
        if matrix.own_database:
            self.database, self._database_bytes = database.resolve(matrix.own_database)
        self._workload = _once(self._resolve_workload)
        self._settings = _once(settings.resolve)
        self._storage = _once(storage.resolve)
        self._kernel = _once(storage.resolve_kernel)
        self._surroundings = _once(surroundings.resolve)
        self._schema = _once(lambda fields: schema.resolve(fields, matrix.scope))

    def _resolve_workload(self, fields: Json) -> WorkloadSpec:
        load = workload.resolve(fields, self.matrix.scope)
        tool = TOOLS[load["tool"]]
        if self.database:
            load = tool.on_own_database(load, fields)
            for log in load.get("inputs", []):
                log["likely"], log["as_logged"] = self.database["name"], not self.database["user"]
        elif not tool.data_keys:
            raise BadInput(f"{load['tool']} has no tables of its own, so give the dump that goes with it", "database")
        return goal.serving(self.matrix.goal, load)

    def combination(self, number: int, factors: Factors) -> TrialSpec:
        """The baseline comes first. The key, the repeat and the block are given in the running order."""
        values = self.matrix.values(factors)
        try:
            return self._spec(number, factors, values)
        except BadInput as error:
            error.value = values.get(str(error.key), error.value)
            raise

    def _spec(self, number: int, factors: Factors, values: Json) -> TrialSpec:
        header, sections = self.matrix.header, by_section(values)
        load, asked = self._workload(sections["workload"]), self._settings(sections["settings"])
        volumes, kernel = self._storage(sections["storage"]), self._kernel(sections["kernel"])
        engine = engines.known_name(values.get("engine", "patched"), self.matrix.engines)
        self._baseline_engine = self._baseline_engine or engine
        if (idle := storage.idle_keys(sections["storage"], volumes)) not in self._idle_storage_keys:
            self._idle_storage_keys.append(idle)
        dataset, load_s = self._dataset(load, engine, volumes), TOOLS[load["tool"]].expected_seconds(load)
        change, is_live = self._schema(sections["schema"]), schema.is_under_load(sections["schema"])
        if change["sql"] and not is_live:
            changed = schema.made_to(dataset, change)
            dataset = self.datasets.setdefault((changed["key"],), changed)
        # A trial that spans two checkpoints comes to the worst point again within its own length.
        crash_wait_s = max(10, load_s) if header.crash_wait is None else header.crash_wait
        crash_s = crash_wait_s + LAB_SECONDS if header.crash_test else 0
        spec: TrialSpec = {
            "key": "",
            "repeat": 0,
            "block": 0,
            "combination": number,
            "factors": factors,
            "workload": load,
            "settings": asked | self.matrix.lab_settings,
            "storage": volumes,
            "kernel": kernel,
            "engine": engine,
            "dataset": dataset["key"],
            "crash": {"wait_s": crash_wait_s} if header.crash_test else None,
            "deadline_s": header.deadline or _usual_deadline_s(load, load_s),
            "expected_s": crash_s + LAB_SECONDS + dataset["expected_bytes"] / COPY_BYTES_PER_S,
            "experiment": self.experiment,
            # One pgbench for all, or a difference between clients would pass for one between servers.
            "client_engine": self._baseline_engine,
        }
        spec |= cast(TrialSpec, self._surroundings({name: sections[name] for name in surroundings.SCHEMAS}))
        if change["sql"]:
            spec["schema_under_load" if is_live else "schema"] = change
        if found := life_cycle.obstacle(spec):
            raise BadInput(found[1], found[0])
        spec["expected_s"] += load_s * life_cycle.load_of(spec).lengths
        if sections["per_query"]:
            spec["per_query"] = schema.per_query(sections["per_query"], load)
        if header.collect:
            spec["collect"] = sorted(set(header.collect))
        if self.database:
            spec["is_private"] = True
            if self.database.get("allow_outbound"):
                spec["allow_outbound"] = True
            # A changed data set shares this list with its base, which is the one that is checked.
            dataset["chosen_settings"][:] = sorted({*dataset["chosen_settings"], *spec["settings"]})
        return spec | {"lab_settings": list(self.matrix.lab_settings)} if self.matrix.lab_settings else spec

    def _dataset(self, load: WorkloadSpec, engine: str, volumes: StorageSpec) -> DatasetSpec:
        recipe: Json = {key: load.get(key) for key in ("tool", *DATA_KEYS, "setup")}
        recipe |= {"engine": engine, "baseline_engine": self._baseline_engine, "tablespaces": volumes["tablespaces"]}
        recipe["data_checksums"] = volumes.get("data_checksums")
        if (identity := tuple(recipe.values())) not in self.datasets:
            size = self._database_bytes if self.database else TOOLS[load["tool"]].table_bytes(recipe)
            recipe |= {"database": self.database, "chosen_settings": []} if self.database else {}
            if self.database and (
                first := self.datasets.get(
                    tuple((recipe | {"engine": self._baseline_engine}).values())[: len(identity)]
                )
            ):
                recipe["like"] = first["key"]
            self.datasets[identity] = cast(DatasetSpec, {"key": fingerprint(recipe), **recipe, "expected_bytes": size})
        return self.datasets[identity]

    def refuse_idle_storage_keys(self) -> None:
        """A fixed key may serve only some combinations. A varied one labels them all, so it must serve all."""
        chosen = {
            key for choices in (self.matrix.vary, *self.matrix.variants.values()) for key in within("storage", choices)
        }
        sometimes, always = set().union(*self._idle_storage_keys), set.intersection(*self._idle_storage_keys)
        storage.refuse_idle(always | (sometimes & chosen))


def _usual_deadline_s(load: WorkloadSpec, load_s: float) -> float:
    spare_s = 120 if load["duration_s"] else COUNTED_DEADLINE_S
    return 1.5 * load_s + spare_s + (PREPARE_DEADLINE_S if load["prepare"] else 0)


def _by_condition(combinations: list[TrialSpec]) -> list[list[TrialSpec]]:
    conditions: dict[ConditionKey, list[TrialSpec]] = {}
    for each in combinations:
        conditions.setdefault(ConditionKey.of(each["factors"], each["storage"]["stand_in"]), []).append(each)
    return list(conditions.values())


def _timed(matrix: Matrix, compared: list[TrialSpec], data_bytes: dict[str, int]) -> list[TrialSpec]:
    """One condition's trials, taking turns if the matrix asks for that, or else marked if they could."""
    if not matrix.header.paired:
        could = len(compared) > 1 and not pairing.obstacle(compared)
        return [each | {"could_take_turns": True} for each in compared] if could else compared
    if obstacle := pairing.obstacle(compared) or turns.against_goal(matrix.goal):
        raise BadInput(f"{obstacle}. Leave paired out to run the trials one after another", "paired")
    saved_s = SHARED_SECONDS * (1 - 1 / len(compared))
    return [each | {"expected_s": each["expected_s"] - saved_s} for each in pairing.taking_turns(compared, data_bytes)]


def repeat_of(compared: list[TrialSpec], repeat: int, block: int, generator: random.Random) -> list[TrialSpec]:
    """A block is one repeat of one condition: the trials that are compared, shuffled, on one host."""
    seed = generator.getrandbits(31)
    return [
        each | {"repeat": repeat, "block": block, "seed": seed} for each in generator.sample(compared, len(compared))
    ]


def _in_running_order(matrix: Matrix, conditions: list[list[TrialSpec]]) -> list[TrialSpec]:
    generator = random.Random(matrix.header.seed)
    trials: list[TrialSpec] = []
    for repeat in range(1, matrix.header.repeats + 1):
        for position, compared in enumerate(conditions):
            trials += repeat_of(compared, repeat, (repeat - 1) * len(conditions) + position, generator)
    for number, trial in enumerate(trials, 1):
        trial["key"] = f"{number:05d}"
    return trials


def _engines(matrix: Matrix, combinations: list[TrialSpec], size: PlanSize) -> list[EngineSpec]:
    """Each engine comes with every value that it will be asked to take, to be checked beforehand."""
    wanted: dict[str, dict[str, dict[str, None]]] = {}
    for combination in combinations:
        values = wanted.setdefault(combination["engine"], {})
        for name, value in (
            *combination["settings"].items(),
            *combination.get("standby", {}).get("settings", {}).items(),
        ):
            values.setdefault(name, {})[value] = None
    return [
        size.add(engines.resolve(name, matrix.engines[name]))
        | {"settings": {setting: list(each) for setting, each in values.items()}}
        for name, values in wanted.items()
    ]


def _tools_of(combinations: list[TrialSpec]) -> list[type[Workload]]:
    """A probe has none."""
    return [TOOLS[name] for name in sorted({each["workload"]["tool"] for each in combinations if "workload" in each})]


def needs_of(engine_specs: list[EngineSpec], combinations: list[TrialSpec]) -> list[str]:
    built = [engine for engine in engine_specs if engine["source"]["kind"] != "installed"]
    needs = {"build_without_llvm" if "--without-llvm" in engine["configure"] else "build" for engine in built}
    needs |= {need for tool in _tools_of(combinations) for need in tool.needs}
    needs |= {"pooler" for each in combinations if "pooler" in each}
    needs |= {"profile" for each in combinations if "profile" in each.get("collect", [])}
    for combination in combinations:
        for volume in combination["storage"]["volumes"].values():
            if volume["device"] != "directory":
                needs.add(volume["filesystem"])
            if volume["device"] not in ("directory", "loop"):
                needs.add("emulated" if volume["device"] == "emulated" else "scratch")
            if volume.get("profile"):
                needs.add("disk_profile")
    return sorted(needs)


def demands_of(combinations: list[TrialSpec]) -> list[Demand]:
    """The distinct things that trials will ask of a host, so that it can refuse before the first."""

    demands = ({key: part for key, part in each.items() if key in Demand.__annotations__} for each in combinations)
    return cast(list[Demand], list({tuple(map(id, each.values())): each for each in demands}.values()))
