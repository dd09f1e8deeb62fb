"""Two correct answers to a query have one digest, and a wrong one has another."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgdyno_agent.formats.digests import DOUBLE, digest

ROWS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 50)), max_size=12, unique=True)


def of(query, rows, types=(23, 23)):
    return digest(query, ["a", "b"], types, [[str(each).encode() for each in row] for row in rows], len(rows))


@given(ROWS, st.randoms(use_true_random=False), st.integers(0, 3), st.integers(1, 6))
def test_any_order_that_the_query_allows_gives_one_digest(rows, chance, offset, limit):
    answers = [sorted(chance.sample(rows, len(rows)), key=lambda row: row[0]) for _ in range(2)]
    assert of("SELECT a, b FROM t", rows) == of("SELECT a, b FROM t", answers[0])
    for order in ("a", "1", 't."a" ASC', "t.a NULLS LAST, length(c)"):
        query = f"SELECT t.a, b FROM t ORDER BY {order} LIMIT {limit} OFFSET {offset}"
        assert len({of(query, each[offset:][:limit]) for each in answers}) == 1
    assert len({of(f"SELECT a, b FROM t LIMIT {limit}", each[:limit]) for each in (rows, *answers)}) == 1


@pytest.mark.parametrize(
    ("query", "wrong"),
    [
        ("SELECT a, b FROM t", [(1, 1), (2, 9), (3, 3)]),
        ("SELECT a, b FROM t", [(1, 1), (2, 2)]),
        ("SELECT a, b FROM t LIMIT 21", [(1, 9), (2, 2), (3, 3)]),
        ("SELECT a, b FROM t ORDER BY a", [(2, 2), (1, 1), (3, 3)]),
        ("select t.x as a, b from t order by t.x limit 3 -- now()", [(1, 9), (2, 2), (3, 3)]),
    ],
)
def test_other_rows_or_another_order_give_another(query, wrong):
    assert of(query, [(1, 1), (2, 2), (3, 3)]) != of(query, wrong)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT now(), b FROM t",
        "SELECT a, b FROM t WHERE at > CURRENT_DATE",
        "SELECT a, b FROM t WHERE at > 'today'",
        "SELECT a, b FROM t ORDER BY random()",
        "SELECT a, b FROM (SELECT * FROM t LIMIT 5) s WHERE b > 1",
        "SELECT relpages, oid FROM pg_class",
    ],
)
def test_a_result_that_is_not_determined_has_none(query):
    assert of(query, [(1, 1)]) is None


def test_the_order_of_a_sum_of_floats_does_not_show():
    sums = [
        of("SELECT a, sum(b) FROM t GROUP BY a", [(1, each)], (23, DOUBLE)) for each in (0.1 + 0.2 + 0.3, 0.6, 0.61)
    ]
    assert sums[0] == sums[1] != sums[2]
