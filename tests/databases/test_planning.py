"""What a matrix may say of the user's data, its scripts and its rate."""

import gzip

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import pgdyno
from pgdyno.errors import BadInput
from pgdyno.execution.callers import make_offer
from pgdyno.inputs.validation import Scope
from pgdyno.matrix.database import without_address
from pgdyno.matrix.matrix import parse
from pgdyno.matrix.plan import make_plan
from pgdyno.tuning.planning import plan_tuning
from pgdyno_agent.formats import passwords
from pgdyno_agent.formats.redaction import discreet_text

OWN = {"script": {"sql": "SELECT 1"}, "duration": "5s"}
LOG = (
    "2026-01-05 10:00:00.000 UTC [7] LOG:  statement: SELECT 1\n2026-01-05 10:01:40.000 UTC [7] LOG:  statement: END\n"
)
FILES = {
    "a.sql": b"CREATE TABLE t ();",
    "wide.sql": "CREATE TABLE t ();".encode("utf-16"),
    "a.zst": b"\x28\xb5\x2f\xfd...",
    "a.dump.gz": gzip.compress(b"PGDMP"),
    "empty.sql": b"\n",
    "backup/PG_VERSION": b"18\n",
    "live/PG_VERSION": b"18\n",
    "live/postmaster.pid": b"1\n",
    "a.log": LOG.encode(),
}


@pytest.fixture
def folder(tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    return tmp_path


def text(**keys):
    return yaml.safe_dump({"name": "m", "workload": OWN, **keys}).encode()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"database": "a.sql"}, "expected a mapping"),
        ({"database": {"dump": "a.sql", "backup": "backup"}}, "one of dump, from and backup"),
        ({"database": {"dump": "b.sql"}}, "there is no .*b.sql"),
        ({"database": {"dump": "wide.sql"}}, "UTF-16"),
        ({"database": {"dump": "a.zst"}}, "packed with zstd"),
        ({"database": {"dump": "a.dump.gz"}}, "inside gzip"),
        ({"database": {"dump": "empty.sql"}}, "is empty"),
        ({"database": {"dump": "backup"}}, "goes under database.backup"),
        ({"database": {"backup": "live"}}, "a running server"),
        ({"database": {"dump": "postgresql://u:hunter2@h/d"}}, "goes under database.from"),
        ({"database": {"from": "u:hunter2@h/d"}}, "expected a connection string"),
        ({"database.dump": "a.sql", "workload": {"duration": 5}}, "name your own scripts"),
        ({"database.dump": "a.sql", "workload": {"tool": "sysbench", "duration": 5}}, "only on its own tables"),
        ({"vary": {"database.dump": ["a.sql"]}}, "a matrix has one database"),
        ({"workload": {"tool": "replay", "log": "a.log"}}, "give the dump"),
        ({"database.dump": "a.sql", "workload": {"tool": "replay", "log": "a.sql"}}, "needs log_statement = all"),
        ({"database.dump": "a.sql", "workload": {"tool": "replay", "log": "a.log", "speed": "fast"}}, "expected max"),
        ({"workload": OWN | {"script": [{"name": "a", "sql": "x"}] * 2}}, "two scripts have the name a"),
        ({"workload": OWN | {"script": {"name": "a.b", "sql": "x"}}}, "letters, digits"),
        (
            {"workload": OWN | {"script": {"name": "pay", "sql": "x"}}, "limits": {"pey.p99_ms": 1}},
            "nearest valid one is pay",
        ),
        ({"objective": "max_rate"}, "needs a limit on a latency"),
        ({"objective": "max_rate", "limits": {"p99_ms": 5}, "workload": OWN | {"rate": 5}}, "leave workload.rate out"),
        ({"objective": "max_rate", "limits": {"mean_ms": 5}, "paired": True}, "max_rate runs on while a server rests"),
    ],
)
def test_mistakes_are_named(folder, keys, message):
    with pytest.raises(BadInput, match=message) as caught:
        make_plan(parse(text(**keys), Scope(folder)))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "limits", [{"pay.p99_ms": "1s"}, {"Pay": {"p99_ms": 1000}}, {"scripts": {"pay": {"p99_ms": {"max": 1000}}}}]
)
def test_a_scripts_limit_can_be_spelt_in_several_ways(folder, limits):
    scripts = [{"name": "pay", "sql": "x"}, "select-only", "a.sql@2", {"sql": "y"}]
    plan = make_plan(parse(text(workload=OWN | {"script": scripts}, limits=limits), Scope(folder)))
    assert plan["experiment"]["goal"]["limits"] == {"pay.p99_ms": {"max": 1000}}
    assert [each["name"] for each in plan["trials"][0]["workload"]["scripts"]] == [
        "pay",
        "select-only",
        "a",
        "script-4",
    ]


def test_a_replay_is_expected_to_take_its_logs_time_at_its_speed(folder):
    keys = {"database": {"dump": "a.sql"}, "workload": {"tool": "replay", "log": "a.log", "speed": "2x"}}
    assert make_plan(parse(text(**keys), Scope(folder)))["trials"][0]["workload"]["expected_s"] == 51


