import json
import os
import textwrap

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pgdyno.errors import BadInput
from pgdyno.importing.options import Options
from pgdyno.importing.pipeline import inspect
from pgdyno.importing.readers.conf import read_conf
from pgdyno.importing.readers.server_log import read_server_log
from pgdyno.inputs import source as sources
from pgdyno_agent.formats import conf
from printouts import EPOCH, complete, fsync_table, read, stamp, write

reusing_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def csv_line(time, level, text):
    quoted = text.replace('"', '""')
    return f'{stamp(time)} UTC,,,7,,6a.1f,1,,{stamp(EPOCH - 99)[:-4]} UTC,,0,{level},00000,"{quoted}",,,,,,,,,""'


def stderr_line(prefix):
    return lambda time, level, text: f"{prefix(time)}{level}:  {text}".replace("\n", "\n\t")


FORMATS = {
    "default": stderr_line(lambda time: f"{stamp(time)} UTC [7] "),
    "session first": stderr_line(lambda time: f"{stamp(EPOCH - 99)[:-4]} UTC 10.0.0.1 {stamp(time)} UTC [7-1] u=,d= "),
    "epoch": stderr_line(lambda time: f"{time:.3f} [7] "),
    "summer time": stderr_line(lambda time: f"{stamp(time + 7200)} CEST::@:[7]:"),
    "offset": stderr_line(lambda time: f"< {stamp(time + 19800)} +0530 >"),
    "csvlog": csv_line,
    "jsonlog": lambda time, level, text: json.dumps(
        {"timestamp": f"{stamp(time)} UTC", "error_severity": level, "message": text}
    ),
    "docker": lambda time, level, text: json.dumps(
        {"log": f"{level}:  {text}\n", "time": stamp(time).replace(" ", "T") + "Z"}
    ),
    "wrapped": lambda time, level, text: textwrap.indent(
        textwrap.fill(f"{stamp(time)} UTC {level}:  {text}", 45), "> "
    ),
}
DECOY = f"statement: SELECT '\n{stamp(EPOCH)} UTC LOG:  {complete(999)}'"


@reusing_folder
@given(
    st.lists(st.tuples(st.integers(0, 10**7), st.integers(0, 10**6)), min_size=1, max_size=4),
    st.sampled_from(list(FORMATS)),
    st.sampled_from([97, 1 << 18]),
)
def test_checkpoints_are_found_in_any_format_and_statements_are_not_taken_for_them(
    tmp_path, monkeypatch, rows, form, block
):
    monkeypatch.setattr(sources, "BLOCK_BYTES", block)
    line, lines = FORMATS[form], []
    for number, (buffers, milliseconds) in enumerate(rows):
        lines += [line(EPOCH + 2000 * number, "LOG", "checkpoint starting: wal")]
        lines += [line(EPOCH, "ERROR", "checkpoint starting: time"), line(EPOCH, "LOG", DECOY)] * (form != "wrapped")
        lines += [line(EPOCH + 2000 * number + 1500, "LOG", complete(buffers, milliseconds / 1000))]
    log = read_server_log(sources.source_at(write(tmp_path, "log", "\r\n".join(lines))))
    assert [(start["time"], start["cause"]) for start in log.events[::2]] == [
        (EPOCH + 2000 * n, "wal") for n in range(len(rows))
    ]
    assert [(end["buffers"], end["write_s"], end["distance_bytes"]) for end in log.events[1::2]] == [
        (buffers, milliseconds / 1000, 10 << 20) for buffers, milliseconds in rows
    ]
    assert log.unreadable == 0


RUSSIAN = (
    "СООБЩЕНИЕ:  начата контрольная точка: time\n"
    "СООБЩЕНИЕ:  контрольная точка завершена: записано буферов: 41 (0.3%); "
    "удалено: 0; запись=4.100 сек., синхр.=0.020 сек., всего=4.130 сек.\n"
)


@pytest.mark.parametrize(
    "text",
    [
        "LOG:  Checkpoint beginnt: time\nLOG:  Checkpoint komplett: 41 Puffer geschrieben (0.3%), 3 SLRU-Puffer "
        "geschrieben; 0 entfernt; Schreiben=4,100 s, Sync=0,020 s, gesamt=4,130 s\n",
        RUSSIAN,
        RUSSIAN.encode("cp1251"),
        f"restartpoint starting: time\n```\n{complete(41, 4.1).replace('checkpoint', 'restartpoint')}\n...\n",
        f"{stamp(EPOCH)} UTC LOG:  checkpoint starting: time {stamp(EPOCH + 4)} UTC LOG:  {complete(41, 4.1)}",
        json.dumps([{"message": text, "ts": EPOCH} for text in ("checkpoint starting: time", complete(41, 4.1))]),
    ],
)
def test_translated_trimmed_and_flattened_logs(tmp_path, text):
    found = read(tmp_path, text)
    assert (found["buffers"], found["write_s"], found["sync_s"], found["causes"]) == ([41], [4.1], [0.02], ["time"])


def test_a_message_broken_inside_a_number_is_counted_and_not_read(tmp_path):
    broken = [complete(13115).replace("131", "131\n"), complete().replace("=1.5", "=1.\n5"), complete(7)]
    found = read(tmp_path, "".join(f"LOG:  {message}\n" for message in broken))
    assert (found["buffers"], found["unreadable_lines"]) == ([7], 2)


