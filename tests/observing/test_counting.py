import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgdyno.observing import counting, redaction


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 10**12)), min_size=1))
def test_what_is_counted_is_what_happened_between_resets(steps):
    readings, total, since = [[{"key": 1, "since": 0, "commits": 1}]], 1, 0
    for is_reset, more in steps:
        total, since = (more, since + 1) if is_reset else (total + more, since)
        readings.append([{"key": 1, "since": since, "commits": total}])
    risen = list(itertools.starmap(counting.rise, itertools.pairwise(readings)))
    assert risen == [None if is_reset else {"commits": more} for is_reset, more in steps]


def test_a_dropped_database_is_no_reset_and_a_new_one_counts_from_zero():
    earlier = [{"key": 1, "since": None, "commits": 10}, {"key": 2, "since": None, "commits": 900}]
    later = [{"key": 1, "since": None, "commits": 15}, {"key": 3, "since": 7, "commits": 2}]
    assert counting.rise(earlier, later) == {"commits": 7}


@given(st.text("a1 '\"$\\-/*\n;", max_size=12))
@pytest.mark.parametrize(
    "shape", ["ALTER ROLE x PASSWORD '{}'", "SELECT \"it's\", dblink('{}') FROM t", "SET x='{}'", "SELECT '{}"]
)
def test_no_literal_is_kept(shape, noise):
    assert "secret" not in redaction.statement(shape.format(f"{noise}secret{noise}".replace("'", "''")))


def test_a_query_stays_legible():
    assert (
        redaction.statement('/* user 7 */ SELECT "a b"\n FROM t WHERE x = $1 AND y = $$s$$')
        == """SELECT "a b" FROM t WHERE x = $1 AND y = '?'"""
    )
