"""From a live server to a matrix that runs, with the server left as it was."""

import signal
import stat

import pytest
import yaml

import orders
from dashboard import BEARER, TOKEN, chromium, client_of, served, tab
from lab import eventually
from pgdyno.execution.callers import make_offer
from pgdyno.inputs.connection_strings import for_libpq

LOGGING = ("log_min_duration_statement", "log_line_prefix", "log_parameter_max_length")
SMALL = {"max_wal_size": "32MB", "min_wal_size": "32MB"}


@pytest.fixture
def live(servers):
    made = servers(settings="shared_preload_libraries = pg_stat_statements\nfsync = off\nwork_mem = 5MB")
    made.sql(f"CREATE EXTENSION pg_stat_statements; ALTER SYSTEM SET log_parameter_max_length = 9; {orders.SCHEMA}")
    made.sql("SELECT pg_reload_conf()")
    made.before = made.files(), made.values(*LOGGING)
    return made


def is_as_before(server):
    return (server.files(), server.values(*LOGGING)) == server.before


def is_logging(server):
    return server.values(*LOGGING)["log_min_duration_statement"] == "0"


def changed(lab, **keys):
    matrix = yaml.safe_load((lab.folder / "out" / "matrix.yml").read_text())
    return lab.write("out/changed.yml", matrix | {"repeats": 1, "settings": matrix["settings"] | SMALL} | keys)


@pytest.mark.parametrize("lock", ["", "SELECT FROM customers WHERE id < 2 FOR UPDATE", "SELECT take_a_lock()"])
def test_a_concurrent_write_load_ends_as_it_did_at_its_own_pace_and_at_full_speed(lab, live, lock):
    live.sql("CREATE FUNCTION take_a_lock() RETURNS void RETURN pg_advisory_xact_lock(1)")
    with orders.running(live.dsn, first=lock):
        lab.run("capture", live.dsn, "--for", "2s", "--output", "out", "--yes")
    assert is_as_before(live)
    assert not any(stat.S_IMODE(each.stat().st_mode) & 0o077 for each in (lab.folder / "out").rglob("*"))
    assert yaml.safe_load((lab.folder / "out" / "matrix.yml").read_text())["settings"]["work_mem"] == "5MB"
    trials = lab.json("run", changed(lab, vary={"workload.speed": [1, "max"]}))["trials"]
    for trial in trials:
        assert trial["metrics"]["transactions"] > 100
        assert trial["metrics"]["failed"] <= 0.002 * trial["metrics"]["transactions"], trial["warnings"]
        assert not any("pgdyno" in text or "pg_catalog" in text for text in trial["statements"].values())


def test_a_sample_changes_nothing_and_covers_the_time(lab, live):
    with orders.running(live.dsn, first="SELECT count(*) FROM customers WHERE length(name) > 3"):
        done = lab.json("capture", live.dsn, "--for", "1s", "--output", "out", "--sample")
    assert (is_as_before(live), done["covered_pct"] > 90) == (True, True), done
    (trial,) = lab.json("run", changed(lab))["trials"]
    assert trial["metrics"]["failed"] < 0.01 * trial["metrics"]["transactions"]
    assert any(text.startswith("SELECT count(*) FROM orders") for text in trial["statements"].values())


def test_a_question_about_a_capture_has_the_servers_engine_settings_and_machine(lab, live):
    with orders.running(live.dsn):
        lab.run("capture", live.dsn, "--for", "1s", "--output", "out", "--memory", "1GB", "--yes")
    captured = yaml.safe_load((lab.folder / "out" / "matrix.yml").read_text())
    drafted = yaml.safe_load(lab.run("draft", "upgrade", "--capture", "out/").stdout)
    assert (drafted["name"], drafted["settings"]["work_mem"]) == ("upgrade-out", "5MB")
    assert (drafted["machine"], drafted["workload"]) == (captured["machine"], captured["workload"] | {"log": "out/log"})
    assert drafted["database"] == {"dump": "out/database", "globals": "out/globals"}
    assert len(lab.json("plan", lab.write("upgrade.yml", drafted))["trials"]) == 10
    compared = lab.run("draft", "compare", "--capture", "out", "--setting", "work_mem", "--values", "5MB,9MB").stdout
    assert "work_mem" not in yaml.safe_load(compared)["settings"]
    for options, engine in (([], "system"), (["--engine", "patched"], "patched")):
        assert yaml.safe_load(lab.run("draft", "faster", "--capture", "out", *options).stdout)["engine"] == engine
    change = lab.write("change.sql", "SELECT 1").name
    drafted = yaml.safe_load(lab.run("draft", "migration", "--capture", "out", "--migration", change).stdout)
    assert drafted["engine"] == "system"
    with chromium() as browser, served(lab, "--offer", lab.folder) as address, tab(browser, address) as page:
        page.goto(f"/sign-in#token={TOKEN}")
        page.wait_for_url("/")
        page.goto("/ask?question=faster")
        page.get_by_label("A capture's directory").fill("out")
        page.get_by_role("button", name="Write the matrix").click()
        shown = yaml.safe_load(page.get_by_label("Matrix", exact=True).input_value())
    assert (shown["engine"], shown["settings"]["work_mem"]) == ("system", "5MB")
    for offered, expected in (([], "not offered"), ([str(lab.folder)], "work_mem")):
        client, asked = client_of(lab.home, make_offer([], offered)), {"question": "upgrade", "capture": "out"}
        assert expected in client.post("/api/v1/drafts", json=asked, headers=BEARER).text
    assert "no matrix.yml" in lab.run("draft", "upgrade", "--capture", "out/log", status=2).stderr
    assert "only one of the two" in lab.run("draft", "upgrade", "--capture", "out", "--log", "out/log", status=2).stderr


