"""A copy of a database that is tied to other servers, with a real server standing for production."""

import os
import socket
import subprocess
import sys

import psycopg
import pytest

from lab import CHECKOUT
from pgdyno_agent.cluster.database import SUPERUSER
from pgdyno_agent.formats.errors import LabError
from pgdyno_agent.formats.redaction import CUT_OFF, discreet_text
from pgdyno_agent.system import barrier
from restored import ask, restorer

SMALL = {"max_wal_size": "32MB", "min_wal_size": "32MB"}
WAYS_OUT = """
import ctypes, os, socket, sys
from pgdyno_agent.system import barrier
if os.geteuid() == 0 and sys.argv[3] == "ordinary":
    os.setuid(65534)
tcp, udp = ("127.0.0.1", int(sys.argv[1])), ("127.0.0.1", int(sys.argv[2]))
def ring():
    if ctypes.CDLL(None).syscall(425, 1, ctypes.create_string_buffer(120)) < 0:
        raise OSError
ways = {
    "tcp": lambda: socket.socket().connect(tcp),
    "unix": lambda: socket.socket(socket.AF_UNIX).connect("\\0" + sys.argv[1]),
    "udp": lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", udp),
    "pair": lambda: socket.socketpair(type=socket.SOCK_DGRAM),
    "fast-open": lambda: socket.socket().sendto(b"x", socket.MSG_FASTOPEN, tcp),
    "fast-open-message": lambda: socket.socket().sendmsg([b"x"], [], socket.MSG_FASTOPEN, tcp),
    "io_uring": ring,
    "listening": lambda: socket.create_server(("127.0.0.1", 0)),
}
def report():
    for name, way in ways.items():
        try:
            way()
            print(name, end=" ")
        except OSError:
            pass
    print(flush=True)
report()
barrier.enter()
if os.fork() == 0:
    report()
else:
    os.wait()
"""
LINKED = """
CREATE TABLE invoices AS SELECT generate_series(1, 3) AS n;
CREATE DATABASE shop;
\\connect shop
CREATE EXTENSION postgres_fdw;
CREATE EXTENSION dblink;
CREATE SERVER billing FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '{folder}', dbname 'postgres');
CREATE USER MAPPING FOR PUBLIC SERVER billing OPTIONS (user '{user}');
CREATE TABLE parts (n int) PARTITION BY RANGE (n);
CREATE TABLE recent PARTITION OF parts FOR VALUES FROM (100) TO (900);
CREATE FOREIGN TABLE "old ones" PARTITION OF parts FOR VALUES FROM (0) TO (100)
    SERVER billing OPTIONS (table_name 'invoices');
INSERT INTO parts SELECT generate_series(100, 199);
CREATE TABLE orders (n int);
CREATE FOREIGN TABLE archived () INHERITS (orders) SERVER billing OPTIONS (table_name 'invoices');
CREATE MATERIALIZED VIEW near AS TABLE recent;
CREATE MATERIALIZED VIEW far AS TABLE archived;
CREATE MATERIALIZED VIEW farther AS TABLE far;
CREATE FUNCTION bill() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
    PERFORM public.dblink_exec('{dsn}', 'INSERT INTO invoices VALUES (9)'); RETURN NEW; END$$;
CREATE TRIGGER bill AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION bill();
CREATE SUBSCRIPTION feed CONNECTION '{dsn}' PUBLICATION p WITH (connect = false);
"""


@pytest.fixture
def production(servers):
    server = servers(settings="log_connections = on")
    server.sql(LINKED.format(folder=server.folder, user=server.user, dsn=server.dsn))
    return server


def dump(server, *options):
    server.run("pg_dump", "--host", server.folder, "--file=shop.dump", *options, "shop")
    return server.folder / "shop.dump"


def connections(server):
    return (server.folder / "log").read_text().count("connection received")


@pytest.mark.parametrize("user", ["as it is", "ordinary"])
def test_a_process_behind_the_barrier_and_its_children_can_only_listen(user):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX) as unix,
    ):
        udp.bind(("127.0.0.1", 0))
        ports = [str(each.getsockname()[1]) for each in (tcp, udp)]
        unix.bind(f"\0{ports[0]}")
        unix.listen()
        command = [sys.executable, "-c", WAYS_OUT, *ports, user]
        before, after = map(str.split, subprocess.check_output(command, text=True, cwd=CHECKOUT).splitlines())
    assert ({"tcp", "unix", "udp", "pair", "listening"} <= set(before), after) == (True, ["listening"])


@pytest.mark.parametrize("options", [["--format=custom"], [], ["--inserts"]], ids=["archive", "plain", "inserts"])
def test_a_dump_with_foreign_rows_and_partitions_is_restored_without_a_connection(lab, production, options):
    file = dump(production, "--include-foreign-data=billing", *options)
    before, loaded = connections(production), restorer(lab, production.bindir)(dump=file, name="shop")
    assert connections(production) == before
    facts = [
        "SELECT count(*) FROM parts WHERE n >= 100",
        "SELECT count(*) FROM pg_inherits",
        "SELECT count(*) FROM pg_stats WHERE tablename = 'parts'",
        "SELECT string_agg(matviewname, ',') FROM pg_matviews WHERE ispopulated",
        "SELECT (SELECT count(*) FROM pg_subscription) + (SELECT count(*) FROM pg_user_mappings)",
    ]
    assert [ask(production, loaded, fact) for fact in facts] == ["100", "3", "1", "near", "0"]


