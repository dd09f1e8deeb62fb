"""Every line of a log is played, or is counted under a reason."""

import contextlib
import gzip
import json
import random
import subprocess
import sys

import psycopg
import pytest

from pgdyno.workloads.replay import Replay
from pgdyno_agent.cluster.client import BOOTSTRAP
from pgdyno_agent.formats.errors import Refused
from pgdyno_agent.formats.log_times import Clock
from pgdyno_agent.tools.replay import player
from pgdyno_agent.tools.replay.script import write_script
from pgdyno_agent.tools.replay.tool import PLAYER

PIECES = [
    "'",
    "\n",
    "\n\t",
    "\r\n",
    '"',
    "\\",
    ",",
    " ",
    "é☃",
    "$1 = 'x', $2",
    "LOG:  statement: x",
    ": ",
    "#011",
    "NULL",
]
NAMES = ["by-id", "book:by-id", "a: b", "S_1"]
PREFIX = "%m [%p] %q%u@%d/%a "


def script_of(log, folder):
    summary = write_script(log, {"database": "shop"}, folder / "script", lambda *_: None)
    sessions = {}
    for _, session, _, fields in (line.split(" ", 3) for line in (folder / "script").read_text().splitlines()):
        sessions.setdefault(session, []).extend([json.loads(fields)[1:5]] if fields != "[]" else [])
    return summary, list(sessions.values())


def connect(shop):
    return psycopg.connect(host=str(shop.folder), user="app", dbname="shop", autocommit=True)


def random_traffic(shop, generator):
    """Through psycopg's three protocols, and libpq's own prepared names. Returns what each session sent."""

    def text():
        return "".join(generator.choices(PIECES, k=generator.randrange(5)))

    sent = []
    for _ in range(4):
        own = []
        with connect(shop) as connection:
            for name in NAMES:
                connection.pgconn.prepare(name.encode(), b"SELECT $1::text")
            for _ in range(40):
                values, literal = [text(), generator.choice([None, text()])], text().replace("'", "''")
                if (way := generator.randrange(5)) < 2:
                    psycopg.RawCursor(connection).execute(
                        sql := "SELECT $1::text,\n  $2::text", values, prepare=bool(way)
                    )
                elif way == 2:
                    sql, values = "SELECT $1::text", values[:1]
                    connection.pgconn.exec_prepared(generator.choice(NAMES).encode(), [values[0].encode()])
                else:
                    sql, values = f"SELECT '{literal}' AS subscriptions,\n\t1 / {way - 3}", None
                    connection.pgconn.exec_(sql.encode())
                own.append([sql, values])
        sent.append(own)
    return sent


def play(shop, folder):
    orders = player.Orders(
        libpq="libpq.so.5",
        script=str(folder / "script"),
        speed=1,
        seconds=None,
        lock_patience_s=10,
        most_connections=20,
        window=16,
        checks_results=False,
        types={},
        deallocating=[],
        listens=False,
        roles=["app"],
        superuser="app",
        credentials=None,
    )
    (folder / player.RESTED_FILE).write_bytes(bytes(8))
    command = [sys.executable, "-c", BOOTSTRAP, json.dumps(PLAYER), json.dumps(orders)]
    subprocess.run(command, cwd=folder, env={"PGHOST": str(shop.folder), "PGDATABASE": "shop"}, check=True)
    return json.loads((folder / "outcome.json").read_text())


@pytest.mark.parametrize("logged", [{"log_statement": "all"}, {"log_min_duration_statement": 0}], ids=str)
def test_the_replays_own_log_equals_the_first(shop, tmp_path, logged):
    name = next(iter(logged))
    with shop.logging(name, log_line_prefix=PREFIX, **logged) as first:
        sent = random_traffic(shop, random.Random(name))
    for ending in (".log", ".csv", ".json"):
        summary, sessions = script_of(first.with_suffix(ending), tmp_path)
        assert [[fields[:2] for fields in own] for own in sessions] == sent
        assert (summary["skipped"], summary["lost_share"]) == ({}, 0)
        with shop.logging(name + ending.replace(".", "-"), log_line_prefix=PREFIX, **logged) as second:
            outcome = play(shop, tmp_path)
        assert (outcome["played"], outcome["failed"], outcome["succeeded"]) == (160, {}, 0)
        assert sorted(map(repr, script_of(second.with_suffix(ending), tmp_path)[1])) == sorted(map(repr, sessions))


