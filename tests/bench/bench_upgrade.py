"""Whether planted regressions are named and nothing else is, and how faithful a replay of concurrent writes is."""

import contextlib
import statistics
import sys
import threading
import time

import psycopg

import orders
from lab import Lab
from pgdyno_agent.engines.engine import system_bindir
from servers import Server

ROWS = "AS SELECT n AS id, n % 100 AS kind, md5(n::text) AS name, n / 7.0 AS amount FROM generate_series(1, 20000) n"
KEYED = "CREATE INDEX {t}_id ON {t} (id)"
ONE = "SELECT * FROM {t} WHERE id = 7"
CASED = "UPDATE {t} SET name = upper(name) WHERE id % 2 = 0; CREATE INDEX ON {t} (name)"
# Each has a table of its own: what that starts with, its statement, and the change.
PLANTED = {
    "a removed function": (
        "CREATE FUNCTION {t}_f(int) RETURNS int RETURN $1",
        "SELECT {t}_f(1)",
        "DROP FUNCTION {t}_f",
    ),
    "a renamed column": (KEYED, "SELECT name FROM {t} WHERE id = 7", "ALTER TABLE {t} RENAME name TO title"),
    "a revoked privilege": (KEYED, ONE, "REVOKE SELECT ON {t} FROM app"),
    "a new NOT NULL": (
        "",
        "INSERT INTO {t} (id) VALUES (0)",
        "UPDATE {t} SET name = '' WHERE id = 0; ALTER TABLE {t} ALTER name SET NOT NULL",
    ),
    "a narrower type": (
        "",
        "INSERT INTO {t} (kind) VALUES (70000)",
        "ALTER TABLE {t} ALTER kind TYPE smallint USING kind % 100",
    ),
    "a new check": (
        KEYED,
        "UPDATE {t} SET amount = -1 WHERE id = 7",
        "ALTER TABLE {t} ADD CHECK (amount > 0) NOT VALID",
    ),
    "a lost operator": (KEYED, ONE, "ALTER TABLE {t} ALTER id TYPE text"),
    "a changed collation": (
        CASED,
        "SELECT name FROM {t} ORDER BY name DESC LIMIT 50",
        'ALTER TABLE {t} ALTER name TYPE text COLLATE "und-x-icu"',
    ),
    "a changed default": (
        "ALTER TABLE {t} ALTER kind SET DEFAULT 1; " + KEYED,
        "INSERT INTO {t} (id) VALUES (0); SELECT DISTINCT kind FROM {t} WHERE id = 0",
        "ALTER TABLE {t} ALTER kind SET DEFAULT 2",
    ),
    "lost precision": (KEYED, ONE, "ALTER TABLE {t} ALTER amount TYPE numeric(10, 1)"),
    "a function that rounds otherwise": (
        "CREATE FUNCTION {t}_f(numeric) RETURNS int RETURN round($1)",
        "SELECT {t}_f(2.5)",
        "CREATE OR REPLACE FUNCTION {t}_f(numeric) RETURNS int RETURN trunc($1)",
    ),
    "a view with a filter": (
        "CREATE VIEW {t}_v AS TABLE {t}; " + KEYED,
        "SELECT count(*) FROM {t}_v WHERE id < 200",
        "CREATE OR REPLACE VIEW {t}_v AS SELECT * FROM {t} WHERE kind > 0",
    ),
    "row security": (KEYED, ONE, "ALTER TABLE {t} ENABLE ROW LEVEL SECURITY"),
    "an added column": (KEYED, ONE, "ALTER TABLE {t} ADD more int DEFAULT 1"),
    "a lost index": (KEYED, ONE, "DROP INDEX {t}_id"),
    "reordered index columns": (KEYED, ONE, "DROP INDEX {t}_id; CREATE INDEX ON {t} (name, id)"),
    "a flipped plan": (
        KEYED,
        ONE,
        "ALTER TABLE {t} ALTER id SET (n_distinct = 1), ALTER id SET STATISTICS 0; UPDATE pg_statistic "
        "SET stadistinct = 1 WHERE starelid = '{t}'::regclass",
    ),
    "a volatile function": (
        "CREATE FUNCTION {t}_f() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN 7; END'; " + KEYED,
        "SELECT * FROM {t} WHERE id = {t}_f()",
        "ALTER FUNCTION {t}_f VOLATILE",
    ),
    "a costly trigger": (
        KEYED,
        "UPDATE {t} SET kind = 1 WHERE id = 7",
        "CREATE FUNCTION {t}_f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM max(name) FROM {t}; "
        "RETURN NEW; END';"
        "CREATE TRIGGER t BEFORE UPDATE ON {t} FOR EACH ROW EXECUTE FUNCTION {t}_f()",
    ),
    "a foreign key without an index": (
        "ALTER TABLE {t} ADD PRIMARY KEY (id)",
        "INSERT INTO {t} VALUES (0); DELETE FROM {t} WHERE id = 0",
        "CREATE TABLE {t}_c AS SELECT id FROM {t}; ALTER TABLE {t}_c ADD FOREIGN KEY (id) REFERENCES {t}",
    ),
}
UNDETERMINED = (
    "SELECT now(), clock_timestamp()::text",
    "SELECT random(), gen_random_uuid()",
    "SELECT id FROM orders LIMIT 3",
    "SELECT id, customer FROM orders WHERE id < 2000 ORDER BY state LIMIT 3",
    "SELECT sum(1.0::float8 / id) FROM customers WHERE id <= 2000",
    "SELECT string_agg(name, ',') FROM customers WHERE id < 20",
    "SELECT max(id) FROM orders",
)
SMALL = {"max_wal_size": "64MB", "min_wal_size": "32MB"}
ALIKE, REPEATS = 20, 5


