"""Logs that a real server wrote, read and played back."""

import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboard import client_of
from pgdyno_agent.formats.errors import Refused
from pgdyno_agent.formats.server_log import parameters
from pgdyno_agent.formats.statements import text_of
from pgdyno_agent.tools.replay.script import write_script
from shop import SECRET

SMALL = {"max_wal_size": "32MB", "min_wal_size": "32MB"}
BUY = """
\\set id random(1, 1000)
BEGIN;
SELECT email FROM customers WHERE id = :id;
INSERT INTO orders (customer, total)
  VALUES (:id, 5);
END;
"""
BY_HAND = f"""
SELECT 'it''s',\n\t'{SECRET}' AS "two";
SELECT 1 / 0;
SELEKT;
COPY orders (customer) FROM STDIN;
1
\\.
COPY customers TO STDOUT;
"""


def script_of(log, folder, **spec):
    summary = write_script(log, spec, folder / "script", lambda *_: None)
    lines = [line.split(" ", 3) for line in (folder / "script").read_text().splitlines()]
    return summary, [(int(moment), int(session), json.loads(rest)) for moment, session, _, rest in lines]


def traffic(shop):
    for protocol in ("simple", "extended", "prepared"):
        shop.run("pgbench", "-n", "-Uapp", "-c2", "-t10", "-R40", f"-M{protocol}", "--file=-", "shop", input=BUY)
    shop.run("psql", "-Xq", "-Uapp", "shop", input=BY_HAND, stderr=subprocess.DEVNULL)
    shop.sql("SELECT 'elsewhere'", "postgres")


@pytest.mark.parametrize(
    "settings",
    [
        {"log_statement": "all", "log_line_prefix": "%m [%p] %q%u@%d "},
        {"log_min_duration_statement": 0, "log_line_prefix": "%m|%u|%d|%c|", "log_connections": "on"},
        {
            "log_statement": "all",
            "log_duration": "on",
            "log_line_prefix": "%n:%r:%u@%d:[%p]:",
            "log_disconnections": "on",
        }
        | {"log_error_verbosity": "verbose", "log_timezone": "Asia/Kathmandu"},
    ],
    ids=["statements", "durations", "verbose"],
)
def test_every_format_gives_the_same_statements(shop, tmp_path, request, settings):
    with shop.logging(request.node.callspec.id, **settings) as log:
        traffic(shop)
    found = [script_of(log.with_suffix(ending), tmp_path, likely="shop") for ending in (".log", ".csv", ".json")]
    played = [sorted((fields[1], fields[2] or [], fields[4]) for *_, fields in lines if fields) for _, lines in found]
    assert played[0] == played[1] == played[2]
    assert len(played[0]) == 3 * 20 * 4 + 4
    assert [sql for sql, _, has_failed in played[0] if has_failed] == ["SELECT 1 / 0;", "SELEKT;"]
    assert (f"SELECT 'it''s',\n\t'{SECRET}' AS \"two\";", [], False) in played[0]
    assert sum(len(values) for _, values, _ in played[0]) == 2 * 20 * 2
    for summary, lines in found:
        assert (sum(summary["skipped"].values()), len(summary["kinds"])) == (2, 8)
        assert 2 <= summary["most_sessions"] <= 4  # A backend can log its end after the next has begun.
        first = [fields[1][:3] for _, session, fields in lines if session == lines[0][1] and fields]
        assert first == ["BEG", "SEL", "INS", "END"] * 10


def test_a_log_of_two_busy_databases_asks_which(tmp_path):
    lines = [f"2026-01-05 10:00:0{n}.000 UTC [{n}] app@{'ab'[n % 2]} LOG:  statement: SELECT 1\r\n" for n in range(6)]
    (log := tmp_path / "a.log").write_text("\tthe end of an earlier entry\n" + "".join(lines))
    with pytest.raises(Refused, match=r"statements of a, b; name one as workload\.log_database"):
        script_of(log, tmp_path)
    assert [fields[1] for *_, fields in script_of(log, tmp_path, database="b")[1] if fields] == ["SELECT 1"] * 3


@pytest.mark.parametrize(
    "prefix",
    [
        "2026-01-05 10:00:00 UTC [7]: [{n}-1] user=app,db=shop,app=psql,client=[local] ",
        "[{n}-1] 2026-01-05 10:00:00.{n:03} CET [7] ",
        "2026-01-05 10:00:00 UTC:10.0.0.1(5012):app@shop:[7]:",
        "2026-01-05 10:00:00.{n:03} +01 7 {n} ",
        "time=2026-01-05 10:00:00.{n:03} UTC pid=7 xid={n} ",
    ],
)
def test_the_session_is_found_in_common_prefixes(tmp_path, prefix):
    lines = [f"{prefix.format(n=n)}LOG:  statement: {('BEGIN', 'END')[n % 2]}\n" for n in range(40)]
    (log := tmp_path / "a.log").write_text("".join(lines))
    assert [session for _, session, _ in script_of(log, tmp_path)[1]] == [0] * 41


def test_a_prefix_that_hides_the_session_is_refused(tmp_path):
    lines = [f"2026-01-05 10:00:00.{n:03} UTC [{n}] LOG:  statement: {('BEGIN', 'END')[n % 2]}\n" for n in range(40)]
    (log := tmp_path / "a.log").write_text("".join(lines))
    with pytest.raises(Refused, match="cannot be told apart"):
        script_of(log, tmp_path)


