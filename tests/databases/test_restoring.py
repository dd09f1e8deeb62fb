"""Dumps and backups that a real server wrote, restored by the agent as provisioning does it."""

import contextlib
import gzip
import os

import pytest

from pgdyno.errors import BadInput
from pgdyno_agent.databases.roles import from_globals
from pgdyno_agent.formats.errors import LabError, Refused
from restored import ask, restorer
from shop import SECRET, Shop

AS_IN_THE_SOURCE = {"name": "shop", "owner": "Shop Owner", "locale": "sv-SE", "locale_provider": "icu"}
# The first three leave out a schema. The next three lack IMMUTABLE, which an index forgives only if it can inline them.
FUNCTIONS = """
CREATE FUNCTION is_known(int) RETURNS bool STABLE LANGUAGE sql AS 'SELECT $1 < 9 OR EXISTS (SELECT FROM customers)';
CREATE FUNCTION hashed(text) RETURNS bytea IMMUTABLE LANGUAGE sql AS $$SELECT digest($1, 'md5')$$;
CREATE FUNCTION is_hashed(text) RETURNS bool LANGUAGE plpgsql AS 'BEGIN RETURN hashed($1) IS NOT NULL; END';
CREATE FUNCTION tidy(text) RETURNS text LANGUAGE sql AS 'SELECT lower($1)';
CREATE FUNCTION "Initial"(text) RETURNS text LANGUAGE sql AS 'SELECT left(store.tidy($1), 1)';
CREATE FUNCTION doubled(anyelement) RETURNS anyelement LANGUAGE sql AS 'SELECT $1 + $1';
CREATE FUNCTION own() RETURNS int LANGUAGE plpgsql SET search_path = public AS 'BEGIN RETURN 1; END';
CREATE FUNCTION quick() RETURNS int LANGUAGE plpgsql SET work_mem = '9MB' AS 'BEGIN RETURN 1; END';
CREATE TABLE notes (
    id int CHECK (is_known(id)), body text CHECK (is_hashed(body)),
    hash bytea GENERATED ALWAYS AS (hashed(body)) STORED);
INSERT INTO notes VALUES (1, 'One'), (2, 'Two');
CREATE INDEX ON notes (hashed(body), tidy(body), "Initial"(body), doubled(id));
CREATE EXTENSION earthdistance SCHEMA public CASCADE;
CREATE INDEX ON notes USING gist (ll_to_earth(id, id));
CREATE MATERIALIZED VIEW known AS SELECT id FROM notes WHERE is_known(id);
"""


@pytest.fixture
def restore(lab, system_engine):
    return restorer(lab, system_engine)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("shop.dump", ["--format=custom"]),
        ("shop.dir", ["--format=directory"]),
        ("shop.tar", ["--format=tar"]),
        ("shop.sql.gz", ["--create", "--clean", "--compress=1"]),
        ("authorized.sql", ["--create", "--use-set-session-authorization"]),
    ],
)
def test_each_format_gives_the_database_as_it_was(restore, shop, name, options):
    loaded = restore(dump=shop.dump(name, *options), globals=shop.globals, user="app")
    assert loaded.database.items() >= AS_IN_THE_SOURCE.items()
    assert loaded.database["extensions"] == ["pg_trgm", "pgcrypto", "uuid-ossp"]
    assert loaded.database["own_settings"] == ["search_path", "temp_buffers"]
    facts = """SELECT concat_ws(' ', (SELECT count(*) FROM store.orders), pg_has_role('app', 'readers', 'member'),
        (SELECT count(rolpassword) FROM pg_authid), (SELECT relallvisible > 0 FROM pg_class WHERE relname = 'orders_0'),
        (SELECT count(*) FROM pg_stats WHERE tablename = 'orders'))"""
    assert ask(shop, loaded, " ".join(facts.split())) == "20000 t 0 t 3"


@pytest.mark.parametrize("kind", ["custom", "plain"])
def test_functions_as_applications_write_them_are_restored_unchanged(restore, system_engine, kind):
    """The plain dump lacks the database's search_path."""
    facts = """SELECT concat_ws(' ', (SELECT count(*) FROM store.known), (SELECT count(*) FROM pg_event_trigger),
        (SELECT string_agg(concat(proname, proconfig), ' ' ORDER BY proname) FROM pg_proc
         WHERE oid >= 16384 AND (probin IS NULL OR proconfig IS NOT NULL)))"""
    with contextlib.closing(Shop(system_engine)) as own:
        own.sql(FUNCTIONS)
        loaded = restore({"setup": "DELETE FROM store.notes WHERE id = 1"}, dump=own.dump(kind, f"--format={kind}"))
        assert ask(own, loaded, " ".join(facts.split())) == own.sql(facts)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="pg_restore skips the WAL only when it has jobs")
def test_an_archives_rows_are_restored_without_wal(restore, system_engine):
    with contextlib.closing(Shop(system_engine)) as own:
        own.sql("CREATE TABLE wide AS SELECT repeat('x', 1900) FROM generate_series(1, 100000)")
        loaded = restore(dump=own.dump("wide", "--format=custom"))
    assert int(loaded.wal_segment[-8:], 16) * loaded.wal_segment_size < loaded.size / 2


