"""Settings, counts, results and workbooks as people have them."""

import bz2
import io
import lzma
import subprocess
import sys
import tarfile
import zipfile

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from odf import opendocument, table, text
from xopen import xopen

from dashboard import client_of, upload
from lab import CHECKOUT
from pgdyno.errors import BadInput
from pgdyno.importing.pipeline import inspect
from pgdyno.importing.readers.pgbench_text import MAX_RUNS
from pgdyno.inputs.source import source_at
from pgdyno.inputs.spreadsheet import MAX_ROWS
from printouts import read, summary, write

FIELD = CHECKOUT.parent / "shared" / "samples" / "field"
ROWS = [["Run", "max_wal_size", "Server", "Throughput (TPS)", "Avg latency (ms)", "TPM"]]
ROWS += [[n, size, "Zürich", 1000 + n + 0.125, 1.234, 7] for n in (1, 2) for size in ("1GB", "8GB")]
TABLE = "\n".join(",".join(map(str, row)) for row in ROWS)
RIGHT = {"repeat": 1, "host": "Zürich", "state": "done", "factors": {"settings.max_wal_size": "1GB"}}
RIGHT |= {"metrics": {"tps": 1001.125, "mean_ms": 1.234}}
LISTING = "SELECT name, setting, unit, short_desc FROM pg_settings"


@pytest.mark.slow
@pytest.mark.skipif(not FIELD.exists(), reason="the samples are not beside the checkout")
def test_the_samples_from_bug_reports():
    checked = subprocess.run([sys.executable, FIELD / "check.py"], cwd=CHECKOUT, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout


def xlsx(**sheets):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the runs"])
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(packed := io.BytesIO())
    return packed.getvalue()


def ods(rows):
    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Runs")
    for row in rows:
        sheet.addElement(line := table.TableRow())
        for value in row:
            kind = {"valuetype": "string"} if isinstance(value, str) else {"valuetype": "float", "value": value}
            line.addElement(cell := table.TableCell(**kind))
            cell.addElement(text.P(text=str(value)))
    book.spreadsheet.addElement(sheet)
    book.write(packed := io.BytesIO())
    return packed.getvalue()


def zstd(content):
    with xopen(packed := io.BytesIO(), "wb", format="zst", threads=0) as file:
        file.write(content)
    return packed.getvalue()


SAVED = {
    "plain": TABLE.encode,
    "utf-16": lambda: TABLE.replace(",", "\t").encode("utf-16"),
    "big-endian": lambda: ("\ufeff" + TABLE).encode("utf-16-be"),
    "windows-1252": lambda: TABLE.encode("cp1252"),
    "xz": lambda: lzma.compress(TABLE.encode("utf-16")),
    "bzip2": lambda: bz2.compress(TABLE.encode()),
    "zstd": lambda: zstd(TABLE.encode()),
    "xlsx": lambda: xlsx(Runs=[["Results"], [], *ROWS]),
    "ods": lambda: ods(ROWS),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_with_other_names_gives_the_same_however_it_is_saved(tmp_path, form):
    found = read(tmp_path, SAVED[form]())
    assert (found["trials"], found["rows"][0], "left out: TPM" in found["warnings"][0]) == (4, RIGHT, True)


@pytest.mark.parametrize("form", ["xz", "bzip2", "zstd", "xlsx", "ods"])
def test_one_that_is_cut_short_is_refused(tmp_path, form):
    with pytest.raises(BadInput, match="damaged"):
        read(tmp_path, SAVED[form]()[:-30], f"runs.{form}")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters(codec="utf-8", categories=["L", "N", "P", "S"]), min_size=1), st.integers(0, 3000))
def test_utf_8_is_never_taken_for_anything_else(tmp_path, words, padding):
    content = f"{'1,2,3' * padding}\n{words}\n"
    assert source_at(write(tmp_path, "text", content)).text() == content


def test_sheets_that_repeat_each_other_need_a_label(tmp_path):
    book = xlsx(before=ROWS, after=[ROWS[0], *([*row[:3], 5, *row[4:]] for row in ROWS[1:])])
    with pytest.raises(BadInput, match=r"variant=\{file\}"):
        read(tmp_path, book, "runs.xlsx")
    assert read(tmp_path, book, "runs.xlsx", labels={"variant": "{file}"})["trials"] == 8


def test_what_unpacks_to_far_more_than_its_size_is_refused(tmp_path):
    with zipfile.ZipFile(bomb := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(40 << 20))
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(sparse := io.BytesIO())
    for content, cause in ((bomb, "unpacks to more"), (sparse, "too many cells|Cell limit")):
        with pytest.raises(BadInput, match=cause):
            read(tmp_path, content.getvalue(), "runs.xlsx")
    with pytest.raises(BadInput, match="expands over 100 times"):
        read(tmp_path, zstd(b"LOG:  checkpoint starting: time\n" + bytes(40 << 20).replace(b"\0", b"\n")))
    assert upload(client_of(tmp_path / "home"), {"runs.zip": bomb.getvalue()}).status_code == 413


@pytest.mark.parametrize("ending", ["xz", "bz2", "gz"])
def test_an_upload_may_be_any_tar_archive(tmp_path, ending):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=f"w:{ending}") as archive:
        archive.add(write(tmp_path, "runs.csv", TABLE), "runs.csv")
    assert upload(client_of(tmp_path / "home"), {f"runs.tar.{ending}": packed.getvalue()}).json["imported"] == 4


