"""How often the advice is right, for 8 configurations with 5% noise and 10% drift between repeats."""

import functools
import statistics

import pytest

from made_up import advice, made_up, raced

SEEDS = range(400)
LOOKS = (3, 4, 5, 6, 8, 10, 20)


def share(outcomes):
    return statistics.fmean(outcomes)


def stalls(generator, _):
    """A tail so heavy that it has no variance."""
    return generator.lognormvariate(0, 0.05) * (0.7 + 0.3 * generator.paretovariate(1.5))


@functools.cache
def with_one_real_gain():
    return [advice(made_up([100] * 7 + [115], 0.05, seed=seed)) for seed in SEEDS]


def test_no_effect_is_seldom_called_a_change():
    assert share(advice(made_up([100] * 8, 0.05, seed=seed)).verdict == "change" for seed in SEEDS) <= 0.05


def test_a_real_gain_is_found():
    assert share(each.chosen.choices == {"settings.x": 7} for each in with_one_real_gain()) >= 0.85


def test_all_of_the_intervals_cover_the_truth():
    def covers(rows):
        return all(r.ends[0] < truth < r.ends[1] for r, truth in zip(rows, [0] * 6 + [15], strict=True))

    assert share(covers(each.rows[1:]) for each in with_one_real_gain()) >= 0.93


def test_heavy_tails_make_no_more_false_winners():
    runs = (made_up([10] * 8, stalls, seed=seed, metric="p99_ms") for seed in SEEDS)
    assert share(advice(trials, objective="p99_ms").verdict == "change" for trials in runs) <= 0.05


def test_an_erratic_baseline_does_not_borrow_the_steadiness_of_the_others():
    def erratic(generator, number):
        return generator.lognormvariate(0, 0.05 if number else 0.5)

    assert share(advice(made_up([100] * 8, erratic, seed=seed)).verdict == "change" for seed in SEEDS) <= 0.05


# With normal noise the rate is nearest to the bound, so it takes more runs to tell the two apart.
@pytest.mark.parametrize(("noise", "metric", "runs"), [(0.05, "tps", 1000), (stalls, "p99_ms", 200)])
def test_adding_repeats_and_looking_again_makes_no_more_false_winners(noise, metric, runs):
    def ever_changes(trials):
        return any(advice(trials[: 8 * repeats], objective=metric).verdict == "change" for repeats in LOOKS)

    assert share(ever_changes(made_up([100] * 8, noise, LOOKS[-1], seed, metric)) for seed in range(runs)) <= 0.05


def test_the_repeats_that_are_asked_for_usually_settle_it():
    settled = []
    for seed in range(60):
        first = advice(made_up([100, 108], 0.05, 4, seed))
        if first.verdict == "inconclusive" and first.more_repeats:
            settled.append(advice(made_up([100, 108], 0.05, 4 + first.more_repeats, seed)).verdict == "change")
    assert sum(settled) >= 0.35 * len(settled) > 10


def test_automatic_repeats_find_the_gain_with_far_fewer_trials_than_fixed_ones():
    def is_right(found):
        return found.chosen.choices == {"settings.x": 7}

    assert share(map(is_right, with_one_real_gain())) < 0.9  # So fixed repeats take six, which is 48 trials.
    races = [raced([100] * 7 + [115], seed, 80) for seed in SEEDS[:200]]
    assert share(is_right(found) for found, _ in races) >= 0.9
    assert statistics.fmean(trials for _, trials in races) <= 0.6 * 48


@pytest.mark.parametrize(("configurations", "most_trials", "runs"), [(2, 20, 400), (8, 48, 150)])
def test_automatic_repeats_make_no_more_false_winners(configurations, most_trials, runs):
    races = [raced([100] * configurations, seed, most_trials) for seed in range(runs)]
    assert share(found.verdict == "change" for found, _ in races) <= 0.05


def test_automatic_repeats_go_on_until_a_loss_is_a_regression():
    races = [raced([100, 50], seed, 40) for seed in range(100)]
    assert {found.rows[1].verdict(3) for found, _ in races} == {"regression"}


def test_automatic_repeats_go_on_until_the_better_of_two_winners_is_known():
    races = [raced([100, 120, 130], seed, 60) for seed in range(100)]
    assert share(found.chosen.choices == {"settings.x": 2} for found, _ in races) >= 0.95
