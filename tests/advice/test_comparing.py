import pytest

from made_up import made_up, stored
from pgdyno.store.store import Store
from pgdyno.views import comparing, recommendations


@pytest.fixture
def store(lab):
    with Store(lab.home) as opened:
        yield opened


def steady(level, clients=4, version="18.6", seed=1, **fields):
    """Five trials of one configuration, without drift."""
    setups = [{"engine": {"name": "system", "version": version}}]
    trials = made_up([level], factors=[{"workload.clients": clients}], setups=setups, **fields)
    for trial in trials:
        trial.metrics["tps"] = level * (1 + 0.002 * ((trial.repeat * seed) % 5))
    return trials


@pytest.mark.parametrize(
    ("level", "verdict", "status"), [(80, "regression", 1), (100, "same", 0), (120, "improvement", 0)]
)
def test_two_experiments_are_compared_and_a_regression_fails_a_job(lab, store, level, verdict, status):
    stored(store, "before", steady(100, version="17.5"))
    stored(store, "after", steady(level, seed=2))
    found = lab.json("compare", "before", "after", "--fail-on-regression", status=status)
    assert [(row["verdict"], round(row["gain_pct"])) for row in found["comparisons"]] == [(verdict, level - 100)]
    assert found["differences"] == [{"key": "engine.version", "first": "17.5", "second": "18.6"}]


@pytest.mark.parametrize(("rates", "status"), [((20, 35), 1), ((85, 105), 0)])
def test_a_large_loss_fails_a_job_before_it_is_significant(lab, rates, status):
    rows = [f"{repeat},stock,{99 + repeat}\n{repeat},mine,{rate}\n" for repeat, rate in enumerate(rates, 1)]
    lab.run("import", lab.write("patch.csv", "repeat,engine,tps\n" + "".join(rows)))
    found = lab.json("compare", "patch", "--baseline", "engine=stock", "--fail-on-regression", status=status)
    assert [row["verdict"] for row in found["comparisons"]] == ["inconclusive"]


def test_experiments_under_other_conditions_are_not_compared(lab, store):
    stored(store, "few", steady(100))
    stored(store, "many", steady(50, clients=64))
    result = lab.run("compare", "few", "many", status=2)
    assert "workload.clients: 4 -> 64" in result.stdout
    assert "nothing to compare" in result.stderr


def test_two_engines_are_compared_within_the_experiment_that_interleaved_them(lab, store):
    stored(store, "patch", made_up([100, 90], factors=[{"engine": "base"}, {"engine": "mine"}]))
    found = comparing.compare_by_name(store, "mine", "base")
    assert (found["interleaved"], found["comparisons"][0]["verdict"]) == (True, "improvement")
    assert "Regression with engine=mine" in lab.run("compare", "patch", "--fail-on-regression", status=1).stdout


def test_experiments_with_one_baseline_pool_their_repeats_and_others_keep_their_own(store):
    def run(name, levels, values, seed, clients=4):
        factors = [{"workload.clients": clients, "settings.x": value} for value in values]
        return stored(store, name, made_up(levels, 0.04, 3, seed, factors=factors))

    alike = [run(f"alike-{seed}", [100 * seed, 108 * seed], "ab", seed) for seed in range(1, 7)]
    other = run("other-baseline", [50, 100], "ca", 7)
    run("other-workload", [100, 10], "ab", 8, clients=64)
    assert recommendations.recommend(store, alike[0])["recommendations"][0]["verdict"] == "inconclusive"
    own, foreign = recommendations.recommend(store, alike[0], {"pooled": True})["recommendations"]
    assert (sorted(own["experiments"]), own["choices"]) == ([each.id for each in alike], {"settings.x": "b"})
    assert own["interval_pct"][0] < 8 < own["interval_pct"][1]
    assert (foreign["experiments"], foreign["comparison"][0]["choices"]) == ([other.id], {"settings.x": "c"})


def test_imported_variants_stay_apart_in_a_pool_though_their_known_settings_are_the_same(store):
    variants, setups = [{"variant": "before"}, {"variant": "after"}], [{"settings": {"jit": {"asked": "off"}}}] * 2
    experiment = stored(store, "labelled", made_up([100, 120], factors=variants, setups=setups))
    assert recommendations.recommend(store, experiment, {"pooled": True})["recommendations"][0]["choices"] == {
        "variant": "after"
    }
