"""The plan for a set of probes: one for each device, filesystem, set of mount options and cache state."""

import itertools
import uuid

from pgdyno.errors import BadInput
from pgdyno.matrix import engines, storage
from pgdyno.matrix.plan import PLAN_FORMAT, demands_of, needs_of
from pgdyno.model.plans import Plan
from pgdyno.model.records import Json
from pgdyno_agent.formats.spec import ExperimentSpec, TrialSpec

MAX_PROBES = 200
TESTS = 17  # In one run of pg_test_fsync on Linux.


def make_probe_plan(vary: dict[str, list[str]], fixed: Json, engine: str, seconds: int) -> Plan:
    """`vary` and `fixed` have keys of the `storage` section."""
    combinations = list(itertools.islice(itertools.product(*vary.values()), MAX_PROBES + 1))
    if len(combinations) > MAX_PROBES:
        raise BadInput(f"that makes more than {MAX_PROBES} probes")
    engine_specs = [engines.built_in(engine)]
    experiment: ExperimentSpec = {"uid": uuid.uuid4().hex[:16], "name": "probe", "goal": {}}
    probes: list[TrialSpec] = []
    for number, values in enumerate(combinations):
        fields = {**fixed, **dict(zip(vary, values, strict=True))}
        resolved = storage.resolve(fields)
        storage.refuse_idle(storage.idle_keys(fields, resolved))
        probes.append(
            {
                "experiment": experiment,
                "key": f"{number + 1:05d}",
                "repeat": 1,
                "block": 0,
                "combination": number,
                "factors": {},
                "storage": resolved,
                "kernel": {},
                "crash": None,
                "engine": engine_specs[0]["name"],
                "probe": {"seconds": seconds},
                "expected_s": TESTS * seconds + 5.0,
            }
        )
    return {
        "format": PLAN_FORMAT,
        "name": "probe",
        "kind": "probe",
        "experiment": experiment,
        "expected_s": sum(probe["expected_s"] for probe in probes),
        "needs": needs_of(engine_specs, probes),
        "engines": engine_specs,
        "datasets": [],
        "demands": demands_of(probes),
        "trials": probes,
    }