@given(st.lists(st.none() | st.text("a', $1=NUL\n\\")))
def test_parameters_are_read_as_they_were_bound(values):
    quoted = ["NULL" if value is None else "'" + value.replace("'", "''") + "'" for value in values]
    assert parameters("Parameters: " + ", ".join(f"${n} = {each}" for n, each in enumerate(quoted, 1))) == values


@given(st.text("Q'\\$ \n-/*\"", max_size=12), st.integers(), st.integers(1, 5))
def test_a_kind_has_no_values(word, number, count):
    doubled = word.replace("'", "''")
    escaped, listed = doubled.replace("\\", "\\\\"), ", ".join([str(number)] * count)
    sql = f"/* Q */ SELECT '{doubled}', t1.a FROM t1 WHERE b IN ({listed}) AND c = E'{escaped}' AND d = $x${word}$x$"
    sql += "; -- Q"
    # After a backslash, a string ends or goes on by standard_conforming_strings, so the rest could be a value.
    whole = "SELECT ?, t1.a FROM t1 WHERE b IN (?) AND c = ? AND d = ?"
    assert text_of(sql) == whole or (word.endswith("\\") and whole.startswith(text_of(sql)))


def replay(lab, shop, log, status=0, vary=None, **workload):
    database = {"dump": str(shop.dump("shop.dump", "--format=custom")), "globals": str(shop.globals), "user": "app"}
    workload = {"tool": "replay", "log": str(log), **workload}
    return lab.json("run", lab.matrix(database=database, workload=workload, settings=SMALL, vary=vary), status=status)


def test_a_replay_keeps_transactions_and_timing_and_gives_each_kind_its_figures(lab, shop):
    with shop.logging("timed", log_min_duration_statement=0, log_line_prefix="%m [%p] %q%u@%d ") as log:
        traffic(shop)
    lines = script_of(log.with_suffix(".log"), lab.folder)[1]
    shown = replay(lab, shop, log.with_suffix(".log"), vary={"workload.speed": [0.5, "max"]})
    slow, quick = shown["trials"]
    assert slow["metrics"]["elapsed_s"] >= 2 * (lines[-2][0] - lines[0][0]) / 1e6 - 0.01
    for trial in (slow, quick):
        metrics, texts = trial["metrics"], {text: name for name, text in trial["statements"].items()}
        assert (metrics["transactions"], metrics["statements_failed"], metrics["statements_succeeded"]) == (64, 0, 0)
        assert trial["scripts"][texts["SELECT email FROM customers WHERE id = ?"]]["transactions"] == 60
        assert "1 skipped as COPY FROM STDIN" in " ".join(trial["warnings"])
    assert SECRET.encode() not in b"".join(file.read_bytes() for file in lab.home.rglob("*") if file.is_file())
    assert "INSERT INTO orders" in client_of(lab.home).get("/trials/1").text
    assert lab.leftovers() == []


def test_each_session_is_played_as_its_own_role_unless_the_matrix_names_one(lab, shop):
    with shop.logging("roles", log_statement="all", log_line_prefix="%m [%p] %q%u@%d ") as log:
        own = "SELECT 1 / (current_user = 'app' AND current_setting('temp_buffers') = '9MB')::int;"
        shop.sql(own * 2, "shop", "-Uapp")
        shop.sql("SELECT 1 / (current_user = 'postgres')::int")
    for ending in (".log", ".csv", ".json"):
        assert script_of(log.with_suffix(ending), lab.folder)[0]["roles"] == ["app", "postgres"]
    keys = {"engine": "system", "workload": {"tool": "replay", "log": str(log.with_suffix(".log"))}, "settings": SMALL}
    database = {"dump": str(shop.dump("shop.dump", "--format=custom")), "globals": str(shop.globals)}
    (trial,) = lab.json("run", lab.matrix(database=database, **keys))["trials"]
    assert (trial["database"]["user"], trial["metrics"]["transactions"], trial["metrics"]["failed"]) == (
        "app, postgres",
        3,
        0,
    )
    (trial,) = lab.json("run", lab.matrix(database={"dump": str(lab.write("bare.sql", "SELECT;"))}, **keys), status=1)[
        "trials"
    ]
    assert "it has sessions of app, and the dump has no such role" in trial["error"]


def typed(lab, *entries):
    lines = [f"2026-01-05 10:00:{second:06.3f} UTC [{pid}] LOG:  statement: {sql}\n" for second, pid, sql in entries]
    return lab.write("typed.log", "".join(lines))


def test_a_lock_that_is_never_given_up_cannot_hang_it_and_a_slow_server_is_named(lab, shop):
    # The unlock lies behind more statements than the player reads ahead.
    log = typed(
        lab,
        (0, 1, "SELECT pg_advisory_lock(1)"),
        (1.2, 2, "SELECT pg_advisory_lock(1)"),
        *((1.3, 2, "SELECT 1") for _ in range(60_000)),
        (1.4, 1, "SELECT pg_advisory_unlock(1)"),
        *((1.5 + n / 100, 3, "SELECT pg_sleep(0.2)") for n in range(20)),
    )
    (trial,) = replay(lab, shop, log, lock_patience="1s")["trials"]
    warnings = " ".join(trial["warnings"])
    assert (trial["metrics"]["failed"], trial["metrics"]["transactions"]) == (1, 60_022)
    assert "1 wait for a lock had to be cancelled" in warnings
    assert "the server was the limit" in warnings


def test_a_log_that_does_not_go_with_the_dump_fails_with_the_cause(lab, shop):
    (trial,) = replay(lab, shop, typed(lab, (0, 1, "SELECT * FROM missing")), status=1)["trials"]
    assert "chiefly with SQLSTATE 42P01" in trial["error"]