def of_each(part):
    return [each[part].format(t=f"t{number:02}") for number, each in enumerate(PLANTED.values())]


@contextlib.contextmanager
def asking(dsn):
    def ask():
        with psycopg.connect(dsn, autocommit=True, prepare_threshold=None) as connection:
            while not is_over.is_set():
                for statement in (*of_each(1), *UNDETERMINED):
                    connection.execute(statement)
                    time.sleep(0.002)

    is_over = threading.Event()
    (thread := threading.Thread(target=ask)).start()
    yield
    is_over.set()
    thread.join()


def captured(lab):
    with contextlib.closing(Server(lab, system_bindir())) as server:
        tables = [f"CREATE TABLE t{number:02} {ROWS}" for number in range(len(PLANTED))]
        rights = (
            "CREATE ROLE app LOGIN; GRANT ALL ON ALL TABLES IN SCHEMA public TO app; GRANT ALL ON ALL "
            "SEQUENCES IN SCHEMA public TO app"
        )
        server.sql("CREATE DATABASE app TEMPLATE template0 ENCODING UTF8")  # For ICU's collations.
        server.sql("\\c app\n" + ";".join([orders.SCHEMA, *tables, *of_each(0), rights]))
        dsn = f"{server.dsn} dbname=app"
        with orders.running(f"{dsn} user=app"), asking(f"{dsn} user=app"):
            lab.run("capture", dsn, "--for", "3s", "--output", "logged", "--yes")
        with orders.running(f"{dsn} user=app", sessions=4, pause_s=0.0005):
            lab.run("capture", dsn, "--for", "5s", "--output", "writes", "--yes")


def run(lab, folder, **keys):
    keys |= {"database": {"dump": f"{folder}/database", "globals": f"{folder}/globals"}, "lab_settings": SMALL}
    workload = {"tool": "replay", "log": f"{folder}/log"}
    return lab.json("run", lab.matrix(workload=workload, **{"engine": "system"} | keys))


def faithfulness(lab):
    trials = run(lab, "writes", vary={"workload.speed": [1, "max"]}, repeats=REPEATS)["trials"]
    for speed in (1, "max"):
        own = [each for each in trials if each["factors"]["workload.speed"] == speed]
        counts = [sum(s["transactions"] + s["failed"] for s in each["scripts"].values()) for each in own]
        unlike = [
            sum(each["metrics"][f"statements_{how}"] for how in ("failed", "succeeded", "skipped")) for each in own
        ]
        shares = [100 - 100 * bad / count for bad, count in zip(unlike, counts, strict=True)]
        print(
            f"speed {speed}: of {counts[0]:,.0f} statements, {statistics.fmean(shares):.3f}% ended as "
            f"in the log, and {min(shares):.3f}% at the least"
        )


def verdicts(lab, **keys):
    number = run(lab, "logged", collect="results", **keys)["id"]
    return [each["statements"] for each in lab.json("statements", number)["comparisons"]]


def regressions(lab):
    (rows,) = verdicts(lab, variants={"now": {}, "changed": {"schema.sql": ";\n".join(of_each(2))}}, repeats=REPEATS)
    named = {
        title: [row["verdict"] for row in rows if f"t{number:02}" in row["text"]]
        for number, title in enumerate(PLANTED)
    }
    harmful = ("failing", "different_result", "slower")
    print(f"{sum(own[0] in harmful for own in named.values())} of {len(PLANTED)} are named: {named}")
    alike = verdicts(lab, vary={"settings.cluster_name": [f"side {n}" for n in range(ALIKE + 1)]}, repeats=2)
    upgraded = verdicts(lab, vary={"engine": ["system", "stock"]}, repeats=REPEATS)
    for title, compared in (("like with like", alike), ("the installed version against 18", upgraded)):
        alarms = [(row["verdict"], row["text"]) for own in compared for row in own if row["verdict"] in harmful[:2]]
        print(f"{title}, in {len(compared)} comparisons: {len(alarms)} alarms", *alarms)


if __name__ == "__main__":
    with contextlib.closing(Lab().without_ansible()) as made:
        captured(made)
        for part in sys.argv[1:] or ("faithfulness", "regressions"):
            globals()[part](made)