def test_plan_counts_a_searchs_trials(folder):
    search = plan_tuning(
        parse(text(tune={"trials": 12, "space": ["memory", "Planner"]}, settings={"jit": "on"}), Scope(folder)), 20
    )["tuning"]
    assert (search["expected_trials"], "work_mem" in search["names"], "jit" in search["names"]) == (27, True, False)


def test_a_request_may_name_only_offered_data(folder):
    (folder / "offered").mkdir()
    (folder / "offered" / "toc.dat").symlink_to(folder / "a.sql")
    (folder / "offered" / "outer").mkdir()
    (folder / "offered" / "inner").mkdir()
    (folder / "offered" / "outer" / "link").symlink_to(folder / "offered" / "inner")
    (folder / "offered" / "inner" / "link").symlink_to(folder / "a.sql")
    (folder / "offered" / "b.sql").write_bytes((folder / "a.sql").read_bytes())
    offer, replay = make_offer([], [str(folder / "offered")]), {"tool": "replay", "log": "../a.log"}
    for keys in (
        {"database": {"dump": "../a.sql"}},
        {"database": {"dump": "."}},
        {"database": {"dump": "outer"}},
        {"database": {"backup": "../backup"}},
        {"database": {"from": "host=db password=hunter2"}},
        {"database": {"from": "postgresql://u:hunter2@db/shop"}},
        {"database": {"from": "jdbc:postgresql://db/shop?password=hunter2"}},
        {"database": {"dump": "b.sql"}, "workload": replay},
    ):
        with pytest.raises(BadInput, match="not offered") as caught:
            pgdyno.Lab(folder, _caller=offer).plan(text(**keys))
        assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "matrix",
    [
        "database: {from: 'host=h password=x', user: a} # é",
        "\ufeff# é\r\nDatabase:\r\n  FROM: >\r\n    host=h\r\n    password=x\r\n  user: a\r\n",
        "database.from: host=h password=x\ndatabase.user: a",
    ],
)
def test_the_stored_matrix_lacks_only_the_address(matrix):
    stored, address = without_address(matrix.encode())
    assert (address, b"host" in stored, "(withheld)" in str(yaml.safe_load(stored))) == (
        "host=h password=x",
        False,
        True,
    )
    assert "'a'" in str(yaml.safe_load(stored))


@pytest.mark.parametrize(
    ("dsn", "rest", "password"),
    [
        ("postgresql://u:a%40b@h:5/d?sslmode=require", "postgresql://u@h:5/d?sslmode=require", "a@b"),
        ("postgres://h/d?password=x&user=u", "postgres://h/d?user=u", "x"),
        ("host=h password = 'a \\'b' user=u", "host=h  user=u", "a 'b"),
        ("postgres://u:x@h/d?password=y", "postgres://u@h/d", "y"),
        ("postgresql://h:5432/d", "postgresql://h:5432/d", None),
    ],
)
def test_a_password_stays_off_the_command_line(dsn, rest, password):
    assert passwords.split_off(dsn) == (rest, {"PGPASSWORD": password} if password else {})
    assert passwords.is_in(dsn) == bool(password)


@pytest.mark.parametrize(
    "address", ["https://me:secret@example.invalid/pg.git", f"https://{'t' * 40}@example.invalid/pg"]
)
def test_an_engines_address_cannot_carry_a_token(tmp_path, address):
    keys = {"name": "m", "workload": {"duration": 1}, "engine": "mine", "engines": {"mine": {"git": address}}}
    with pytest.raises(BadInput, match=r"^engines\.mine\.git: the URL has a password or a token") as caught:
        make_plan(parse(yaml.safe_dump(keys).encode(), Scope(tmp_path)))
    assert "example.invalid" not in str(caught.value)


@given(st.lists(st.sampled_from(["ROW", "\n", "\n\t", '"', " ", ": ", "ERROR:  ", "LOG:  "])).map("".join))
def test_nothing_that_a_message_quotes_is_kept(quoted):
    for message in (
        f'ERROR:  invalid input syntax for type integer: "{quoted}"',
        f"ERROR:  customer {quoted} is blocked",
        f"ERROR:  deadlock detected\nDETAIL:  {quoted}",
        f"LOG:  statement: {quoted}",
        f"NOTICE:  {quoted}",
    ):
        kept = discreet_text(f"1700000000.123 [5] {message}\n1700000001.000 [4] LOG:  checkpoint starting: wal\n")
        assert ("ROW" in kept, kept.endswith("checkpoint starting: wal")) == (False, True)


def test_an_engine_and_its_flags_keep_their_letter_case(folder):
    engines = {"gcc-O2": {"configure": "CFLAGS=-O2"}}
    (engine,) = make_plan(parse(text(engines=engines, engine="GCC-o2"), Scope(folder)))["engines"]
    assert (engine["name"], engine["configure"]) == ("gcc-O2", ["CFLAGS=-O2"])


@pytest.mark.parametrize(
    ("keys", "objective"), [({}, "mean_ms"), ({"workload.speed": "Max"}, "tps"), ({"objective": "p99_ms"}, "p99_ms")]
)
def test_a_replay_whose_log_sets_the_throughput_is_judged_by_latency(folder, keys, objective):
    workload = {"tool": "Replay", "log": "a.log"}
    assert parse(text(database={"dump": "a.sql"}, workload=workload, **keys), Scope(folder)).goal.objective == objective
