import subprocess
import tarfile
from pathlib import Path

import pytest

from pgdyno.engine import patch_series
from pgdyno.errors import BadInput


def git(tree: Path, *arguments: str, check: bool = True) -> str:
    identity = ["-c", "user.name=A Maintainer", "-c", "user.email=a@example.invalid", "-c", "commit.gpgsign=false"]
    command = ["git", *identity, *arguments]
    return subprocess.run(command, cwd=tree, check=check, capture_output=True, text=True).stdout


def commit(tree: Path, subject: str, file: str, text: str) -> None:
    (tree / file).write_text(text)
    git(tree, "add", file)
    git(tree, "commit", "-m", subject, "-m", "The reason.")


def contents(folder: Path) -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def make_tarball(folder: Path, main_c: str) -> Path:
    source = folder / "engine-1.0"
    source.mkdir(parents=True)
    (source / "main.c").write_text(main_c)
    (source / ".gitignore").write_text("*.out\n")
    (source / "expected.out").write_text("shipped, although ignored\n")
    with tarfile.open(folder / "engine.tar.bz2", "w:bz2") as archive:
        archive.add(source, source.name)
    return folder / "engine.tar.bz2"


@pytest.fixture
def tarball(tmp_path):
    return make_tarball(tmp_path / "source", "one\n")


@pytest.fixture
def patches(tmp_path):
    (tmp_path / "patches").mkdir()
    return tmp_path / "patches"


@pytest.fixture
def tree(tmp_path, tarball, patches):
    """A tree with two commits, which are also written to `patches`."""
    tree = tmp_path / "tree"
    patch_series.unpack(tarball, patches, tree)
    commit(tree, "Add a file", "new.c", "new\n")
    commit(tree, "Change main", "main.c", "two\n")
    patch_series.write_back(tree, patches)
    return tree


def test_unpack_makes_a_commit_for_each_patch(tree, tarball, patches, tmp_path):
    again = tmp_path / "again"
    patch_series.unpack(tarball, patches, again)
    assert git(again, "log", "--format=%s by %an", "base..").splitlines() == [
        "Change main by A Maintainer",
        "Add a file by A Maintainer",
    ]
    assert git(again, "show", "base:main.c", "HEAD:main.c") == "one\ntwo\n"
    assert "expected.out" in git(again, "ls-files")


def test_round_trip_is_byte_identical_whatever_the_users_git_settings(tree, tarball, patches, tmp_path, monkeypatch):
    before = contents(patches)
    (tmp_path / ".gitconfig").write_text("[diff]\nnoprefix = true\n[format]\nsubjectPrefix = RFC\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    monkeypatch.chdir(tmp_path)

    patch_series.unpack(tarball.relative_to(tmp_path), Path("patches"), Path("again"))
    written = patch_series.write_back(Path("again"), Path("patches"))
    assert [path.name for path in written] == ["0001-Add-a-file.patch", "0002-Change-main.patch"]
    assert contents(patches) == before


def test_write_back_removes_stale_patches_and_nothing_else(tree, patches):
    (patches / "README").write_text("kept")
    git(tree, "reset", "--hard", "HEAD^")
    patch_series.write_back(tree, patches)
    assert sorted(contents(patches)) == ["0001-Add-a-file.patch", "README"]


def test_unpack_refuses_a_tree_that_is_not_empty(tree, tarball, patches):
    with pytest.raises(BadInput, match="in the way"):
        patch_series.unpack(tarball, patches, tree)
    assert (tree / "main.c").read_text() == "two\n"


def test_unpack_refuses_bad_sources(tarball, patches, tmp_path):
    (tmp_path / "text").write_text("no tarball")
    for source, folder, reason in [
        (tmp_path / "text", patches, "not a tarball"),
        (tmp_path / "absent", patches, "No such file"),
        (tarball, tmp_path / "absent", "no patch series"),
    ]:
        with pytest.raises(BadInput, match=reason):
            patch_series.unpack(source, folder, tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_patch_that_does_not_apply_is_named_and_can_be_repaired(tree, patches, tmp_path):
    newer, again = make_tarball(tmp_path / "newer", "moved on\n"), tmp_path / "again"
    with pytest.raises(BadInput, match=r"0002-Change-main\.patch does not apply"):
        patch_series.unpack(newer, patches, again)
    with pytest.raises(BadInput, match=r"an am .* in progress"):
        patch_series.write_back(again, patches)

    (again / "main.c").write_text("two\n")
    git(again, "add", "main.c")
    git(again, "am", "--continue")
    assert "-moved on\n+two\n" in patch_series.write_back(again, patches)[1].read_text()


def merge_a_branch(tree: Path) -> None:
    git(tree, "checkout", "-b", "side", "base")
    commit(tree, "On the side", "side.c", "side\n")
    git(tree, "merge", "--no-edit", "series")


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda tree: (tree / "main.c").write_text("edited\n"), "uncommitted"),
        (lambda tree: (tree / "untracked.c").touch(), "uncommitted"),
        (lambda tree: git(tree, "rebase", "--exec=false", "base", check=False), "rebase is in progress"),
        (lambda tree: git(tree, "reset", "--hard", "base"), "no commits"),
        (lambda tree: git(tree, "tag", "--delete", "base"), "do not start from"),
        (lambda tree: (tree / ".git").rename(tree / "gone"), "not an unpacked series"),
        (merge_a_branch, "merge commit"),
    ],
)
def test_write_back_refuses_an_unfinished_tree(spoil, reason, tree, patches):
    before = contents(patches)
    spoil(tree)
    with pytest.raises(BadInput, match=reason):
        patch_series.write_back(tree, patches)
    assert contents(patches) == before
