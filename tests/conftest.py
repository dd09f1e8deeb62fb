import contextlib
import ctypes
import os
import subprocess

import pytest
from hypothesis import settings

from lab import Lab
from pgdyno.engine.patch_series import release_tarball
from pgdyno_agent.devices import blockdev
from pgdyno_agent.engines.engine import system_bindir
from pgdyno_agent.formats.errors import Refused
from servers import Server
from shop import Shop

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# The project may not build DBT-2, and the samples are not part of it.
EXPECTED_SKIPS = (
    "DBT-2 is not installed",
    "the samples are not beside",
    "got empty parameter set",
    "cannot shut btrfs",
)
CLONE_NEWNET, CLONE_NEWNS = 0x40000000, 0x20000
CHUNKS = """
name: chunks <b>{{ 7 * 7 }}
workload: {scale: 2, clients: 4, warmup: 1s, duration: 4s, keep_log: true}
workload.prepare: UPDATE pgbench_accounts SET bid = 1 WHERE aid <= 100000; CHECKPOINT
settings: {Max_WAL_Size: 32mb, min_wal_size: 32MB, full_page_writes: off, cluster_name: "it's {{ 7 * 7 }}"}
vary:
  settings.wal_write_chunk_size: [8192, 1024]
accept_risks: [full_page_writes]
repeats: 3
objective: wal_write_bytes_per_txn
"""


def pytest_configure(config):
    """A host runs one job at a time. In a network namespace of its own, each worker is a host.

    Its mounts are its own too, or a namespace that another worker makes would copy them and keep their devices busy.
    """
    is_worker = hasattr(config, "workerinput") and os.geteuid() == 0
    if is_worker and ctypes.CDLL(None).unshare(CLONE_NEWNET | CLONE_NEWNS) == 0:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        subprocess.run(["mount", "--make-rprivate", "/"], check=True)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"lab", "chunks", "shop", "patched_build"} & set(item.fixturenames):
            item.add_marker("real")
        # A test that sets a sysctl joins the first group, so that it cannot fall between that fixture's trials.
        for costly in {"chunks", "patched_build"} & set(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(costly))
    # The long ones first, so that no worker is left with one at the end.
    items.sort(key=lambda item: not item.get_closest_marker("real"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """As root in CI every package can be installed, so a skip there would hide a test."""
    report = yield
    is_strict = os.environ.get("CI") and os.geteuid() == 0
    if report.skipped and is_strict and not any(reason in report.longrepr[2] for reason in EXPECTED_SKIPS):
        report.outcome, report.longrepr = "failed", f"unexpected in CI: {report.longrepr[2]}"
    return report


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid() != 0:
        pytest.skip("needs root")


@pytest.fixture
def lab(request):
    made = (
        Lab()
        if request.node.get_closest_marker("ansible") or request.node.get_closest_marker("slow")
        else Lab().without_ansible()
    )
    yield made
    made.close()


@pytest.fixture(scope="session")
def chunks():
    """A lab that has run a real matrix on the patched engine, for a user with a locale and a server of their own."""
    made = Lab()
    made.env |= {"LC_ALL": "de_DE.ISO-8859-1", "PGHOST": "/nonexistent", "PGOPTIONS": "-c synchronous_commit=off"}
    made.ran = made.run("run", made.write("chunks.yml", CHUNKS))
    made.trials = made.json("show", 1)["trials"]
    yield made
    made.close()


@pytest.fixture(scope="session")
def source_tarball():
    return release_tarball()


@pytest.fixture(scope="module")
def shop(system_engine):
    with contextlib.closing(Shop(system_engine)) as made:
        yield made


@pytest.fixture(scope="session")
def system_engine():
    try:
        return system_bindir()
    except Refused:
        pytest.skip("no PostgreSQL server is installed")


@pytest.fixture
def servers(lab, system_engine):
    """Makes servers that are not the lab's, and stops them afterwards."""
    with contextlib.ExitStack() as made:
        yield lambda *arguments, kind=Server, bindir=system_engine, **named: made.enter_context(
            contextlib.closing(kind(lab, bindir, *arguments, **named))
        )


@pytest.fixture
def server(servers):
    return servers()


@pytest.fixture
def disk(lab):
    image = lab.folder / "disk.img"
    with image.open("wb") as file:
        file.truncate(320 << 20)
    yield blockdev.attach(image, 512)
    blockdev.detach(image)