def test_it_asks_first_and_never_writes_over_anything(lab, live):
    said = lab.run("capture", live.dsn, "--output", "out", status=2).stderr
    assert "log_min_duration_statement will be '0'" in said and "--yes" in said
    lab.write("taken", "")
    assert "in the way" in lab.run("capture", live.dsn, "--output", "taken", "--yes", status=2).stderr
    assert (is_as_before(live), (lab.folder / "out").exists()) == (True, False)


@pytest.mark.parametrize("ending", ["interrupted", "killed", "disconnected"])
def test_the_settings_are_put_back_however_it_ends(lab, live, ending):
    with lab.start("capture", live.dsn, "--for", "60s", "--output", "out", "--yes") as capturing:
        eventually(lambda: is_logging(live))
        if ending == "interrupted":
            assert "another capture" in lab.run("capture", live.dsn, "-o", "other", "--yes", status=1).stderr
            assert is_logging(live)
        if ending == "disconnected":
            live.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name ~ '^pgdyno'")
        else:
            capturing.send_signal(signal.SIGKILL if ending == "killed" else signal.SIGINT)
        assert "Traceback" not in capturing.communicate()[1]
    if ending == "killed":
        assert is_logging(live)
        assert "put back" in lab.run("capture", live.dsn, "--output", "next", status=2).stderr
    else:
        assert not (lab.folder / "out").exists()
    eventually(lambda: is_as_before(live), 10)


def test_it_stops_at_the_limit_of_the_log(lab, live):
    with orders.running(live.dsn):
        done = lab.json("capture", live.dsn, "--for", "60s", "--max-size", "100kB", "-o", "out", "--yes")
    assert done["log_bytes"] < 10 << 20 and "reached its limit" in " ".join(done["notes"])
    assert is_as_before(live)


def test_a_role_that_may_not_change_settings_is_told_what_to_set(lab, live):
    live.sql("CREATE ROLE managed LOGIN IN ROLE pg_monitor, pg_read_all_data")
    said = lab.run("capture", f"{live.dsn} user=managed", "-o", "out", "--yes", status=1).stderr
    assert "log_min_duration_statement = '0'" in said and "--sample" in said


def test_the_api_captures_only_what_is_offered(lab, live):
    with lab.surroundings():
        client = client_of(lab.home, make_offer([], [live.dsn, str(lab.folder)]))
        asked = {"dsn": live.dsn, "for": "1s", "output": "out"}
        for other in ({"dsn": "host=/nonexistent"}, {"output": "/var/tmp/elsewhere"}):
            assert client.post("/api/v1/captures", json=asked | other, headers=BEARER).status_code == 400
        assert client.post("/api/v1/captures", json=asked, headers=BEARER).status_code == 202
        eventually(lambda: not client.get("/api/v1/captures").json["running"])
        assert client.get("/api/v1/captures").json["result"]["matrix"] == str(lab.folder / "out" / "matrix.yml")
    assert is_as_before(live)


@pytest.mark.parametrize(
    "written",
    [
        "postgresql://app@db1:5433/shop?schema=public&connection_limit=5",
        "jdbc:postgresql://db1:5433/shop?user=app&currentSchema=store",
        "postgresql+psycopg2://app@db1:5433/shop",
        "postgres://app@db1:5433/shop",
    ],
)
def test_connection_strings_as_applications_have_them(written):
    from psycopg.conninfo import conninfo_to_dict

    assert conninfo_to_dict(for_libpq(written)) == {"host": "db1", "port": "5433", "dbname": "shop", "user": "app"}
