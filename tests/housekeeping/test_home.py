"""The home as a folder: private, and safe when its database is lost or its disk is full or read-only."""

import contextlib
import os
import subprocess

import pytest

import pgdyno
from dashboard import BEARER, client_of
from lab import released_home
from pgdyno.execution import taken_dumps

SHEET = "repeat,settings.work_mem,tps\n" + "".join(f"{n},4MB,{100 + n}\n{n},8MB,{150 - n % 3}\n" for n in range(1, 6))


def open_to_others(home):
    def walk(path):
        if path.stat().st_mode & 0o077:
            yield from (each for entry in path.iterdir() for each in walk(entry)) if path.is_dir() else [path.name]

    return list(walk(home))


@pytest.mark.parametrize("others", [[], ["notes.txt"]], ids=["its own directory", "a shared directory"])
def test_an_earlier_releases_home_becomes_its_owners_alone(tmp_path, others):
    home = released_home(tmp_path)
    for name in ("apply.log", *others):
        (home / name).write_text("")
    subprocess.run(["chmod", "--recursive", "go+rX", home], check=True)
    (tmp_path / "sheet.csv").write_text(SHEET)
    pgdyno.Lab(home).import_files(tmp_path / "sheet.csv")
    assert (open_to_others(home), bool(home.stat().st_mode & 0o077)) == (others, bool(others))


def test_after_the_database_is_lost_no_experiment_takes_or_deletes_an_old_ones_bundles(tmp_path):
    lab = pgdyno.Lab(home := released_home(tmp_path))
    bundles = sorted(home.rglob("bundle.json"))
    for file in home.glob("pgdyno.sqlite3*"):
        file.unlink()
    (tmp_path / "sheet.csv").write_text(SHEET)
    lab.import_files(tmp_path / "sheet.csv", name="new")
    assert not (home / "experiments" / str(lab.show("new")["id"]) / "bundles").exists()
    lab.delete("new")
    lab.prune(older_than="0s")
    assert sorted(home.rglob("bundle.json")) == bundles
    lab.import_files(home / "experiments" / "1")
    assert lab.show("pinned")["trials"]


def test_an_earlier_releases_dump_goes_with_the_last_experiment_that_shares_it(tmp_path):
    (shared := tmp_path / "dumps" / "0123abcd").mkdir(parents=True)
    for uid in "ab":
        shared.with_name(f"of-{uid}").symlink_to(shared.name)
    taken_dumps.remove("a", tmp_path)
    assert sorted(os.listdir(shared.parent)) == ["0123abcd", "of-b"]
    taken_dumps.remove("b", tmp_path)
    assert os.listdir(shared.parent) == []


@pytest.fixture
def small_disk(lab):
    lab.home.mkdir()
    subprocess.run(["mount", "--types=tmpfs", "--options=size=40M", "tmpfs", lab.home], check=True)
    released_home(lab.folder)
    pgdyno.Lab(lab.home).import_files(lab.write("sheet.csv", SHEET), name="sheet")
    yield lab.home
    subprocess.run(["umount", "--lazy", lab.home], check=True)


def fill(home):
    with contextlib.suppress(OSError), (home / "filler").open("ab", buffering=0) as file:
        while file.write(bytes(4096)):
            pass


@pytest.mark.root
@pytest.mark.parametrize("cause", ["is full", "is read-only"])
def test_a_home_that_cannot_be_written_is_read_and_every_change_says_why(lab, small_disk, cause):
    if cause == "is full":
        fill(small_disk)
    else:
        subprocess.run(["mount", "--options=remount,ro", small_disk], check=True)
    assert "8MB" in lab.run("export", "sheet", "--format=conf").stdout
    changes = [
        ["import", lab.write("other.csv", SHEET + "6,4MB,1\n")],
        ["run", "demo"],
        ["undo", "-i", lab.inventory()],
    ]
    changes += [["delete", "sheet", "--yes"]] if cause == "is read-only" else []
    assert [each for each in changes if f"{small_disk}, {cause}" not in lab.run(*each, status=1).stderr] == []
    with pytest.raises(pgdyno.PgdynoError, match=cause):
        pgdyno.Lab(small_disk).note("sheet", "x")
    client = client_of(small_disk)
    assert [client.get(path).status_code for path in ("/", "/experiments/pinned", "/trials/1")] == [200] * 3
    answer = client.patch("/api/v1/experiments/sheet", json={"note": "x"}, headers=BEARER)
    assert (answer.status_code, cause in answer.json["error"]) == (503, True)


@pytest.mark.root
def test_a_full_home_can_be_freed_also_when_its_reserve_has_gone(lab, small_disk):
    own = pgdyno.Lab(small_disk)
    rows = "".join(f"{n // 2},{4 + n % 2}MB,{100 + n % 7}\n" for n in range(5000))
    own.import_files(lab.write("long.csv", f"repeat,settings.work_mem,tps\n{rows}"), name="long")
    for name in ("long", "pinned"):
        own.experiments()
        fill(small_disk)
        if name == "pinned":
            (small_disk / ".reserve").unlink(missing_ok=True)
            fill(small_disk)
        own.delete(name)
    own.prune(max_size="0B")
    assert own.experiments() == []
