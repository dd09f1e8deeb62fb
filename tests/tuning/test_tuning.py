import dataclasses
import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from made_up import made_up
from pgdyno.errors import BadInput
from pgdyno.inputs.validation import Scope
from pgdyno.matrix.matrix import parse
from pgdyno.model.records import Goal
from pgdyno.settings.notes import MEMORY, WRITE_PATH
from pgdyno.tuning import rules, scores, space
from pgdyno.tuning.planning import plan_tuning
from pgdyno.tuning.search import Observation, Search
from pgdyno_agent.formats import conf

GB = 2**30


def row(value, unit=None, low=0, high=2**31, **others):
    usual = {"type": "integer", "default": value, "options": None, "context": "sighup"}
    return {"value": value, "unit": unit, "min": str(low), "max": str(high)} | usual | others


BOUNDS = space.Bounds(
    {
        "max_wal_size": row("1GB", "MB"),
        "checkpoint_timeout": row("5min", "s", 30),
        "shared_buffers": row("128MB", "8kB"),
        "commit_delay": row("0", None, 0, 500),
        "wal_compression": row("off", type="enum", options=["pglz", "lz4", "off"]),
    },
    memory_bytes=4 * GB,
    wal_room_bytes=3 * GB,
    load_s=1000,
    wal_bytes=100 * GB,
    judges_checkpoints=True,
)


def levels(**changes):
    built = space.build(list(WRITE_PATH), {}, {}, dataclasses.replace(BOUNDS, **changes))
    return {each.name: each.levels for each in built}


def test_the_space_is_bounded_by_the_engine_the_host_and_the_trials_length():
    assert {name: own[-1] for name, own in levels().items()} == {
        "max_wal_size": "2GB",
        "checkpoint_timeout": "5min",
        "shared_buffers": "1GB",
        "commit_delay": "100",
        "wal_compression": "lz4",
    }
    assert levels(load_s=200, wal_bytes=0.4 * GB)["max_wal_size"] == ("64MB", "128MB", "256MB", "1GB")
    assert list(levels(judges_checkpoints=False)) == ["commit_delay", "shared_buffers"]


def test_pgtunes_rules():
    ruled = rules.pgtune(16 * GB, 100 * GB)
    assert [ruled[name] for name in ("shared_buffers", "max_wal_size", "wal_buffers")] == [
        "4096MB",
        "8192MB",
        "16384kB",
    ]
    assert rules.pgtune(GB, GB)["max_wal_size"] == "1024MB"


SPACE = [space.Dimension(name, tuple("01234"), "0", "") for name in "abcd"]


def run(search, cost):
    seen = [Observation(space.project(search.space, {}), 9)]
    while (point := search.next_point(seen)) is not None:
        seen.append(Observation(point, cost(point)))
    return seen


def bowl(point):
    return abs(int(point["a"]) - 3) + abs(int(point["b"]) - 1) + abs(int(point["c"]) - 4)


def test_the_search_keeps_its_budget_starts_where_told_and_is_the_same_when_resumed():
    search = Search(SPACE, 12, 1, [space.project(SPACE, {"a": "4"})])
    seen = run(search, bowl)
    assert (len(seen), seen[1].point["a"]) == (12, "4")
    assert search.next_point(seen[:8]) == seen[8].point


def test_a_small_space_is_tried_once_each():
    assert sorted(each.point["a"] for each in run(Search(SPACE[:1], 30, 1, []), lambda _: 1)) == list("01234")


def test_the_search_beats_chance():
    searched = [min(each.score for each in run(Search(SPACE, 25, seed, []), bowl)) for seed in range(8)]
    generator = random.Random(1)
    chance = [min(bowl({name: generator.choice("01234") for name in "abc"}) for _ in range(24)) for _ in range(100)]
    assert sum(searched) / len(searched) < sum(chance) / len(chance)


def test_the_winner_is_not_the_luckiest_run_nor_one_with_idle_changes():
    lucky, busy, plain = (space.project(SPACE, each) for each in ({"a": "1"}, {"b": "1", "c": "1"}, {"b": "1"}))
    seen = [Observation(*each) for each in ((lucky, 0), (lucky, 4), (busy, 1), (plain, 1.02))]
    assert Search(SPACE, 4, 1, []).winner(seen, math.log(1.03)) == plain


