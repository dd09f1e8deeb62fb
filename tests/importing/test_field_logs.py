"""Logs as clouds, containers and other languages have them. None may be misread in silence."""

import csv
import datetime
import gettext
import io
import json
import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pgdyno.errors import BadInput
from pgdyno.history.checkpoint_history import History
from pgdyno.importing.options import Options
from pgdyno.importing.pipeline import import_paths
from pgdyno.results.checkpoint_log import read_checkpoints
from pgdyno.store.store import Store
from pgdyno.views.history import history_of
from printouts import EPOCH, complete, read, server_log, stamp, write

CAUSES = ["time", "wal", "time"]
EVENTS = [
    pair
    for n, cause in enumerate(CAUSES)
    for pair in ((EPOCH + 300 * n, f"checkpoint starting: {cause}"), (EPOCH + 300 * n + 2, complete(10 + n)))
]


def iso(time):
    return stamp(time).replace(" ", "T") + "Z"


def history(folder, content, **options):
    with Store(folder / "home") as store:
        done = import_paths(store, [write(folder, "log", content)], Options(**options))
        return history_of(store, store.experiments.find(done["experiments"][0]["id"])) | {"warnings": done["warnings"]}


def cloud_sql(time, text, server="shop"):
    resource = {"type": "cloudsql_database", "labels": {"database_id": f"project:{server}"}}
    return {"resource": resource, "textPayload": f"[5]: [9-1] db=,user= LOG:  {text}", "timestamp": iso(time)}


def azure(time, text, server="shop"):
    return {"LogicalServerName": server, "time": iso(time), "properties": {"errorLevel": "LOG", "message": text}}


def flexible(time, text):
    return azure(time, f"{stamp(time)[:-4]} UTC-6a1f.2b-LOG:  {text}")


def rds(time, text):
    return f"{stamp(time)[:-4]} UTC::@:[389]:LOG:  {text}"


