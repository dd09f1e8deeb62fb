"""Uploads are stored once, and stay within their limits and their folder."""

import gzip
import io
import stat
import tarfile
import zipfile

import pytest

from dashboard import client_of, upload
from pgdyno.importing import unpacking

TABLE = b"repeat,settings.jit,tps\n1,on,100\n1,off,120\n2,on,101\n2,off,122\n"


def tar(name, data=TABLE, **fields):
    member, packed = tarfile.TarInfo(name), io.BytesIO()
    for field, value in {"size": len(data), **fields}.items():
        setattr(member, field, value)
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def zipped(*names, mode=stat.S_IFREG, data=TABLE, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name in names:
            member = zipfile.ZipInfo(name)
            member.external_attr = mode << 16
            archive.writestr(member, data, method)
    return packed.getvalue()


def claiming(size, kind=tarfile.REGTYPE, data=b""):
    member = tarfile.TarInfo("large")
    member.size, member.type = size, kind
    return gzip.compress(member.tobuf(tarfile.GNU_FORMAT) + data, 1)


def left_in(folder):
    return [
        file
        for file in folder.rglob("*")
        if file.is_file() and not file.name.startswith(("pgdyno.sqlite3", ".reserve"))
    ]


def test_the_same_results_are_stored_once_however_they_are_packed(tmp_path):
    client = client_of(tmp_path)
    assert upload(client, {"r.csv": TABLE}, dry_run="true").status_code == 200
    assert client.get("/api/v1/experiments").json["total"] == 0
    forms = [{"r.csv": TABLE}, {"r.csv": TABLE}, {"r.tgz": tar("./a/r.csv")}, {"r.ZIP": zipped("a/r.csv")}]
    assert [upload(client, files, name="jit").status_code for files in forms] == [201, 200, 200, 200]
    assert [each["trial_counts"] for each in client.get("/api/v1/experiments").json["experiments"]] == [{"done": 4}]


@pytest.mark.parametrize(
    ("name", "data", "status", "message"),
    [
        ("../r.csv", TABLE, 400, "stay within the upload"),
        ("a.tgz", tar("../../../r.csv"), 400, "stay within the upload"),
        ("a.zip", zipped("..\\..\\r.csv"), 400, "stay within the upload"),
        ("a.tgz", tar("r.csv", b"", type=tarfile.SYMTYPE, linkname="../token"), 400, "is a link"),
        ("a.tgz", tar("r.csv", b"", type=tarfile.LNKTYPE, linkname="../token"), 400, "is a link"),
        ("a.tgz", tar("r.csv", b"", type=tarfile.FIFOTYPE), 400, "is a link or a device"),
        ("a.zip", zipped("r.csv", mode=stat.S_IFLNK), 400, "is a link"),
        ("a.zip", zipped("a", "a/r.csv"), 400, "twice"),
        ("a.zip", zipped("a/" * 30 + "r.csv"), 400, "directories deep"),
        ("a.zip", zipped("r" * 300), 400, "too long"),
        ("a.zip", zipped("r.csv", method=zipfile.ZIP_BZIP2), 400, "not compressed with deflate"),
        ("a.zip", zipped("r.csv")[:-30], 400, "cannot be unpacked"),
        ("a.tgz", tar("r.csv")[:60], 400, "cannot be unpacked"),
        ("a.tar.gz", TABLE, 400, "cannot be unpacked"),
        ("a.tgz", claiming(5 << 30), 413, "at most 4 GB"),
        ("a.tgz", claiming(3 << 30, tarfile.GNUTYPE_LONGNAME, bytes(17 << 20)), 413, "header may be at most"),
        ("photo.png", b"\x89PNG\0\0\0", 400, "photo.png"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_upload_is_refused_whole_and_leaves_nothing(tmp_path, name, data, status, message):
    client = client_of(tmp_path / "deep" / "home")
    answer = upload(client, {"good.csv": TABLE, name: data})
    assert (answer.status_code, message in answer.json["error"]) == (status, True), answer.json
    assert str(tmp_path) not in answer.json["error"]
    assert (client.get("/api/v1/experiments").json["total"], left_in(tmp_path)) == (0, [])


def test_an_absolute_name_writes_nothing(tmp_path):
    answer = upload(client_of(tmp_path / "home"), {"a.tgz": tar(str(tmp_path / "r.csv"))})
    assert (answer.status_code, left_in(tmp_path)) == (400, [])


def test_the_limits_count_all_archives_together(tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_BYTES", 100_000)
    archives = {f"{number}.zip": zipped("r.csv", data=bytes(60_000)) for number in (1, 2)}
    assert upload(client_of(tmp_path), archives).status_code == 413
    monkeypatch.setattr(unpacking, "MAX_ENTRIES", 3)
    assert "files and directories" in upload(client_of(tmp_path), {"a.zip": zipped(*"abcd")}).json["error"]


def test_an_uploaded_conf_includes_its_own_files_and_no_others(tmp_path):
    (tmp_path / "private.conf").write_text("work_mem = 77MB")
    client = client_of(tmp_path / "home")
    own = upload(client, {"postgresql.conf": "include 'd/a.conf'", "d/a.conf": "work_mem = 55MB"}, dry_run="1")
    assert "55MB" in own.text
    for path in (tmp_path / "private.conf", "../../../private.conf"):
        answer = upload(client, {"postgresql.conf": f"shared_buffers = 1GB\ninclude '{path}'"}, dry_run="1")
        assert (answer.status_code < 500, "77MB" in answer.text) == (True, False)


def test_an_upload_without_a_file_says_how_to_send_one(tmp_path):
    assert "file=@" in upload(client_of(tmp_path), {}).json["error"]
