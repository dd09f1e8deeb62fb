import pytest

from pgdyno.model import words
from pgdyno.workloads.registry import METRICS


@pytest.mark.parametrize(
    ("ends", "text"),
    [
        ((-1.26, 4), "-1.3% to +4.0%"),
        ((-100, 5e9), "-100.0% to over +10,000%"),
        ((-5e9, 100), "under -10,000% to +100.0%"),
        ((20_000, 30_000), "+20000.0% to +30000.0%"),
    ],
)
def test_an_interval_is_cut_only_where_that_loses_nothing(ends, text):
    assert words.interval(ends) == text


def test_a_duration_has_its_two_largest_units():
    assert list(map(words.duration, (0.4, 60, 70, 3659))) == ["0 s", "1 min", "1 min 10 s", "1 h 0 min"]


def test_only_what_fell_to_nothing_is_a_hundred_percent_lower():
    said = [METRICS["mean_ms"].change(gain) for gain in (99.8, 99.98, 100)]
    assert said == ["99.8% lower", "over 99.9% lower", "100.0% lower"]
