"""The questions of whether an upgrade or a schema change is safe, and the replay under them."""

import psycopg
import pytest
import yaml

import orders
from pgdyno_agent.formats.redaction import WITHHELD, discreet_error

SMALL = {"max_wal_size": "32MB", "min_wal_size": "32MB"}
FUNCTION = "CREATE FUNCTION twice(int) RETURNS int LANGUAGE sql RETURN 2 * $1; CREATE INDEX buyer ON orders (customer)"


def logged(*statements, gap_s=0.01):
    """Each is its text, and may have its parameters after it."""
    lines = []
    for number, (text, *values) in enumerate(statements):
        prefix = f"2026-01-05 10:00:{number * gap_s:06.3f} UTC [7] "
        lines.append(f"{prefix}LOG:  {'execute <unnamed>' if values else 'statement'}: {text}")
        listed = ", ".join(f"${place} = {each}" for place, each in enumerate(values, 1))
        lines += [f"{prefix}DETAIL:  parameters: {listed}"] if values else []
    return "\n".join([*lines, ""])


def dumped(lab, server, more=""):
    server.sql(f"{orders.SCHEMA}; {FUNCTION}; {more}")
    return lab.write("app.sql", server.run("pg_dump", server.dsn) + "\n").name


def test_parameters_that_only_their_driver_typed_are_played_and_in_turns(lab, server):
    statements = [
        ("select id from customers where ($1 is null or id = $2)", "'5'", "'5'"),
        ("select id from customers where ($1 is null or name = $2) limit 1", "NULL", "NULL"),
        ("select * from twice($1, $2) as result", "NULL", "'4'"),
    ]
    workload = {"tool": "replay", "log": lab.write("app.log", logged(*statements * 30)).name}
    keys = {"engine": "system", "database": {"dump": dumped(lab, server)}, "lab_settings": SMALL, "paired": True}
    shown = lab.json("run", lab.matrix(workload=workload, vary={"settings.work_mem": ["4MB", "8MB"]}, **keys))
    assert [(each["metrics"]["transactions"], each["metrics"]["failed"]) for each in shown["trials"]] == [(90, 0)] * 2
    assert shown["paired"]


def test_a_migration_is_judged_by_each_statement_and_by_its_locks(lab, server):
    statements = [
        ("SELECT twice(2)",),
        ("SELECT name FROM customers WHERE id = 7",),
        ("SELECT count(*) FROM orders WHERE customer = 7",),
        ("SELECT now(), random(), id FROM customers LIMIT 1",),
    ]
    lab.write("app.log", logged(*statements * 30))
    lab.write(
        "change.sql",
        "DROP FUNCTION twice; UPDATE customers SET name = upper(name);\n"
        "BEGIN; DROP INDEX buyer; SELECT pg_sleep(0.3); COMMIT",
    )
    # The scan that replaces the index must stand out from a busy machine's delays.
    more = "INSERT INTO orders (customer) SELECT n % 1000 + 1000 FROM generate_series(1, 100000) n"
    options = ["--dump", dumped(lab, server, more), "--log", "app.log", "--migration", "change.sql"]
    matrix = yaml.safe_load(lab.run("draft", "migration", *options).stdout) | {"repeats": 5, "lab_settings": SMALL}
    lab.run("run", lab.write("matrix.yml", matrix))
    found = lab.json("statements", 1, "--fail-on-regression", status=1)
    migrated, migrating = found["comparisons"]
    rows = migrated["statements"]
    assert [(row["verdict"], row["text"][:12]) for row in rows[:3]] == [
        ("failing", "SELECT twice"),
        ("different_result", "SELECT name "),
        ("slower", "SELECT count"),
    ]
    assert rows[3]["verdict"] not in ("failing", "different_result")
    assert rows[2]["plan_changed"] and "(customer)" in rows[2]["remedies"][0]
    assert "AccessExclusiveLock on orders" in migrating["summary"].replace("public.", "")
    waits = [t["metrics"]["lock_wait_s"] for t in lab.json("show", 1)["trials"] if "lock_wait_s" in t["metrics"]]
    assert len(waits) == 5 and min(waits) > 0.1


def test_an_upgrade_is_drafted_with_both_versions_and_the_results(lab):
    lab.write("app.sql", "CREATE TABLE t (n int);")
    lab.write("app.log", logged(("SELECT 1",)))
    matrix = yaml.safe_load(lab.run("draft", "upgrade", "--dump", "app.sql", "--log", "app.log").stdout)
    assert (matrix["vary"], matrix["collect"]) == ({"engine": ["system", "stock"]}, ["results"])
    assert "--migration" in lab.run("draft", "migration", "--dump", "app.sql", "--log", "app.log", status=2).stderr


@pytest.mark.parametrize(
    "mistake",
    [
        "ALTER TABLE customers ADD CHECK (id < 0)",
        "ALTER TABLE customers ADD more int NOT NULL",
        "ALTER TABLE customers ALTER name TYPE int",
        "ALTER TABLE customers DROP CONSTRAINT missing",
        "DROP TABLE customers",
        "CREATE INDEX ON customers (random())",
        "CREATE INDEX ON customers USING gin (name)",
        "BEGIN; CREATE INDEX CONCURRENTLY ON customers (name)",
    ],
)
def test_the_usual_mistakes_of_a_migration_are_not_withheld(server, mistake):
    with psycopg.connect(server.dsn, autocommit=True) as connection, pytest.raises(psycopg.Error) as caught:
        connection.execute(f"{orders.SCHEMA}; {mistake}")
    assert WITHHELD not in discreet_error(caught.value.sqlstate, caught.value.diag.message_primary)


def test_the_statement_that_makes_a_replay_fall_behind_is_named(lab):
    pause = "FUNCTION public.pause() RETURNS void RETURN pg_sleep"
    dump, log = lab.write("app.sql", f"CREATE {pause}(0);"), lab.write("app.log", logged(*[("SELECT pause()",)] * 20))
    keys = {"engine": "system", "database": {"dump": dump.name}, "lab_settings": SMALL, "repeats": 4}
    variants = {"now": {}, "slow": {"schema.sql": f"CREATE OR REPLACE {pause}(0.15)"}}
    shown = lab.json("run", lab.matrix(workload={"tool": "replay", "log": log.name}, variants=variants, **keys))
    assert any("rate_not_kept" in each["warning_codes"] for each in shown["trials"])
    (compared,) = lab.json("statements", 1, "--fail-on-regression", status=1)["comparisons"]
    assert [each["verdict"] for each in compared["statements"]] == ["slower"]