def test_the_same_data_is_restored_once_whatever_its_file_or_the_setup(restore, shop, lab):
    first = restore(dump=shop.dump("shop.dump", "--format=custom"))
    again = restore(dump=shop.dump("later.dump", "--format=custom"))
    adapted = restore({"setup": "DELETE FROM orders"}, dump=shop.dump("shop.dump", "--format=custom"))
    assert (first.data, first.login) == (again.data, ("shop", "Shop Owner"))
    assert (adapted.data != first.data, len(list(lab.state.glob("kept/databases/*")))) == (True, 1)
    assert [ask(shop, each, "SELECT count(*) FROM store.orders") for each in (adapted, first)] == ["0", "20000"]


def test_a_dump_without_a_name_owners_or_locale_takes_them_from_the_matrix(restore, shop):
    bare = shop.dump("bare.sql", "--no-owner", "--no-acl", "--clean")
    loaded = restore(dump=bare, name="postgres", user="O'Neil", locale="de_DE.UTF-8")
    assert [loaded.database[key] for key in ("name", "owner", "locale")] == ["postgres", "O'Neil", "de_DE.UTF-8"]
    query = "SELECT concat_ws(' ', tableowner, 'ä' < 'b', (SELECT rolsuper FROM pg_roles WHERE rolname = tableowner))"
    assert ask(shop, loaded, f"{query} FROM pg_tables WHERE tablename = 'orders'") == "O'Neil t f"


@pytest.mark.parametrize("options", [[], ["--format=tar", "--gzip"]], ids=["plain", "tar"])
def test_a_base_backup_is_recovered_and_cut_off_from_its_source(restore, system_engine, options):
    with contextlib.closing(Shop(system_engine)) as own:
        own.run("pg_basebackup", "--checkpoint=fast", "--format=tar", "--pgdata=spaced")
        with pytest.raises(BadInput, match="has tablespaces"):
            restore(backup=own.folder / "spaced")
        own.sql(
            """ALTER INDEX customers_email_idx SET TABLESPACE pg_default; DROP TABLESPACE fast;
            CREATE SUBSCRIPTION feed CONNECTION 'host=/nonexistent' PUBLICATION p WITH (connect = false);
            CREATE EXTENSION postgres_fdw; CREATE SERVER other FOREIGN DATA WRAPPER postgres_fdw;
            CREATE USER MAPPING FOR app SERVER other"""
        )
        own.run("pg_basebackup", "--checkpoint=fast", "--write-recovery-conf", *options, "--pgdata=backup")
        loaded = restore(backup=own.folder / "backup")
        tables = ("store.orders", "pg_subscription", "pg_user_mappings")
        assert [ask(own, loaded, f"SELECT count(*) FROM {name}") for name in tables] == ["20000", "0", "0"]
    assert loaded.database.items() >= AS_IN_THE_SOURCE.items()
    assert not [*loaded.data.glob("*.signal"), *loaded.data.glob("postgresql.auto.conf")]


@pytest.mark.parametrize(
    ("edit", "keys", "message"),
    [
        (lambda text: text.replace("pg_trgm WITH", "unheard_of WITH"), {}, "needs the extension unheard_of"),
        (
            lambda text: text.replace("database version 1", "database version 9"),
            {},
            r"from PostgreSQL 9\d, which is newer",
        ),
        (lambda text: text[: text.index(f"{SECRET}500")], {}, "cut short"),
        (lambda text: text[: text.rindex("ALTER TABLE")], {}, "cut short"),
        (lambda text: text.replace("\n7\t" + SECRET, f"\n{SECRET}\t"), {}, "invalid input syntax for type integer$"),
        (lambda text: text, {"user": "nobody"}, "there is no role nobody; there are .*app"),
        (lambda text: text, {"locale": "xx_XX.UTF-8"}, "the locale xx_XX.UTF-8 cannot be made"),
        (lambda text: text, {"settings": {"search_path": "x"}}, "settings.search_path: the database shop or the role"),
    ],
)
def test_what_cannot_work_is_named_without_a_row(restore, shop, lab, edit, keys, message):
    text = gzip.decompress(shop.dump("shop.sql.gz", "--create", "--clean", "--compress=1").read_bytes()).decode()
    with pytest.raises(LabError, match=message) as caught:
        restore(dump=lab.write("edited.sql", edit(text)), **keys)
    assert (SECRET in str(caught.value), list(lab.state.glob("kept/databases/.*")), lab.processes()) == (False, [], {})


def test_a_role_that_cannot_be_read_is_named_and_not_passed_over(tmp_path):
    (file := tmp_path / "globals.sql").write_bytes(b"CREATE ROLE app;\rCREATE ROLE other;\r")
    assert from_globals(file)[1] == {"app", "other"}
    file.write_text("CREATE ROLE app;\nCREATE\N{NO-BREAK SPACE}ROLE other;\n")
    with pytest.raises(Refused, match="line 2"):
        from_globals(file)