def test_a_cancelled_statement_is_left_out_and_still_undoes_its_transaction(shop, tmp_path):
    with shop.logging("cancelled", log_line_prefix=PREFIX, log_statement="all") as log, connect(shop) as connection:
        connection.execute("BEGIN")
        connection.execute("SET statement_timeout = 500; INSERT INTO orders (customer, total) VALUES (1, -7)")
        with contextlib.suppress(psycopg.errors.QueryCanceled):
            connection.execute("SELECT pg_sleep(60)")
        connection.execute("COMMIT")
    summary, _ = script_of(log.with_suffix(".log"), tmp_path)
    outcome = play(shop, tmp_path)
    assert (list(summary["skipped"].values()), outcome["played"]) == ([1], 3)
    assert shop.sql("SELECT count(*) FROM store.orders WHERE total = -7") == "0"
    replay = outcome | summary | {"seconds": 1}
    assert [each.code for each in Replay.own_caveats({"replay": replay})] == ["unlike_the_log", "far_from_the_log"]


@pytest.mark.parametrize("length", [0, 16, 32])
def test_parameters_that_the_server_cut_are_refused(shop, tmp_path, length):
    with (
        shop.logging(f"cut{length}", log_statement="all", log_parameter_max_length=length) as log,
        connect(shop) as connection,
    ):
        connection.execute("SELECT %s", ["a long ☃ value " * 9])
    with pytest.raises(Refused, match="log_parameter_max_length"):
        script_of(log.with_suffix(".csv"), tmp_path)


def line(second, text="SELECT 1"):
    return f"2026-01-05 10:{second // 60:02}:{second % 60:02}.000 UTC [7] LOG:  statement: {text}\n"


@pytest.mark.parametrize(
    "rest", ["Jan  5 10:00:00 db postgres[7]: [5-2] #011WHERE a", "db-1  | \tWHERE a", "    WHERE a", "WHERE a"]
)
def test_a_statement_is_never_played_without_its_further_lines(tmp_path, rest):
    (log := tmp_path / "a.log").write_text(f"{line(0, 'DELETE FROM t')}{rest}\n")
    with pytest.raises(Refused, match="continues on a line"):
        script_of(log, tmp_path)


def test_lines_that_are_not_the_servers_are_counted(tmp_path):
    (log := tmp_path / "a.log").write_text(f"{line(0)}cp: cannot stat 'x'\n\n{line(1)}LOG:  statement: SELECT 2\n")
    summary, (own,) = script_of(log, tmp_path)
    assert (len(own), summary["unread"], summary["lost_share"]) == (2, 2, 0.5)


def test_files_are_played_in_the_order_of_their_times_and_only_once(tmp_path):
    (folder := tmp_path / "logs").mkdir()
    (folder / "a.log").write_text(line(100, "SELECT 3"))
    (folder / "a.log.1").write_text(line(50, "SELECT 2"))
    (folder / "a.log.2.gz").write_bytes(gzip.compress(line(0).encode()))
    assert [fields[0] for fields in script_of(folder, tmp_path)[1][0]] == ["SELECT 1", "SELECT 2", "SELECT 3"]
    (folder / "copy").write_text(line(50, "SELECT 2"))
    with pytest.raises(Refused, match="played twice"):
        script_of(folder, tmp_path)
    (joined := tmp_path / "joined.log").write_text(line(100) + line(0))
    with pytest.raises(Refused, match="go back by 100 s"):
        script_of(joined, tmp_path)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("2026-03-29 00:59:59 GMT", "2026-03-29 02:00:00 IST"),
        ("2026-10-25 01:59:59 IST", "2026-10-25 01:00:00 GMT"),
        ("2026-03-27 01:59:59 IST", "2026-03-27 03:00:00 IDT"),
        ("2026-11-01 01:59:59 CDT", "2026-11-01 01:00:00 CST"),
        ("2026-10-04 01:59:59 +1030", "2026-10-04 02:30:00 +11"),
        ("2026-01-05 10:00:00 UTC", "2026-01-05 11:00:01 CET"),
    ],
)
def test_a_second_stays_a_second_where_the_zones_name_changes(before, after):
    clock = Clock()
    first, second = (clock.time_in(text) for text in (before, after))
    assert second - first == 1
