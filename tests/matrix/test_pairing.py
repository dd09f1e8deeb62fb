"""What a matrix may say of turns, automatic repeats and the lab's own settings."""

import pytest
import yaml

from lab import CHECKOUT
from pgdyno.errors import BadInput
from pgdyno.inputs.validation import Scope
from pgdyno.matrix.matrix import parse
from pgdyno.strategies import registry

USUAL = {"name": "m", "workload": {"duration": "5s"}, "vary": {"settings.geqo": ["on", "off"]}}


def planned(**keys):
    return registry.plan(parse(yaml.safe_dump(USUAL | keys).encode(), Scope(CHECKOUT)))


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"vary": {"settings.max_wal_size": ["1GB", "4GB"]}}, "cannot judge max_wal_size"),
        ({"vary": {"settings.bgwriter_delay": [10, 200]}}, "cannot judge bgwriter_delay"),
        ({"vary": {"kernel.vm.dirty_ratio": [10, 20]}}, "holds for the whole host"),
        ({"vary": {"settings.work_mem": list(range(64, 81))}}, "at most 16"),
        ({"objective": "p99_ms"}, "cannot judge p99_ms"),
        ({"limits": {"max_ms": 100}}, "cannot judge max_ms"),
        ({"crash_test": True, "storage": {"device": "loop"}}, "crash_test"),
        ({"storage": {"device": "emulated"}}, "emulated disk"),
        ({"storage": {"device": "scratch1"}}, "one trial at a time"),
        ({"workload": {"duration": "5s", "rate": 100}}, "rate"),
        ({"workload": {"transactions": 100}}, "duration"),
        ({"workload": {"duration": "5s", "script": {"sql": "\\sleep 5 ms\nSELECT 1"}}}, "sleep"),
        ({"workload": {"tool": "dbt2", "duration": "5s"}}, "dbt2 does not log"),
    ],
)
def test_turns_are_refused_where_they_cannot_judge(keys, reason):
    with pytest.raises(BadInput, match=f"paired: .*{reason}.*Leave paired out"):
        planned(paired=True, **keys)


def test_a_checkpoint_setting_that_all_share_does_not_stand_in_the_way():
    trials = planned(paired="Yes", settings={"max_wal_size": "4GB"})["trials"]
    assert all("turns" in trial for trial in trials)


def test_nor_does_one_that_they_only_spell_differently():
    variants = {"a": {"settings.max_wal_size": "4GB"}, "b": {"settings": {"max_wal_size": "4096MB", "geqo": "off"}}}
    assert all("turns" in trial for trial in planned(paired=True, vary={}, variants=variants)["trials"])


@pytest.mark.parametrize("word", ["auto", "AUTO", " Auto"])
def test_automatic_repeats_start_with_two_and_have_a_budget(word):
    plan = planned(repeats=word, budget="20 min")
    assert (len(plan["trials"]), plan["budget_s"]) == (4, 1200)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"repeats": "automatic"}, "a whole number or auto"),
        ({"budget": "5m"}, "takes `repeats: auto`"),
        ({"repeats": "auto", "budget": "soon"}, "budget"),
        ({"lab_settings": {"GEQO": "off"}}, "also a choice"),
        ({"lab_settings": {"port": 1}}, "lab_settings.port"),
    ],
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(BadInput, match=message):
        planned(**keys)
