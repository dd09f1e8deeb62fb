"""Real trials on the user's own database."""

import contextlib
import urllib.parse

import pytest

from dashboard import client_of
from hosts import Network
from shop import PASSWORD, SECRET

SMALL = {"max_wal_size": "32MB", "min_wal_size": "32MB"}
# Each fails unless the load has the role, and the database its collation.
CHECKOUT = """
\\set id random(1, 1000)
INSERT INTO orders (customer, total) SELECT :id, 1 / (current_user = 'app' AND 'z' < 'ä' AND 'a' < 'B')::int;
"""
ENCRYPTED = "SELECT 1 / (ssl OR inet_client_addr() IS NULL)::int FROM pg_stat_ssl WHERE pid = pg_backend_pid();"
# A setting moves all the work from one script to another. A busy machine would hide a smaller change.
SIZE = "current_setting('gin_fuzzy_search_limit')::int"


def everything_in(*folders):
    return b"".join(file.read_bytes() for folder in folders for file in folder.rglob("*") if file.is_file())


def test_named_scripts_on_a_live_servers_data_get_their_own_figures_and_nothing_leaks(lab, shop):
    lab.env["PGDYNO_CACHE"] = str(lab.folder / "cache")
    dsn = f"postgresql://dumper:{urllib.parse.quote(PASSWORD, safe='')}@/shop?host={shop.folder}"
    scripts = [
        {"name": "Checkout", "file": str(lab.write("a.sql", CHECKOUT))},
        {"name": "browse", "sql": f"SELECT count(*) FROM generate_series(1, {SIZE})", "weight": 6},
        {"name": "report", "sql": f"SELECT count(*) FROM generate_series({SIZE}, 50000)"},
    ]
    matrix = lab.matrix(
        engine="system",
        database={"from": dsn, "user": "app"},
        workload={"script": scripts, "duration": "2s"},
        lab_settings=SMALL,
        settings={"application_name": "mine", "log_statement": "all"},
        vary={"settings.gin_fuzzy_search_limit": [50_000, 1]},
        limits={"checkout": {"mean_ms": 5000}},
        paired=True,
        repeats=6,
    )
    assert "dumper" not in lab.run("plan", matrix, "--json").stdout
    shown = lab.json("run", matrix)
    trial, (advice,) = shown["trials"][0], shown["recommendations"]
    assert list(trial["scripts"]) == ["checkout", "browse", "report"]
    assert sum(each["transactions"] for each in trial["scripts"].values()) == trial["metrics"]["transactions"]
    assert (trial["database"]["name"], trial["database"]["user"]) == ("shop", "app")
    assert "temp_buffers" in trial["database"]["own_settings"]  # The role's, though only `shop` admits the dumper.
    assert advice["verdict"] == "change", advice["summary"]
    assert "But report got slower" in advice["summary"], [each["scripts"] for each in shown["trials"]]
    assert "browse" in lab.run("show", 1).stdout
    assert lab.json("recommend", 1, "--limit", "report.mean_ms=0.001")["recommendations"][0]["verdict"] != "change"
    assert lab.json("recommend", 1, "--objective", "report.mean_ms")["recommendations"][0]["verdict"] == "keep"

    lab.run("report", 1, "--output", lab.folder / "report")
    lab.run("import", lab.folder / "report" / "test.csv", "--name", "copy")
    assert lab.json("recommend", "copy")["recommendations"][0]["summary"] == advice["summary"]
    pages = client_of(lab.home)
    for path in ("/experiments/1", "/experiments/1/recommendation?objective=report.mean_ms", "/trials/1"):
        assert "Each script" in pages.get(path).text
    kept = everything_in(lab.home, lab.folder / "report")
    assert [each for each in (SECRET, "s3cr", "dumper", shop.folder.name) if each.encode() in kept] == []
    assert (lab.leftovers(), list(lab.state.glob("kept/[!t]*/*"))) == ([], [])

    dumps = lab.folder / "cache" / "dumps"
    assert len(list(dumps.glob("*/database/toc.dat"))) == 1
    del lab.env["PGDYNO_CACHE"]
    lab.run("delete", 1, "--yes")
    assert list(dumps.iterdir()) == []


def test_a_failed_script_names_its_cause_and_no_row_and_other_data_is_another_condition(lab, shop):
    keys = {"database": {"dump": str(shop.dump("shop.dump", "--format=custom"))}, "settings": SMALL}
    sql = "INSERT INTO customers (email) SELECT email FROM customers LIMIT 1"
    (trial,) = lab.json("run", lab.matrix(workload={"script": {"sql": sql}, "duration": 1}, **keys), status=1)["trials"]
    assert 'violates unique constraint "customers_email_key"' in trial["error"]
    assert SECRET.encode() not in everything_in(lab.home)

    workload = {"script": {"sql": "SELECT count(*) FROM store.orders"}, "duration": 1, "cache": "hot"}
    dump = lab.write("own.sql", "CREATE SCHEMA store; CREATE TABLE store.orders ();\n")
    lab.run("run", lab.matrix(name="real", workload=workload, **keys))
    lab.run("run", lab.matrix(name="empty", workload=workload, settings=SMALL, database={"dump": "own.sql"}))
    assert "nothing to compare" in lab.run("compare", "real", "empty", status=2).stderr
    dump.write_text("CREATE SCHEMA store; CREATE TABLE store.orders (n int);\n")
    assert "has changed since this experiment began" in lab.run("extend", "empty", "--repeats", 1, status=2).stderr
    lab.run("clean", "--all")
    assert not (lab.state / "kept").exists()


@pytest.mark.root
def test_a_dump_and_a_log_reach_a_remote_host_and_its_driver(lab, shop):
    dump = shop.dump("shop.dir", "--format=directory")
    with shop.logging("remote", log_statement="all") as log:
        shop.run("pgbench", "-n", "-Uapp", "-t200", "--file=-", "shop", input=CHECKOUT + ENCRYPTED)
    with contextlib.closing(Network(lab)) as network:
        network.add("driver")
        network.add("db", pgdyno_driver="driver")
        workload = {"tool": "replay", "log": str(log.with_suffix(".csv")), "speed": "max"}
        database = {"dump": str(dump), "globals": str(shop.globals)}
        matrix = lab.matrix(engine="system", workload=workload, database=database, settings=SMALL)
        (trial,) = lab.json("run", matrix, "-i", network.inventory())["trials"]
    assert (trial["driver"], trial["metrics"]["transactions"], trial["metrics"]["failed"]) == ("driver", 400, 0)
