"""What every tool has to do. A new descriptor is tested here without a change to this file."""

import contextlib
import gzip
import shutil
from pathlib import Path

import pytest
import yaml

from lab import CHECKOUT
from pgdyno.errors import BadInput
from pgdyno.inputs.validation import Scope
from pgdyno.matrix.matrix import parse
from pgdyno.matrix.plan import make_plan
from pgdyno.store.store import Store
from pgdyno.workloads.registry import TOOLS
from pgdyno_agent.tools import registry as on_hosts

# A replay and a suite need files of their own, so their tests stand apart.
pytestmark = pytest.mark.parametrize("name", [name for name, tool in TOOLS.items() if tool.is_steady])


def plan(name, **keys):
    return make_plan(
        parse(
            yaml.safe_dump({"name": "m", "workload": {"tool": name, "duration": "5s"}, **keys}).encode(),
            Scope(CHECKOUT),
        )
    )


def test_it_has_a_part_on_the_hosts_and_its_role_exists(name):
    assert TOOLS.keys() == on_hosts.TOOLS.keys()
    assert all((CHECKOUT / "roles" / role / "meta" / "argument_specs.yml").exists() for role in plan(name)["roles"])


def test_each_size_has_data_of_its_own_and_nothing_else_does(name):
    for key in TOOLS[name].data_keys:
        planned = plan(
            name, vary={f"workload.{key}": [2, 4], "workload.warmup": [0, 1], "settings.geqo": ["on", "off"]}
        )
        data = {each["key"]: each for each in planned["datasets"]}
        assert len(data) == 2
        assert all(data[trial["dataset"]][key] == trial["workload"][key] for trial in planned["trials"])


def test_larger_data_is_expected_to_take_more_room(name):
    small, large = plan(name, vary={f"workload.{TOOLS[name].data_keys[0]}": [1, 10]})["datasets"]
    assert 0 < small["expected_bytes"] < large["expected_bytes"]


def test_it_refuses_another_tools_key_and_a_load_without_a_length(name):
    foreign = next(key for tool in TOOLS.values() for key in tool.data_keys if key not in TOOLS[name].model_fields)
    with pytest.raises(BadInput, match=f"{name} has no such key"):
        plan(name, **{f"workload.{foreign}": 1})
    with pytest.raises(BadInput, match="duration"):
        plan(name, workload={"tool": name})


def test_a_real_trial_has_percentiles_and_series_that_follow_from_its_log(name, lab):
    if name == "dbt2" and not shutil.which("dbt2"):
        pytest.skip("DBT-2 is not installed: `dbt2` is not on the PATH")
    workload = {"tool": name, TOOLS[name].data_keys[0]: 1, "warmup": "1s", "duration": "4s", "keep_log": True}
    (trial,) = lab.json("run", lab.matrix(workload=workload, settings={"max_wal_size": "64MB"}))["trials"]
    metrics = trial["metrics"]
    assert 0 < metrics["p50_ms"] <= metrics["p99_ms"] <= metrics["max_ms"]
    assert 3 <= metrics["transactions"] / metrics["tps"] <= 4.5
    assert {metric.name for metric in TOOLS[name].own_metrics} <= metrics.keys()
    latencies = []
    for line in (
        line for log in Path(trial["bundle"]).glob("*.gz") for line in gzip.decompress(log.read_bytes()).splitlines()
    ):
        with contextlib.suppress(ValueError, IndexError):
            latencies.append(on_hosts.TOOLS[name].latency_ms(line))
    assert (len(latencies) > metrics["transactions"], pytest.approx(metrics["max_ms"]) in latencies) == (True, True)
    with Store(lab.home) as store:
        series = store.trials.details(trial["id"])["series"]
    rates = [tps for second, tps in zip(series["second"], series["tps"], strict=True) if second >= 0]
    last_s = min(1, metrics["transactions"] / metrics["tps"] - len(rates) + 1)
    counted = sum(rates[:-1]) + last_s * rates[-1]
    assert (min(series["second"]) < 0, counted) == (True, pytest.approx(metrics["transactions"], rel=0.05))
    assert lab.leftovers() == []
