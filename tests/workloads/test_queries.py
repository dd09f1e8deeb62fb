"""A suite of queries, with schema changes as its choices, from the files to the migration."""

import subprocess

import pytest

from dashboard import client_of
from pgdyno.errors import BadInput
from pgdyno.inputs.validation import Scope
from pgdyno.matrix.matrix import parse
from pgdyno.matrix.plan import make_plan
from servers import inventory_of

SETUP = """
CREATE TABLE events (id int, kind int, note text) PARTITION BY HASH (id);
CREATE TABLE events_0 PARTITION OF events FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE events_1 PARTITION OF events FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE "Big Tags" AS SELECT n AS id, md5(n::text) AS tag FROM generate_series(1, 100000) n;
INSERT INTO events SELECT n, n / 10, 'x' FROM generate_series(1, 200000) n;
CREATE INDEX tags_by_id ON "Big Tags" (id);
CREATE TABLE prices AS SELECT 1 AS price;
"""
QUERIES = {
    "by_kind": "SELECT id FROM events WHERE kind = 7",
    "by_tag": """SELECT id FROM "Big Tags" WHERE upper(tag) = upper(md5('7'))""",
    "by_id": 'SELECT tag FROM "Big Tags" WHERE id = 7',
    "by_other_id": 'SELECT tag FROM "Big Tags" WHERE id = 8',
    "price": "SELECT price FROM prices",
    "note": "SELECT note FROM events LIMIT 1",
    "clock": "SELECT clock_timestamp()",
}
GOOD = """-- As a person would write it.
BEGIN;
create index on events (kind);
CREATE INDEX "By Tag" ON "Big Tags" (upper(tag));
ALTER TABLE prices ADD COLUMN raised int DEFAULT 0;
UPDATE prices SET raised = raised + 1;
COMMIT;
CREATE STATISTICS both_columns ON id, kind FROM events;
DROP INDEX tags_by_id;
"""


def planned(folder, text="workload: {tool: queries, files: q}"):
    return make_plan(parse(f"name: m\n{text}".encode(), Scope(folder)))


def saved(folder, files):
    for name, content in files.items():
        (file := folder / "q" / name).parent.mkdir(exist_ok=True, parents=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())


def test_files_are_read_as_people_save_them(tmp_path):
    query = "SELECT 'é';\r\n"
    files = {"q10.sql": query.encode("utf-16"), "Q2 (slow).SQL": query.encode("utf-8-sig"), "reports/月次.sql": query}
    saved(
        tmp_path, files | {"settings.sql": query, "README.md": "x", ".#q2.sql": "x", "empty.sql": "-- Nothing yet.\n"}
    )
    plan = planned(tmp_path)
    found = {each["name"]: each["sql"] for each in plan["trials"][0]["workload"]["scripts"]}
    assert list(found.items()) == [(name, query) for name in ("q2_slow", "q10", "reports_月次", "query-settings")]
    assert plan["experiment"]["goal"]["objective"] == "geomean_ms"


@pytest.mark.parametrize(
    ("files", "keys", "message"),
    [
        ({"notes.txt": "x"}, "", "has no .sql file"),
        ({"a b.sql": "SELECT 1", "a_b.sql": "SELECT 2"}, "", "both be named a_b"),
        ({"a.sql": "\\timing on\nSELECT 1"}, "", r"psql's command \\timing"),
        ({"a.sql": "SELECT 'é'".encode("latin-1")}, "", "not UTF-8"),
        ({"a.sql": "SELECT 1"}, "per_query: {b: {jit: off}}", "unknown query 'b'"),
        ({"a.sql": "SELECT 1"}, "per_query.a.shared_buffers: 1GB", "no setting that a session may change"),
        ({"a.sql": "SELECT 1"}, "schema: {sql: SELECT 1, file: q/a.sql}", "one of sql and file"),
        ({"a.sql": "SELECT 1"}, "crash_test: true", "rolled back"),
    ],
)
def test_what_cannot_be_a_suite_is_named(tmp_path, files, keys, message):
    saved(tmp_path, files)
    with pytest.raises(BadInput, match=message):
        planned(tmp_path, f"workload: {{files: q}}\n{keys}")


@pytest.mark.parametrize(("suite", "count"), [("tpch", 22), ("tpcds", 99)])
def test_a_shipped_suite_has_all_its_queries(tmp_path, suite, count):
    assert len(planned(tmp_path, f"workload: {{suite: {suite}}}")["trials"][0]["workload"]["scripts"]) == count


def test_one_schema_change_is_built_once_for_all_that_have_it(tmp_path):
    plan = planned(tmp_path, "workload: {duration: 1s}\nvary: {schema.sql: [none, ANALYZE], settings.jit: [on, off]}")
    base, changed = plan["datasets"]
    assert (changed["base"], "schema" in base) == (base["key"], False)


