"""What a new strategy can rely on."""

import random
import signal

import pytest

import pgdyno
from lab import SHORT
from pgdyno.execution import background
from pgdyno.matrix.plan import repeat_of
from pgdyno.strategies.registry import STRATEGIES
from pgdyno.strategies.strategy import Batch, Strategy

SMALL = {"max_wal_size": "32MB"}


def test_a_strategy_gets_an_engine_and_data_that_the_first_plan_lacked(lab, system_engine, monkeypatch):
    later = lab.json("plan", lab.matrix(engine="system", workload=SHORT | {"scale": 2}, settings=SMALL))

    class ThenAnotherEngine(Strategy):
        def next_batch(self, host_kind):
            if len(trials := self.store.trials.of(self.id)) > 1:
                return None
            spec = later["trials"][0] | {"experiment": self.store.trials.spec(trials[0].id)["experiment"]}
            return Batch(repeat_of([spec], 2, 1, random.Random(1)), [], later["engines"], later["datasets"])

    work = []
    monkeypatch.setitem(STRATEGIES, "grid", ThenAnotherEngine)
    monkeypatch.setattr(background, "start", lambda _, each, before=lambda: None: before() or work.append(each) or True)
    with lab.surroundings():
        number = pgdyno.Lab().start(lab.matrix(settings=SMALL))["id"]
        (lab.home / "experiments" / str(number)).mkdir(parents=True, exist_ok=True)
        monkeypatch.setattr(signal, "signal", lambda *_: None)
        work.pop()()  # In this process, which has the strategy.
    trials = (shown := lab.json("show", number))["trials"]
    assert shown["error"] is None
    assert [(each["error"] or each["state"], each.get("engine", {}).get("name")) for each in trials] == [
        ("done", "patched"),
        ("done", "system"),
    ]
    assert lab.leftovers() == []


def test_tables_are_loaded_once_for_their_recipe_and_a_setup_does_not_change_them(lab):
    def run(**workload):
        counting = {"script": {"sql": "SELECT 1 / count(*) FROM pgbench_tellers"}, "partitions": 3}
        lab.run("run", lab.matrix(workload=SHORT | counting | workload, settings=SMALL), status=len(workload))
        return {each.name: (each / "dataset.json").stat().st_ino for each in lab.state.glob("kept/tables/[!.]*")}

    assert run(setup="TRUNCATE pgbench_tellers") == run() != {}


@pytest.mark.parametrize(("tune", "kind"), [(None, "tune"), (False, "grid")])
def test_a_tune_section_means_the_same_to_every_caller(lab, tune, kind):
    matrix = lab.matrix(tune={"trials": 2}, repeats=2)
    with lab.surroundings():
        assert pgdyno.Lab().plan(matrix, tune=tune)["kind"] == kind
    assert lab.json("plan", matrix, *(["--no-tune"] if tune is False else []))["kind"] == kind
