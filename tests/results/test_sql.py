"""The lexer of SQL, and what rests on it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgdyno.observing import redaction
from pgdyno_agent.formats import sql
from pgdyno_agent.formats.statements import abridged, text_of
from pgdyno_agent.tools.replay import unplayable

NOISE = st.text("ae1 '\"$\\-/*\n\r;.é", max_size=10)
HIDING_PLACES = st.one_of(
    NOISE.map(lambda noise: "'" + f"{noise}4111 secret".replace("'", "''") + "'"),
    NOISE.map(lambda noise: "E'" + noise.replace("\\", "\\\\").replace("'", "\\'") + "'\n'\\' secret'"),
    NOISE.map(lambda noise: f"$é1${noise}$$ secret$é1$"),
    NOISE.map(lambda noise: f"/* a /* {noise.replace('*', '')} */ secret ' */ 1"),
    st.sampled_from(["4111", "-4111.5e+10", ".4111", "0x4111", "1_4111", "x'4111'", "U&'secret'", "-- secret\r1"]),
)


@given(st.text("aeE1 '\"$\\-/*\n\r;.é"))
def test_the_tokens_are_the_whole_text(text):
    assert "".join(token for _, token in sql.tokens(text)) == text


@given(st.lists(HIDING_PLACES, min_size=1), st.integers(0, 200))
def test_no_value_or_comment_is_kept_wherever_the_text_is_cut_off(values, length):
    query = f'SELECT a$b$, "it\'s", {", ".join(values)} FROM t1'
    for kept in (redaction.statement, text_of):
        assert ("secret" in kept(query[:length]), "4111" in kept(query[:length])) == (False, False)
        assert kept(query).endswith("FROM t1")


def test_a_string_that_a_backslash_may_continue_ends_the_text():
    assert sql.without_values(r"SELECT 'it\'s secret' FROM t") == "SELECT ?"
    assert sql.without_values(r"SELECT a LIKE 'x' ESCAPE '\' FROM t") == "SELECT a LIKE ? ESCAPE ? FROM t"


def test_a_call_shows_no_argument():
    assert redaction.statement("CALL charge(4111111111111111,737)") == "CALL charge(?,?)"


@pytest.mark.parametrize(
    "query",
    [
        "SET statement_timeout = 0; COPY t TO PROGRAM 'gzip > /x'",
        "/* a /* b */ c */ copy\nt(a)from'/x'",
        f"SELECT '{'x' * 5000}'; COPY (SELECT 1) TO $$/x$$",
        "BEGIN; ALTER SUBSCRIPTION feed ENABLE",
        "SELECT 1;alter  system set a = 1",
        "DO $$BEGIN COPY t TO PROGRAM 'x'; END$$",
        "DO $$BEGIN EXECUTE format('COPY t TO %L', path); END$$",
    ],
)
def test_a_replay_leaves_out_a_query_with_any_statement_that_reaches_beyond_the_copy(query):
    assert unplayable.reason(query)


@pytest.mark.parametrize(
    "query",
    [
        "UPDATE subscriptions SET a = 1",
        "TRUNCATE subscription",
        "SELECT '; COPY t TO PROGRAM ''x'' '",
        "COPY (SELECT substring(a FROM 'x') FROM t) TO STDOUT",
        "SELECT copy FROM stdin",
    ],
)
def test_it_plays_what_only_looks_like_one(query):
    assert unplayable.reason(query) is None


@pytest.mark.parametrize(
    ("text", "short"),
    [
        ("SELECT a, b FROM t", "SELECT a, b FROM t"),
        (f"SELECT extract(year from day), {'a, ' * 20}b FROM t WHERE id = ?", "SELECT … FROM t WHERE id = ?"),
        (f"select id from t where {'a' * 50}", f"select id from t where {'a' * 16}…"),
    ],
)
def test_a_long_statement_keeps_what_tells_it_apart(text, short):
    assert abridged(text, 40) == short
