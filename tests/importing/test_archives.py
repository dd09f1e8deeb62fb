"""An archive is read as the folder that it holds."""

import shutil
import zipfile

import pytest

import pgdyno
from printouts import summary, write


def packed(tmp_path, name, files, kind="zip"):
    for inner, content in files.items():
        write(tmp_path, f"unpacked/{name}/{inner}", content)
    return shutil.make_archive(tmp_path / name, kind, tmp_path / "unpacked" / name)


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar", "bztar"])
def test_an_archive_gives_what_its_folder_gives(lab, tmp_path, kind):
    files = {"before/run.txt": summary(100), "after/run.txt": summary(120), "notes.txt": "Ask about the disks."}
    archive = packed(tmp_path, "runs", files, kind)
    first = lab.json("import", archive, "--label", "variant={folder}")
    assert (first["imported"], first["experiments"][0]["name"]) == (2, "runs")
    assert first["warnings"][0].startswith("passed over: runs/notes.txt is")
    again = lab.json("import", tmp_path / "unpacked/runs", "--label", "variant={folder}")
    assert (again["imported"], again["already_stored"]) == (0, 2)


def test_a_program_imports_an_archive(tmp_path):
    archive = packed(tmp_path, "runs", {"run.txt": summary(100)})
    home = pgdyno.Lab(tmp_path / "home")
    home.import_files(archive)
    assert [trial["metrics"]["tps"] for trial in home.show("runs")["trials"]] == [100]


def test_two_archives_may_have_one_name(lab, tmp_path):
    archives = [packed(tmp_path, f"{tps}/runs", {"run.txt": summary(tps)}) for tps in (100, 120)]
    found = lab.json("import", *archives, archives[0], "--dry-run")
    assert [run["tps"] for run in found["runs"]] == [100, 120]


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [
        ("../run.txt", 1, "stay within the archive"),
        ("run.txt", 40 << 20, "runs.zip: an archive may unpack to at most 100 times its size"),
        ("trial/bundle.json", 1, "the bundle runs/trial "),
        (None, 0, "runs.zip holds no file"),
    ],
)
def test_a_bad_archive_is_refused_and_leaves_nothing(lab, tmp_path, name, size, message):
    (scratch := tmp_path / "scratch").mkdir()
    lab.env["TMPDIR"] = str(scratch)
    with zipfile.ZipFile(tmp_path / "runs.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        if name:
            archive.writestr(name, bytes(size))
    refused = lab.run("import", tmp_path / "runs.zip", status=2)
    assert message in refused.stderr
    assert not list(scratch.iterdir())