def test_postponing_checkpoints_or_breaking_a_limit_is_no_win():
    factors = [{"settings.max_wal_size": size} for size in ("1GB", "2GB", "64GB", "4GB")]
    also = [{"checkpoints": count, "recovery_s": seconds} for count, seconds in ((4, 10), (2, 20), (0, 20), (2, 59))]
    trials = made_up([100, 110, 500, 400], repeats=1, factors=factors, also=also)
    found = [scores.score(trial, trials[0], Goal(limits={"recovery_s": {"max": 60}}))[0] for trial in trials]
    assert found[1] < found[0] < min(found[2:])


def planned(tmp_path, text, **overrides):
    return plan_tuning(
        parse(f"name: t\nworkload: {{duration: 60s}}\n{text}".encode(), Scope(tmp_path), overrides or True), 20
    )


def test_the_baseline_is_the_users_conf_without_what_belongs_to_that_server(tmp_path):
    (tmp_path / "postgresql.conf").write_text("shared_buffers = 1GB\nport = 6000\nssl = on\nwork_mem = 8MB\n")
    plan = planned(tmp_path, "settings: {work_mem: 4MB, commit_delay: 0}\ntune: {conf: postgresql.conf}", trials=7)
    assert plan["trials"][0]["settings"] == {"shared_buffers": "1GB", "work_mem": "4MB", "commit_delay": "0"}
    assert ("port, ssl" in plan["tuning"]["notes"][-1], plan["tuning"]["budget"]) == (True, 7)
    assert set(WRITE_PATH) - set(plan["tuning"]["names"]) == {"commit_delay"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("vary: {workload.clients: [1, 2]}", "only settings"),
        ("tune: {space: [max_wal_sise]}", "the nearest valid one is max_wal_size"),
        ("tune: {time: 5min}", "the confirmation and two trials"),
        ("tune: {trails: 5}", "the nearest valid one is trials"),
        ("tune: {conf: missing.conf}", "missing.conf"),
        ("limits: {recovery_s: 60}", "crash_test"),
        ("settings: {fsync: no}", "accept_risks"),
        ("repeats: 1", "two or more"),
    ],
)
def test_a_search_that_cannot_succeed_is_refused(tmp_path, text, message):
    with pytest.raises(BadInput, match=message):
        planned(tmp_path, text)


@given(st.integers(1, 2048), st.integers(10, 5000))
def test_the_largest_values_of_a_search_fit_in_memory_together(gigabytes, connections):
    rows = {"max_connections": row(str(connections)), "autovacuum_max_workers": row("3")}
    bounds = space.Bounds(rows, gigabytes << 30, 0, 0, 0, False)
    most = {
        name: max((conf.in_unit(v, "B") for v in levels if bounds.can_judge(name, v)), default=0)
        for name, levels in MEMORY.items()
    }
    assert (
        most["shared_buffers"] + 2 * connections * most["work_mem"] + 4 * most["maintenance_work_mem"] < gigabytes << 30
    )


def large_buffers(memory_mb, connections, data_mb, fixed=(), names=("shared_buffers",)):
    rows = {"shared_buffers": row("128MB", "8kB"), "work_mem": row("4MB", "kB"), "wal_buffers": row("4MB", "8kB")}
    bounds = space.Bounds(rows | {"max_connections": row(str(connections))}, memory_mb << 20, 0, 0, 0, False)
    built = space.build(list(names), {}, {}, bounds)
    return bounds, space.with_large_buffers(built, {}, fixed, bounds, data_mb << 20)


def test_buffers_take_most_of_the_memory_only_for_data_that_needs_it_and_only_with_room_made():
    def needs(*arguments, **options):
        return large_buffers(*arguments, **options)[1][0].needs

    assert needs(16384, 50, 65536)["8GB"] == {}
    assert list(needs(16384, 50, 65536)) == ["8GB", "11468MB"]
    assert list(needs(16384, 50, 8300)) == ["8GB"]
    assert needs(1024, 50, 4096)["512MB"] == {"work_mem": "512kB", "maintenance_work_mem": "16MB"}
    assert needs(1024, 50, 4096, fixed=["work_mem"]) == needs(256, 100, 4096) == {}


@given(st.integers(256, 1 << 20), st.integers(10, 2000), st.sampled_from([(), ("work_mem",), ("wal_buffers",)]))
def test_large_buffers_add_up_with_the_largest_of_all_else(memory_mb, connections, others):
    bounds, built = large_buffers(memory_mb, connections, 1 << 30, names=("shared_buffers", *others))
    for size in built[0].needs:
        point = {each.name: each.levels[-1] for each in built} | {"shared_buffers": size}
        assert bounds.budget(space.settings_at(built, point)).use()["total"] <= 0.9 * (memory_mb << 20)
