import shutil
import tempfile
from pathlib import Path

import pytest

from engine_account import attempt, hand_over, make_folder
from engine_build import cached_build
from engine_cluster import Cluster


@pytest.fixture(scope="session")
def series_patches() -> list[Path]:
    patches = sorted((Path(__file__).parents[2] / "patches" / "18").glob("*.patch"))
    assert patches
    return patches


@pytest.fixture(scope="session")
def needed_packages():
    if not shutil.which("strace") or attempt(["perl", "-MIPC::Run", "-e1"]).returncode != 0:
        pytest.skip("needs the packages strace and libipc-run-perl")


@pytest.fixture(scope="session")
def patched_build(needed_packages, source_tarball, series_patches):
    with cached_build(source_tarball, series_patches, cflags="-O1") as build:
        yield build


@pytest.fixture(scope="session")
def stock_build(needed_packages, source_tarball):
    # Stock runs only briefly, so the quickest compile is the best.
    with cached_build(source_tarball, [], cflags="-O0") as build:
        yield build


@pytest.fixture
def workspace():
    """A folder that the server's user can reach, with a path short enough for sockets."""
    folder = hand_over(Path(tempfile.mkdtemp(prefix="pgdyno-engine-", dir="/var/tmp")))
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def new_cluster(workspace, patched_build):
    """Makes clusters, not yet initialised, that are stopped when the test ends."""
    clusters = []

    def make(build=patched_build, data=None) -> Cluster:
        clusters.append(Cluster(build, make_folder(workspace / f"node{len(clusters)}"), data))
        return clusters[-1]

    yield make
    for cluster in clusters:
        cluster.close()
