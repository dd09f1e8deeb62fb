import itertools
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pgdyno.analysis import effects
from pgdyno.analysis.advice import advise
from pgdyno.analysis.conditions import conditions_of
from pgdyno.errors import BadInput
from pgdyno.model.records import Goal, Trial
from pgdyno.usecases.export import pick

IDS = itertools.count(1)


def made_up(levels, noise=0.002, repeats=5, seed=1, metric="tps", factors=None, setups=None, **fields):
    """Trials with a known truth, and 10% drift between repeats."""
    generator = random.Random(seed)
    trials = []
    for repeat in range(repeats):
        drift = generator.lognormvariate(0, 0.1)
        for number, level in enumerate(levels):
            metrics = {metric: level * drift * generator.lognormvariate(0, noise)}
            labels = factors[number] if factors else {"settings.x": number}
            setup = setups[number] if setups else {}
            trials.append(Trial(next(IDS), repeat, number, labels, "done", metrics=metrics, setup=setup, **fields))
    return trials


def advice(trials, **goal):
    (condition,) = conditions_of(trials)
    return advise(condition, Goal(**goal))


@pytest.mark.parametrize(
    ("comparisons", "freedom", "published"), [(1, 4, 2.776), (2, 10, 2.57), (5, 20, 2.73), (8, 60, 2.73)]
)
def test_critical_values_match_dunnetts_table(comparisons, freedom, published):
    assert effects.dunnett_critical(comparisons, freedom) == pytest.approx(published, abs=0.01)


@given(st.lists(st.tuples(st.floats(1, 1000), st.floats(1, 1000)), min_size=3, max_size=8))
def test_two_configurations_give_the_paired_t_interval(pairs):
    observations = [(block, number, value) for block, pair in enumerate(pairs) for number, value in enumerate(pair)]
    differences = np.diff(np.log(pairs)).ravel()
    reach = stats.t.ppf(0.975, len(pairs) - 1) * differences.std(ddof=1) / len(pairs) ** 0.5
    low, high = effects.compare(observations, 0)[1].interval_pct
    assert np.log1p(np.array([low, high]) / 100) == pytest.approx(
        differences.mean() + np.array([-reach, reach]), rel=1e-3, abs=1e-3
    )


@given(st.lists(st.floats(0.01, 100), min_size=4, max_size=4), st.integers(0, 11))
def test_drift_between_repeats_cancels_even_with_a_trial_missing(drifts, missing):
    observations = [
        (block, n, drift * level) for block, drift in enumerate(drifts) for n, level in enumerate((100, 110, 80))
    ]
    del observations[missing]
    found = effects.compare(observations, 0)
    assert [found[1].change_pct, found[2].change_pct] == pytest.approx([10, -20])


def test_false_winners_are_rare_real_gains_are_found_and_intervals_cover():
    runs = range(300)
    null = [advice(made_up([100] * 8, 0.05, seed=seed)) for seed in runs]
    real = [advice(made_up([100] * 7 + [115], 0.05, seed=seed)) for seed in runs]
    assert sum(each.verdict == "change" for each in null) <= 0.05 * len(runs)
    assert sum(each.chosen.choices == {"settings.x": 7} for each in real) >= 0.85 * len(runs)
    assert sum(
        all(row.interval_pct[0] < 0 < row.interval_pct[1] for row in each.rows[1:]) for each in null
    ) >= 0.93 * len(runs)


def test_verdicts():
    assert advice(made_up([100, 110])).verdict == "change"
    assert advice(made_up([100, 101, 60])).verdict == "keep"
    assert advice(made_up([100, 150], repeats=1)).verdict == "inconclusive"
    assert advice(made_up([100])).verdict == "inconclusive"
    noisy = advice(made_up([100, 108], noise=0.1, repeats=3))
    assert (noisy.verdict, noisy.chosen.choices) == ("inconclusive", {"settings.x": 0})
    assert noisy.more_repeats > 0


def test_a_lower_latency_is_a_gain():
    lower = advice(made_up([100, 50, 200], metric="p99_ms"), objective="p99_ms")
    assert (lower.chosen.choices, lower.chosen.gain_pct) == ({"settings.x": 1}, pytest.approx(50, abs=1))


def test_among_equals_the_fewest_changes_win():
    grid = [{"settings.a": a, "settings.b": b} for a in (0, 1) for b in (0, 1)]
    assert advice(made_up([100, 100, 120, 121], factors=grid)).chosen.choices == {"settings.a": 1, "settings.b": 0}


def volume(**facts):
    return {"storage": {"data": {"name": "disk", "mount_options": [], "write_cache": {"device": "off"}, **facts}}}


def crash(kind, lost):
    return {"crash": {"kind": kind, "lost_commits": lost, "consistent": True, "proves": ""}}


CACHE_ON = {"write_cache": {"device": "on"}}


@pytest.mark.parametrize(
    ("setup", "risks"),
    [
        ({"settings": {"fsync": {"setting": "off", "category": ""}}}, ["fsync"]),
        (
            {"settings": {"debug_io_direct": {"setting": "wal", "default": "", "category": "Developer Options"}}},
            ["developer_options"],
        ),
        (volume(mount_options=["nobarrier"]), []),
        (volume(mount_options=["nobarrier"], **CACHE_ON), ["barriers", "write_cache"]),
        (volume(mount_options=["nobarrier"], battery=True, **CACHE_ON), []),
        (volume(**CACHE_ON) | crash("filesystem_shutdown", 0), ["write_cache"]),
        (volume(**CACHE_ON) | crash("power_cut", 0), []),
        (crash("power_cut", 1), ["lost_commits"]),
    ],
)
def test_a_risk_wins_only_when_accepted_by_name(setup, risks):
    trials = made_up([100, 200], setups=[volume(), setup])
    assert [reason.rpartition("risk: ")[2][:-1] for reason in advice(trials).rows[1].excluded] == risks
    assert advice(trials, accept_risks=risks).verdict == "change"


def test_a_limit_must_be_measured_and_kept_by_the_next_trial():
    trials = made_up([100, 200])
    mean = advice(trials).chosen.mean
    assert "cannot be checked" in advice(trials, limits={"p99_ms": {"max": 50}}).rows[1].excluded[0]
    assert "under the limit" in advice(trials, limits={"tps": {"min": 0.97 * mean}}).rows[1].excluded[0]
    assert advice(trials, limits={"tps": {"min": 0.5 * mean}}).verdict == "change"


def test_conditions_are_never_compared_with_each_other():
    def under(clients, device):
        factors = [{"workload.clients": clients, "storage.device": device, "settings.x": x} for x in (0, 1)]
        return made_up([100 * clients, 100 * clients], factors=factors, stand_in=device)

    each = [
        advise(condition, Goal())
        for condition in conditions_of(under(1, "loop") + under(8, "loop") + under(8, "emulated"))
    ]
    assert [one.verdict for one in each] == ["keep"] * 3
    assert pick(each, ["workload.clients=8", "device=Loop"]).condition.given == {
        "workload.clients": 8,
        "storage.device": "loop",
    }
    with pytest.raises(BadInput, match="pick one"):
        pick(each, ["clients=8"])
