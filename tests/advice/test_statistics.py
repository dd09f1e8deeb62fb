import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from made_up import made_up
from pgdyno.advice import effects, intervals
from pgdyno.advice.blocks import Blocked
from pgdyno.advice.factors import influences
from pgdyno.model.conditions import conditions_of
from pgdyno.model.records import Goal

RATIOS = effects.Scale(higher_is_better=True)
VALUES = st.floats(1, 1000)


def logarithms(interval_pct):
    return np.log1p(np.array(interval_pct) / 100)


@pytest.mark.parametrize(
    ("comparisons", "freedom", "alpha", "published"),
    [(1, 4, 0.05, 2.776), (2, 10, 0.05, 2.57), (5, 20, 0.05, 2.73), (8, 60, 0.05, 2.73), (5, 20, 0.01, 3.48)],
)
def test_critical_values_match_dunnetts_table(comparisons, freedom, alpha, published):
    assert intervals.dunnett_critical(comparisons, freedom, alpha) == pytest.approx(published, abs=0.01)


@given(st.lists(st.tuples(VALUES, VALUES), min_size=4, max_size=8))
def test_two_configurations_give_the_paired_t_interval(pairs):
    observations = [(block, number, value) for block, pair in enumerate(pairs) for number, value in enumerate(pair)]
    differences = np.diff(np.log(pairs)).ravel()
    reach = stats.t.ppf(0.975, len(pairs) - 1) * differences.std(ddof=1) / len(pairs) ** 0.5
    found = Blocked(observations, 0, RATIOS).effect(1, 0, 1, alpha=0.05)
    expected = differences.mean() + np.array([-reach, reach])
    assert logarithms(found.interval_pct) == pytest.approx(expected, rel=1e-3, abs=1e-3)


@given(st.lists(st.floats(0.01, 100), min_size=4, max_size=4), st.integers(0, 11))
def test_drift_between_repeats_cancels_even_with_a_trial_missing(drifts, missing):
    observations = [(b, n, drift * level) for b, drift in enumerate(drifts) for n, level in enumerate((100, 110, 80))]
    del observations[missing]
    model = Blocked(observations, 0, RATIOS)
    assert [model.effect(number, 0, 2).gain_pct for number in (1, 2)] == pytest.approx([10, -20])


@given(st.lists(VALUES, min_size=12, max_size=12, unique=True), st.integers(1, 11))
def test_an_unbalanced_fit_is_the_least_squares_one(values, missing):
    cells = [cell for number, cell in enumerate(itertools.product(range(4), range(3))) if number != missing]
    cells = [(block, number) for block, number in cells if (block, 0) in cells]
    design = np.array(
        [[*(b == block for b in {b for b, _ in cells}), number == 1, number == 2] for block, number in cells]
    )
    expected = np.linalg.lstsq(design.astype(float), np.log(values[: len(cells)]))[0][-1]
    model = Blocked([(*cell, value) for cell, value in zip(cells, values, strict=False)], 0, RATIOS)
    assert model.effect(2, 0, 1).difference == pytest.approx(expected, abs=1e-9)


def test_trials_that_were_not_interleaved_get_welchs_interval():
    old, new = [100, 104, 97, 101, 99], [111, 93, 120, 108, 102, 125]
    found, expected = effects.unpaired(new, old, RATIOS, 1), stats.ttest_ind(np.log(new), np.log(old), equal_var=False)
    assert found.difference / found.error == pytest.approx(expected.statistic)
    assert found.freedom == round(expected.df)


@given(st.lists(VALUES, min_size=2, max_size=8))
def test_a_prediction_bound_is_beyond_the_typical_value(values):
    low, high = intervals.prediction_bounds(values)
    assert low <= stats.gmean(values) * (1 + 1e-9)
    assert high >= stats.gmean(values) * (1 - 1e-9)


def mattering(level_of, repeats=5):
    grid = [{"settings.a": a, "settings.b": b, "settings.c": c} for a, b, c in itertools.product((0, 1), repeat=3)]
    (condition,) = conditions_of(made_up([level_of(*each.values()) for each in grid], 0.02, repeats, factors=grid))
    return [[key[-1] for key in each.factors] for each in influences(condition, Goal()) if each.matters]


def test_the_factors_and_interactions_that_matter_are_named():
    assert mattering(lambda a, b, c: 100) == []
    assert mattering(lambda a, b, c: 100 * 1.3**b * 1.1**c) == [["b"], ["c"]]
    assert mattering(lambda a, b, c: 130 if a != c else 100) == [["a", "c"]]