def as_csv(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def portal(time):
    return datetime.datetime.fromtimestamp(time, datetime.UTC).strftime("%-m/%-d/%Y, %-I:%M:%S.000 %p")


NOISE = [(EPOCH, "connection received: host=[local] " + "x" * 900)] * 1500
ENVELOPES = {
    "Cloud SQL": lambda events: json.dumps([cloud_sql(*each) for each in events[::-1]], indent=2),
    "Cloud SQL on one long line": lambda events: json.dumps([cloud_sql(*each) for each in NOISE + events]),
    "Cloud SQL's sink": lambda events: "\n".join(json.dumps(cloud_sql(*each)) for each in events),
    "gcloud's YAML": lambda events: "".join(f"---\n{yaml.safe_dump(cloud_sql(*each))}" for each in events[::-1]),
    "Cloud SQL's CSV": lambda events: as_csv(
        [["insertId", "textPayload", "timestamp"], *(["a", f"LOG:  {text}", iso(t)] for t, text in events[::-1])]
    ),
    "Azure": lambda events: "\n".join(json.dumps(azure(*each)) for each in events),
    "Azure, flexible": lambda events: "\n".join(json.dumps(flexible(*each)) for each in events),
    "Azure's hub": lambda events: "\n".join(json.dumps({"records": [azure(*e) for e in events[n::2]]}) for n in (0, 1)),
    "Azure's portal": lambda events: as_csv(
        [["TimeGenerated [UTC]", "ErrorLevel", "Message"], *([portal(t), "LOG", text] for t, text in events[::-1])]
    ),
    "RDS": lambda events: json.dumps({"LogFileData": "\n".join(rds(*each) for each in events)}, indent=4),
    "RDS in a chat": lambda events: f"```json\n// saved\n{ENVELOPES['RDS'](events)}\n```\n",
    "RDS in portions": lambda events: "".join(
        json.dumps({"LogFileData": "\n".join(rds(*each) for each in part)}) + "\n" for part in (events[:3], events[3:])
    ),
    "CloudWatch": lambda events: json.dumps(
        {"events": [{"logStreamName": "db.0", "timestamp": t * 1000, "message": rds(t, text)} for t, text in events]},
        indent=1,
    ),
    "journald": lambda events: "\n".join(
        json.dumps({"__REALTIME_TIMESTAMP": f"{t}000000", "MESSAGE": f"LOG:  {text}"}) for t, text in events
    ),
    "newest first": lambda events: "\n".join(rds(*each) for each in events[::-1]),
    "PowerShell": lambda events: "\r\n".join(rds(*each) for each in events).encode("utf-16"),
}


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_every_envelope_gives_the_same_history(tmp_path, envelope):
    found = history(tmp_path, ENVELOPES[envelope](EVENTS))
    rows = [(each["start"], each["flags"], each["buffers"]) for each in found["checkpoints"]]
    assert (rows, found["warnings"]) == ([(EPOCH + 300 * n, cause, 10 + n) for n, cause in enumerate(CAUSES)], [])


def test_a_download_that_broke_off_keeps_its_entries_and_says_so(tmp_path):
    found = history(tmp_path, json.dumps([cloud_sql(*each) for each in EVENTS], indent=2)[:-250])
    assert (len(found["checkpoints"]), "cut short" in found["warnings"][0]) == (2, True)


def test_without_times_the_lines_numbers_give_the_order(tmp_path):
    lines = [f"[5]: [{number}-1] LOG:  {text}" for number, (_, text) in enumerate(EVENTS[:4])]
    assert read(tmp_path, "\n".join(lines[::-1]))["causes"] == ["time", "wal"]
    bare = read(tmp_path, "\n".join(f"LOG:  {text}" for _, text in EVENTS[::-1]))
    assert any("oldest or newest first" in warning for warning in bare["warnings"])


def test_version_19_repeats_its_flags_and_what_is_not_understood_is_counted(tmp_path):
    ends = [complete(7).replace("complete:", f"complete:{flags}:") for flags in (" wal", " fast force wait", "")]
    messages = ["checkpoint starting: wal", *ends, "checkpoint complete: time: in some other words"]
    lines = [f"{EPOCH + 200 * n}.000 [7] LOG:  {text}" for n, text in enumerate(messages)]
    lines[0] = lines[0].replace(str(EPOCH), str(EPOCH + 198))
    found = read(tmp_path, "\n".join(lines))
    assert (found["causes"], found["unreadable_lines"]) == (["wal", "fast force wait", "unknown"], 1)
    checkpoints, unread = read_checkpoints(write(tmp_path, "server.log", "\n".join(lines)))
    assert ([each.buffers for each in checkpoints], unread) == ([7, 7, 7], 1)


CARRIERS = {
    "syslog": lambda name, pid, t, text: f"Jun 15 {stamp(t)[11:19]} {name} postgres[7]: [4-1] LOG:  {text}",
    "compose": lambda name, pid, t, text: f"{name}  | {stamp(t)} UTC [7] LOG:  {text}",
    "kubectl": lambda name, pid, t, text: f"[pod/{name}/postgres] {stamp(t)} UTC [7] LOG:  {text}",
    "azure": lambda name, pid, t, text: json.dumps(azure(t, text, name)),
    "one host": lambda name, pid, t, text: f"{stamp(t)} UTC [{pid}] LOG:  {text}",
}


@pytest.mark.parametrize("carrier", CARRIERS)
def test_several_servers_are_refused_and_one_can_be_picked(tmp_path, carrier):
    lines = [
        (t + late, name, pid, text) for t, text in EVENTS for name, pid, late in (("a-1", 11, 0), ("b-1", 22, 149))
    ]
    log = "\n".join(CARRIERS[carrier](name, pid, t, text) for t, name, pid, text in sorted(lines))
    with pytest.raises(BadInput, match=r"(2|several) servers.*host=") as refusal:
        history(tmp_path, log)
    found = history(tmp_path, log, labels={"host": str(refusal.value).rpartition("=")[2]})
    assert [each["interval_s"] for each in found["checkpoints"]] == [None, 300, 300]


def test_a_restart_is_no_second_server_and_wal_that_jumps_is(tmp_path):
    parts = [server_log(3, 300, 9, "time", EPOCH + 2000 * n).replace("[7]", f"[{7 + n}]") for n in range(3)]
    assert history(tmp_path, "".join(parts))["summary"]["completed"] == 9
    jumping = [f"{stamp(EPOCH + 150 * n)} UTC LOG:  {complete()}; lsn={5 + 4 * (n % 2)}/{n}" for n in range(8)]
    with pytest.raises(BadInput, match="back and forth"):
        read(tmp_path, "\n".join(jumping))


@given(st.sampled_from([30, 60, 300, 900]), st.lists(st.integers(1, 12), min_size=5, max_size=30), st.randoms())
def test_skipped_checkpoints_do_not_lengthen_the_timeout(timeout_s, multiples, generator):
    gaps = [timeout_s * each + generator.uniform(-0.4, 0.4) for each in [*multiples, 2, 2, 2, 3, 3, 3, 5, 5, 5] * 2]
    seen = History([{"cause": "timed", "interval_s": gap} for gap in gaps]).timed_interval_s()
    assert seen == timeout_s or sum(round(gap / timeout_s) % (seen / timeout_s) == 0 for gap in gaps) > 0.79 * len(gaps)


def test_an_hourly_job_on_an_idle_server_is_not_its_timeout(tmp_path):
    found = history(tmp_path, server_log(6, 3600, 0, "time"))
    assert found["in_force"]["checkpoint_timeout"] == {"value": "5min", "from": "the default"}
    assert any("idle" in note for note in found["advice"]["notes"])


@pytest.mark.parametrize(("zone", "is_dated"), [("CST", False), ("IST", False), ("XYZT", False), ("PST", True)])
def test_a_zone_in_doubt_is_named_and_gives_no_false_date(tmp_path, zone, is_dated):
    found = history(tmp_path, server_log(3, 300, 9, "time").replace("UTC", zone))
    assert [(each["interval_s"], each["start"] is not None) for each in found["checkpoints"]][1:] == [
        (300, is_dated)
    ] * 2
    assert zone in found["warnings"][0]


def test_complaints_of_haste_alone_give_advice(tmp_path):
    complaint = "{} UTC [7] LOG:  checkpoints are occurring too frequently ({} seconds apart)\n"
    found = history(tmp_path, "".join(complaint.format(stamp(EPOCH + 20 * n), 19 + n % 3) for n in range(9)))
    assert (found["summary"]["forced"], found["summary"]["median_interval_s"]) == (9, 20)
    # 1GB / 1.9 in 20.5 s is 7,887 MB in five minutes, which needs 1.9 x 1.25 times that.
    assert found["advice"]["settings"] == {"max_wal_size": "19GB"}


def filled(template, *values):
    given = iter(values)
    return re.sub(r"%%|%[\d.$]*l?[dfsX]", lambda mark: "%" if mark[0] == "%%" else str(next(given, "")), template)


def test_every_language_of_the_installed_server(tmp_path, system_engine):
    files = sorted(Path("/usr/share/locale").glob("*/LC_MESSAGES/postgres-*.mo"))
    ends = {file.parts[-3] for file in files if reads_its_checkpoints(tmp_path, file)}
    assert ends >= {"de", "es", "fr", "ja", "ko", "ru", "sv"}


def reads_its_checkpoints(tmp_path, file):
    """False for a language that has no translation of a checkpoint's end."""
    with file.open("rb") as stream:
        catalogue = gettext.GNUTranslations(stream)._catalog

    def said(opening, *values):
        found = [
            text for key, text in catalogue.items() if (key if isinstance(key, str) else key[0]).startswith(opening)
        ]
        return found and f"{stamp(EPOCH)} UTC [7] {catalogue['LOG']}:  {filled(found[-1], *values)}".replace(
            "\n", "\n\t"
        )

    slru = [3] * any("SLRU buffers" in str(key) for key in catalogue)
    times = [4, "100", 0, "020", 4, "130", 9, 0, "010", 0, "002"]
    end = said("checkpoint complete", 41, "0.3", *slru, 0, 1, 2, *times, 777, 888, 1, 2, 3, 4)
    lines = [said("checkpoints are occurring too", 12), said("checkpoint starting", " wal"), end]
    found = read(tmp_path, "\n".join(filter(None, lines)))
    assert (found["too_frequent_s"], found["unreadable_lines"]) == ([12], 0)
    assert not end or (found["buffers"], found["total_s"], found["causes"]) == ([41], [4.13], ["wal"])
    return bool(end)