@pytest.mark.parametrize("options", [["--format=custom"], []], ids=["archive", "plain"])
def test_what_only_a_superuser_can_own_is_restored_and_its_owner_gains_no_rights(lab, production, options):
    production.sql(f"""\\connect shop
        CREATE ROLE admin SUPERUSER;
        SET ROLE admin;
        CREATE FUNCTION audit() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END';
        CREATE EVENT TRIGGER audit ON ddl_command_end EXECUTE FUNCTION audit();
        CREATE FOREIGN DATA WRAPPER own;
        CREATE PUBLICATION everything FOR ALL TABLES;
        CREATE SUBSCRIPTION more CONNECTION '{production.dsn}' PUBLICATION p WITH (connect = false);""")
    loaded = restorer(lab, production.bindir)(dump=dump(production, *options))
    owner = "SELECT concat(rolname, ' ', rolsuper) FROM pg_event_trigger JOIN pg_roles r ON r.oid = evtowner"
    assert ask(production, loaded, owner) == "admin f"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("CREATE EXTENSION dblink; SELECT dblink_exec('{dsn}', 'DROP TABLE invoices');", "the copy is cut off"),
        ("SELECT 1; \\connect '{dsn}'\nDROP TABLE invoices;", "line 2 of the dump has a command of psql's"),
        ("\\! psql '{dsn}' -c 'DROP TABLE invoices'", "database.allow_outbound: true"),
    ],
)
def test_what_a_dump_runs_cannot_reach_production(lab, production, line, cause):
    file = lab.write("edited.sql", f"\\set ON_ERROR_STOP on\n{line.format(dsn=production.dsn)}\n")
    with pytest.raises(LabError, match=cause):
        restorer(lab, production.bindir)(dump=file)
    assert production.sql("SELECT count(*) FROM invoices") == "3"


def test_dblinks_wish_for_a_password_is_told_as_the_cut_that_it_is(production):
    production.sql("CREATE ROLE ordinary")
    linking = f"CREATE EXTENSION IF NOT EXISTS dblink; SET ROLE ordinary; SELECT dblink_exec($${production.dsn}$$, '')"
    with psycopg.connect(production.dsn) as connection, pytest.raises(psycopg.Error, match="password") as caught:
        connection.execute(linking)
    assert discreet_text(f"ERROR:  {caught.value.diag.message_primary}").endswith(CUT_OFF)


def test_a_host_that_cannot_enforce_it_refuses_and_names_the_key(lab, system_engine, monkeypatch):
    monkeypatch.setattr(barrier, "CALLS", {})
    restore, file = restorer(lab, system_engine), lab.write("own.sql", "CREATE TABLE t ();\n")
    with pytest.raises(LabError, match=r"`database\.allow_outbound: true` accepts the risk"):
        restore(dump=file)
    assert restore(dump=file, allow_outbound=True).database["name"] == "app"


def test_no_trigger_or_program_reaches_production_from_a_trial_unless_that_is_allowed(lab, production):
    program = f"{production.bindir}/psql '{production.dsn}' -c 'DELETE FROM invoices' || true"
    keys = {"engine": "system", "settings": SMALL, "database": {"dump": str(dump(production, "--format=custom"))}}
    keys["database"]["user"] = SUPERUSER  # dblink lets nobody else in without a password.
    workload = {"script": {"sql": "INSERT INTO orders VALUES (1)"}, "transactions": 2}
    running, before = f"COPY (SELECT WHERE false) TO PROGRAM $${program}$$", connections(production)
    (trial,) = lab.json(
        "run", lab.matrix(workload=workload | {"setup": running, "prepare": running}, **keys), status=1
    )["trials"]
    assert connections(production) == before
    assert "it needs another server, and the copy is cut off" in trial["error"]
    keys["database"]["allow_outbound"] = True
    lab.run("run", lab.matrix(workload=workload | {"clients": 1}, **keys))
    assert production.sql("SELECT count(*) FROM invoices") == "5"


@pytest.mark.slow
def test_pg_crons_jobs_are_restored_and_cannot_reach_production(lab, servers, system_engine):
    if not os.path.exists(system_engine.parent / "lib" / "pg_cron.so"):
        pytest.skip("pg_cron is not installed")
    source = servers(settings="shared_preload_libraries = pg_cron\nlog_connections = on")
    source.sql(
        f"""CREATE EXTENSION pg_cron; CREATE TABLE ticks (); SELECT cron.schedule('* * * * *', 'DROP TABLE ticks');
        UPDATE cron.job SET nodename = '{source.folder}', schedule = '@reboot'"""
    )
    source.run("pg_dump", "--host", source.folder, "--format=custom", "--file=cron.dump", "postgres")
    tried = "SELECT pg_sleep(1); SELECT 1 / count(*) FROM cron.job_run_details WHERE status = 'failed'"
    matrix = lab.matrix(
        engine="system",
        database={"dump": str(source.folder / "cron.dump")},
        settings=SMALL | {"shared_preload_libraries": "pg_cron"},
        workload={"script": {"sql": "TABLE ticks"}, "duration": "1s", "prepare": f"SELECT pg_sleep(2); {tried}"},
    )
    before = connections(source)
    lab.run("run", matrix)
    assert connections(source) == before