def test_sql_that_fails_gets_its_line_before_any_trial(lab):
    lab.write("change.sql", "CREATE INDEX ON pgbench_accounts (bid);\n\nCREATE INDEX ON pgbench_accounts (bdi);\n")
    matrix = lab.matrix(engine="system", vary={"schema.file": ["none", "change.sql"]})
    assert 'change.sql: line 3: column "bdi" does not exist' in lab.run("run", matrix, status=2).stderr
    assert {trial["state"] for trial in lab.json("show", 1)["trials"]} == {"queued"}


def test_each_statement_is_judged_and_the_migration_can_be_run_again_and_taken_back(lab, server):
    saved(lab.folder, {f"{name}.sql": text for name, text in QUERIES.items()})
    variants = {
        "now": {},
        "good": {"schema.sql": GOOD},
        "bad": {"schema.sql": f"{GOOD} UPDATE prices SET price = 2; ALTER TABLE events DROP note"},
    }
    workload = {"files": "q", "setup": SETUP, "timeout": "20s", "duration": "1s"}
    found = lab.json(
        "run",
        lab.matrix(
            engine="system",
            workload=workload,
            variants=variants,
            collect=["results"],
            repeats=4,
            paired=True,
            objective="by_kind.mean_ms",
        ),
    )
    for trial in found["trials"]:
        is_changed, times = (
            trial["factors"]["variant"] != "now",
            [each["mean_ms"] for each in trial["scripts"].values()],
        )
        assert (trial["metrics"]["schema_s"] > 0, trial["metrics"]["schema_bytes"] > 2 << 20) == (
            is_changed,
            is_changed,
        )
        assert (trial["scripts"].keys(), trial["metrics"]["total_s"]) == (
            QUERIES.keys(),
            pytest.approx(sum(times) / 1000),
        )
        assert (max(times) == 20_000) == (trial["factors"]["variant"] == "bad")

    good, bad = lab.json("statements", "test", "--fail-on-regression", status=1)["comparisons"]
    assert [(each["name"], each["verdict"]) for each in bad["statements"][:2]] == [
        ("note", "failing"),
        ("price", "different_result"),
    ]
    assert 'column "note" does not exist' in bad["statements"][0]["error"]
    rows = {each["name"]: each for each in good["statements"]}
    assert {name for name, each in rows.items() if each["plan_changed"]} == {
        "by_kind",
        "by_tag",
        "by_id",
        "by_other_id",
    }
    assert [rows[name]["verdict"] for name in ("by_id", "by_other_id", "by_kind", "by_tag")] == ["slower"] * 2 + [
        "faster"
    ] * 2
    assert [line["text"] for line in rows["by_id"]["plans"][1] if line["differs"]] == ["Seq Scan on Big Tags"]
    assert sum(each["share_pct"][0] for each in rows.values()) == pytest.approx(100)
    assert (
        "<del>Index Scan using tags_by_id on Big Tags</del>"
        in client_of(lab.home).get("/experiments/1/statements").text
    )

    (advice,) = found["recommendations"]
    assert (advice["choices"], "note fails" in advice["excluded"][0]["reason"]) == ({"variant": "good"}, True)
    assert "gets much slower" in advice["summary"].partition(". ")[0]
    assert "left to the migration" in lab.run("apply", "test", "-i", inventory_of(server), status=1).stderr

    migration = lab.run("export", "test", "--format", "sql").stdout
    indexes = """SELECT indexrelid::regclass::text FROM pg_index JOIN pg_class ON oid = indexrelid
        WHERE indisvalid
        AND relnamespace = 'public'::regnamespace AND NOT relispartition AND relname !~ 'steps' ORDER BY 1"""
    server.sql(SETUP)
    # An open transaction makes the first try give up, and leave an invalid index behind.
    holder = subprocess.Popen(
        [server.bindir / "psql", "-Xq", server.dsn],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        **server.account.credentials(),
    )
    print("BEGIN; INSERT INTO events VALUES (1, 1); \\echo held", file=holder.stdin, flush=True)
    holder.stdout.readline()
    with pytest.raises(subprocess.CalledProcessError):
        server.sql(migration.replace("'5s'", "'200ms'"))
    holder.communicate()
    for _ in range(2):
        server.sql(migration)
    assert server.sql(
        f"{indexes}; SELECT raised FROM prices; SELECT count(*) FROM pg_index WHERE NOT indisvalid"
    ).splitlines() == ['"By Tag"', "events_kind_idx", "1", "0"]
    server.sql(migration.partition("-- The way back:")[2].replace("\n-- ", "\n"))
    assert server.sql(f"{indexes}; SELECT count(*) FROM pg_statistic_ext").splitlines() == ["tags_by_id", "0"]
