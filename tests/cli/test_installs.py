"""pgdyno installed away from the checkout, and engines from every kind of source."""

import functools
import http.server
import os
import subprocess
import sys
import tarfile
import threading
import time
from pathlib import Path

import pytest

from lab import CHECKOUT
from pgdyno_agent.engines import source
from pgdyno_agent.formats.errors import Refused
from pgdyno_agent.formats.files import sha256_of


def git(tree, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", "-C", tree, *identity, *arguments], text=True)


@pytest.mark.slow
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_install_runs_a_matrix_outside_the_checkout(lab, route):
    requirement = f"git+file://{CHECKOUT}"
    if route == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", lab.folder, CHECKOUT], check=True)
        (requirement,) = lab.folder.glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", lab.folder / "venv"], check=True)
    subprocess.run([lab.folder / "venv/bin/pip", "install", "--quiet", requirement], check=True)
    lab.command, lab.in_process = lab.folder / "venv/bin/pgdyno", False
    trials = lab.json("run", lab.matrix(vary={"settings.wal_write_chunk_size": [8192, 4096]}))["trials"]
    assert [trial["state"] for trial in trials] == ["done", "done"]
    assert lab.json("plan", "demo")["name"] == "demo"
    page = "import pathlib, pgdyno_web, sys; c = pgdyno_web.create_app(pathlib.Path('home')).test_client()\n"
    page += "c.environ_base['HTTP_AUTHORIZATION'] = 'Bearer ' + c.application.config['PGDYNO_RULES'].token\n"
    page += "sheet = c.application.static_url_path + '/css/base.css'\n"
    page += "assert c.get('/experiments/test').status_code == c.get(sheet).status_code == 200"
    subprocess.run([lab.folder / "venv/bin/python", "-c", page], cwd=lab.folder, check=True)


@pytest.mark.slow
def test_stock_and_a_users_patch_on_their_git_ref_run_side_by_side(lab, source_tarball):
    (tree := lab.folder / "postgres").mkdir()
    subprocess.run(["tar", "-xf", source_tarball, "-C", tree, "--strip-components=1", "--no-same-owner"], check=True)
    git(tree, "init", "-q")
    git(tree, "add", "-f", ".")
    git(tree, "commit", "-qm", "base")
    git(tree, "branch", "work")
    table = tree / "src/backend/utils/misc/guc_tables.c"
    table.write_text(table.read_text().replace('{"commit_siblings",', '{"commit_cousins",'))
    lab.write("cousins.patch", git(tree, "diff"))
    mine = {"git": "postgres", "ref": "work", "patches": ["cousins.patch"], "configure": ["CFLAGS=-O0"]}
    variants = {"stock": {"engine": "stock"}, "mine": {"engine": "mine", "settings.commit_cousins": 7}}
    trials = lab.json("run", lab.matrix(engines={"mine": mine}, variants=variants))["trials"]
    assert {t["engine"]["name"]: t["engine"]["patches"] for t in trials} == {"stock": [], "mine": ["cousins.patch"]}
    matrix = lab.matrix(engine="stock", settings={"wal_write_chunk_size": 4096})
    assert "has no setting wal_write_chunk_size" in lab.run("run", matrix, status=2).stderr


def test_a_download_is_checked_against_its_checksum_and_kept(tmp_path):
    (tmp_path / "source.tar").write_bytes(b"the source")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        wanted = {"kind": "url", "url": f"http://127.0.0.1:{server.server_port}/source.tar"}
        with pytest.raises(Refused, match="checksum"):
            source.obtain({**wanted, "sha256": "0" * 64}, tmp_path / "cache")
        wanted["sha256"] = sha256_of(tmp_path / "source.tar")
        assert source.obtain(wanted, tmp_path / "cache")["changed"]
        server.shutdown()
    assert not source.obtain(wanted, tmp_path / "cache")["changed"]


def test_a_folder_is_known_by_its_content_and_a_ref_is_pinned(lab):
    (tree := lab.folder / "tree").mkdir()
    (tree / "configure").write_text("one")
    git(tree, "init", "-q")
    git(tree, "add", ".")
    git(tree, "commit", "-qm", "one")

    def checksum():
        return source.obtain({"kind": "folder", "path": str(tree)}, lab.folder / "cache")["sha256"]

    first = checksum()
    (tree / "configure").touch()
    assert checksum() == first
    for address in ("tree", f"file://{tree}"):
        (engine,) = lab.json("plan", lab.matrix(engine="mine", engines={"mine": {"git": address}}))["engines"]
        planned = (tree / "configure").read_text()
        (tree / "configure").write_text(planned + " more")
        git(tree, "commit", "-qam", "more")
        with tarfile.open(source.obtain(engine["source"], lab.folder / "cache")["path"]) as archive:
            assert archive.extractfile("source/configure").read().decode() == planned
    assert checksum() != first


def test_packed_sources_go_after_a_week_without_use_and_downloads_stay(tmp_path):
    (tree := tmp_path / "tree").mkdir()
    (tree / "configure").touch()
    wanted, folder = {"kind": "folder", "path": str(tree)}, tmp_path / "cache" / "sources"
    used = Path(source.obtain(wanted, folder.parent)["path"])
    days = {used.name: 6, "git-old.tar": 8, "sent-old.tar": 8, "git-new.tar": 6, f"{source.RELEASE_SHA256}.tar": 800}
    for name, age in days.items():
        (folder / name).touch()
        os.utime(folder / name, (time.time() - age * 86400,) * 2)
    source.obtain(wanted, folder.parent)
    assert {file.name for file in folder.iterdir()} == days.keys() - {"git-old.tar", "sent-old.tar"}
    assert time.time() - used.stat().st_mtime < 86400