def test_limits_are_exact(tmp_path):
    runs = [
        f"number of clients: 1\ntps = {n}.000000 (without initial connection time)\n" for n in range(1, MAX_RUNS + 2)
    ]
    assert len(read(tmp_path, "".join(runs[1:]))["runs"]) == MAX_RUNS
    rows = "\n\n\nrepeat,tps\n" + "".join(f"{n},5\n" for n in range(MAX_ROWS + 1))
    for content in ("".join(runs), rows):
        with pytest.raises(BadInput, match="limit of"):
            read(tmp_path, content)
    with pytest.raises(BadInput, match="5,000 files"):
        inspect([write(tmp_path, f"many/{n}", "") for n in range(5001)])
    client = client_of(tmp_path / "home")
    assert [upload(client, {f"{'a/' * n}runs.csv": TABLE}).status_code for n in (20, 21)] == [201, 400]
    assert [upload(client, {f"{n}": summary(5) for n in range(most)}).status_code for most in (500, 501)] == [201, 413]


@pytest.mark.parametrize(
    "options",
    [[], ["-x"], ["-A"], ["-At"], ["--csv"], ["-P", "border=2", "-P", "linestyle=unicode"], ["-x", "-P", "border=2"]],
    ids=" ".join,
)
def test_settings_and_counts_as_a_real_psql_prints_them(tmp_path, shop, options):
    def printed(query):
        return read(tmp_path, shop.run("psql", "-X", *options, "-c", query, "postgres"))

    wanted = {name: shop.sql(f"SHOW {name}", "postgres").strip() for name in ("shared_buffers", "checkpoint_timeout")}
    for found in map(printed, ("SHOW ALL", LISTING)):
        assert (found["kind"], wanted.items() <= found["settings"].items()) == ("conf", True)
        assert not found["settings"].keys() & {"block_size", "server_version", "name"}
    if options != ["-At"]:
        counts = printed("SELECT 1437 AS num_timed, 3926 AS num_requested, now() AS stats_reset")
        assert (counts["checkpoints_timed"], counts["checkpoints_requested"]) == (1437, 3926)
        assert printed("SHOW shared_buffers")["settings"] == {"shared_buffers": wanted["shared_buffers"]}


@pytest.mark.parametrize(
    "content",
    [
        "-- ALTER SYSTEM SET fsync = off;\nalter system set\n  Work_Mem to '4MB';\ndb=# ALTER SYSTEM SET jit=off;\n"
        "ALTER SYSTEM SET port = 1; ALTER SYSTEM RESET port;\nSELECT pg_reload_conf();",
        "bootstrap:\n  dcs:\n    ttl: 30\n    postgresql:\n      parameters: {work_mem: 1MB, jit: off}\n"
        "postgresql:\n  parameters:\n    work_mem: 4MB\n",
        "kind: Secret\n---\nkind: Cluster\nspec:\n postgresql:\n  parameters:\n   work_mem: '4MB'\n   jit: 'off'\n",
        '{"ttl": 30, "postgresql": {"parameters": {"work_mem": "4MB", "jit": "off"}}}',
        "WORK_MEM=4MB\nJIT=off\n",
    ],
)
def test_settings_in_a_script_or_a_managers_file(tmp_path, content):
    assert read(tmp_path, content)["settings"] == {"work_mem": "4MB", "jit": "off"}


@pytest.mark.parametrize(
    "content",
    [
        "PORT=5432\nLOG_LEVEL=debug\nMAX_CONNECTIONS=10\nPOSTGRES_PASSWORD=x\n",
        "PORT=8080\n",
        "[mysqld]\nport = 3306\nmax_connections = 100\nlog_error = /var/log/x\n",
        "port = 3306\nmax_connections = 100\ninnodb_buffer_pool_size = 1G\nmax_allowed_packet = 16M\n",
        "vm.swappiness = 1\n",
    ],
)
def test_other_programs_configurations_are_refused(tmp_path, content):
    with pytest.raises(BadInput, match="not PostgreSQL's configuration"):
        read(tmp_path, content)


def test_failures_count_under_another_name(tmp_path):
    printed = summary(100).replace("number of failed transactions: 0", "number of errors: 25")
    assert read(tmp_path, printed)["runs"][0]["failed"] == 25


def test_a_real_sysbench(tmp_path, shop):
    command = [
        "sysbench",
        "oltp_point_select",
        "--db-driver=pgsql",
        f"--pgsql-host={shop.folder}",
        "--pgsql-db=postgres",
    ]
    command += [
        f"--pgsql-user={shop.sql('SELECT user', 'postgres').strip()}",
        "--threads=2",
        "--events=300",
        "--time=0",
    ]
    printed = [subprocess.check_output([*command, step], text=True) for step in ("prepare", "run", "cleanup")]
    (run,) = read(tmp_path, "".join(printed))["runs"]
    assert (run["transactions"], run["clients"], run["failed"], run["aborted"]) == (300, 2, 0, False)
    assert f"({run['tps']:.2f} per sec.)" in printed[1]


def test_hammerdb_in_both_word_orders(tmp_path):
    results = ("500 NOPM from 1200 PostgreSQL TPM", "1400 PostgreSQL TPM at 600 NOPM")
    log = "".join(
        f"Vuser 1:8 Active Virtual Users configured\nVuser 1:TEST RESULT : System achieved {r}\n" for r in results
    )
    assert [(run["notpm"], run["clients"]) for run in read(tmp_path, log)["runs"]] == [(500, 8), (600, 8)]