@reusing_folder
@given(
    st.dictionaries(
        st.from_regex(r"[a-h]{1,5}_[a-z]{1,5}", fullmatch=True),
        st.text(st.characters(codec="utf-8", exclude_characters="\0")),
    )
)
def test_a_conf_that_the_lab_writes_reads_back(tmp_path, values):
    assert read_conf(write(tmp_path, "x.conf", conf.render(values))).settings == values


def test_includes_are_read_in_order_and_alter_system_is_last(tmp_path):
    main = (
        "My notes\nWork_Mem 1MB\nmax_wal_size=1GB # a 'note'\ninclude_dir 'conf.d'\nfsync = on\ninclude 'gone.conf'\n"
    )
    write(tmp_path, "conf.d/10-b.conf", "work_mem = 3MB\nfsync = off\ninclude '../more.inc'\nwal_buffers = 1MB\n")
    write(tmp_path, "conf.d/02-a.conf", "work_mem = 2MB\n")
    write(tmp_path, "conf.d/20-c.conf.old", "work_mem = 9MB\n")
    write(tmp_path, "more.inc", "a.b = 'it''s # here'\n")
    write(tmp_path, "postgresql.auto.conf", "max_wal_size = '8GB'\n")
    found = read_conf(write(tmp_path, "postgresql.conf", main + "wal_buffers = 16 MB\n"))
    assert found.settings == {"work_mem": "3MB", "max_wal_size": "8GB", "fsync": "on", "a.b": "it's # here"}
    assert ("'gone.conf' was not found" in found.warnings[0], "2 lines could not be read" in found.warnings[1]) == (
        True,
        True,
    )
    whole = inspect([tmp_path])
    assert (whole["kind"], whole["settings"]) == ("conf", found.settings)


@pytest.mark.parametrize(
    "line",
    [
        "include '../secret.conf'",
        "include '{}/secret.conf'",
        "include_dir '..'",
        "include 'link.conf'",
        "include_dir '.'",
    ],
)
def test_an_uploads_includes_stay_inside_it(tmp_path, line):
    secret, upload = write(tmp_path, "secret.conf", "work_mem = 9MB\n"), tmp_path / "upload"
    write(upload, "main", f"fsync = on\n{line.format(tmp_path)}\n")
    os.symlink(secret, upload / "link.conf")
    found = inspect([upload], Options(), upload)
    assert (found["settings"], "outside the upload" in found["warnings"][0]) == ({"fsync": "on"}, True)
    assert found["warnings"][0].startswith("main, line 2")
    assert read_conf(upload / "main").settings["work_mem"] == "9MB"


def test_include_loops_and_avalanches_are_refused(tmp_path):
    with pytest.raises(BadInput, match="includes itself"):
        read_conf(write(tmp_path, "a.conf", "include 'a.conf'"))
    for level in range(9):
        write(tmp_path, f"{level}.conf", f"include '{level + 1}.conf'\n" * 50)
    with pytest.raises(BadInput, match="500 files"):
        read_conf(tmp_path / "0.conf")


FAST = fsync_table("one", open_datasync=2100, fdatasync=2000) + fsync_table("two", open_datasync=1000, fdatasync=1900)


@pytest.mark.parametrize(
    ("text", "labels", "verdict", "method"),
    [
        (FAST, {}, "unknown", "fdatasync"),
        (FAST, {"disk": "7200 RPM"}, "suspect", None),
        (FAST, {"disk": "hdd"}, "suspect", None),
        (FAST, {"disk": "battery"}, "honoured", "fdatasync"),
        (FAST, {"disk": "ssd", "storage.write_cache": "on"}, "unknown", "fdatasync"),
        (FAST, {"disk": "ssd", "storage.mount_options": "noatime,nobarrier"}, "suspect", None),
        (fsync_table("one", fdatasync=110), {"disk": "hdd", "disk.rpm": "7.2k"}, "honoured", "fdatasync"),
        (fsync_table("one", fdatasync=9000, fsync_writethrough=90), {"disk": "ssd"}, "suspect", "fsync_writethrough"),
    ],
)
def test_pg_test_fsync_is_judged_as_a_probe_is(tmp_path, text, labels, verdict, method):
    found = read(tmp_path, text, labels=labels)
    assert (found["verdict"], found["wal_sync_method"], bool(found["warnings"])) == (verdict, method, not labels)


LATER = "  1 * 16kB write open_sync 5.000 ops/sec\n  write, close, fsync 7.000 ops/sec\n"


@pytest.mark.parametrize(
    "text",
    [
        FAST + LATER,
        FAST.replace(".", ",") + LATER,
        FAST.replace("2000.000", "2,000").replace("2100.000", "2,100.0"),
        FAST.replace("\n", " "),
        FAST.partition("\n")[2],
        FAST.replace("using", "mit").replace("ops/sec", "Op./s") + LATER,
        "".join(line[:52] + "\n" for line in FAST.splitlines()),
        FAST + fsync_table("one", fdatasync=5),
    ],
)
def test_pg_test_fsync_as_people_have_it(tmp_path, text):
    found = read(tmp_path, text)
    rates = [
        {method: rate for method, rate in found[table].items() if rate}
        for table in ("one_write_ops_per_s", "two_writes_ops_per_s")
    ]
    assert rates == [{"open_datasync": 2100, "fdatasync": 2000}, {"open_datasync": 1000, "fdatasync": 1900}]
