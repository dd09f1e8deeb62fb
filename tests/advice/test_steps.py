"""Steps in made-up histories of 100 nights, with 3% of noise and three outliers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgdyno.advice.steps import levels_of

HISTORIES = 1000


def history(generator, step):
    values, place = 1000 * generator.lognormal(0, 0.03, 100), int(generator.integers(20, 81))
    values[place:] *= 1 + step
    values[generator.choice(100, 3, replace=False)] *= generator.choice([0.5, 0.7, 0.8, 1.3], 3)
    return values.tolist(), place


def test_a_step_of_five_percent_is_found_in_its_place_and_a_flat_history_has_none():
    generator, found, covered, false = np.random.default_rng(1), 0, 0, 0
    for number in range(HISTORIES):
        values, place = history(generator, step := 0.05 * (-1) ** number)
        near = [each for each in levels_of(values, True).steps if abs(each.first - place) <= 5]
        found += bool(near)
        covered += any(low <= 100 * step <= high for low, high in (each.effect.interval_pct for each in near))
        false += bool(levels_of(history(generator, 0)[0], True).steps)
    assert (found >= 0.9 * HISTORIES, covered >= 0.9 * found, false <= 0.05 * HISTORIES) == (True, True, True)


@pytest.mark.parametrize(
    ("values", "steps", "wild"),
    [([100, 101, 99, 100, 80, 81, 80], [4], []), ([100, 101, 99, 100, 101, 80], [], [5]), ([5] * 6 + [0] * 6, [6], [])],
)
def test_a_short_history_tells_a_step_from_one_wild_night(values, steps, wild):
    found = levels_of(values, True)
    assert ([each.first for each in found.steps], found.wild) == (steps, wild)


@given(st.lists(st.sampled_from([0, 1, 1.01]) | st.floats(0, 1e12), max_size=40))
def test_any_history_gives_steps_in_order(values):
    places = [each.first for each in levels_of(values, False).steps]
    assert places == sorted(set(places)) and all(0 < place < len(values) for place in places)
