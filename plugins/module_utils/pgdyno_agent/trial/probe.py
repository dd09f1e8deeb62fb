"""Runs pg_test_fsync on a volume."""

from __future__ import annotations

from ..devices import blockdev
from ..engines import engine
from ..host import facts
from ..host.job import Job
from ..storage import demands
from ..storage.volumes import create_volumes
from .trial_folder import TrialFolder

NEEDED_BYTES = 64 << 20
TESTS = 20  # pg_test_fsync runs a few fewer.


def run(job: Job, folder: TrialFolder) -> None:
    spec, seconds = folder.spec, folder.spec["probe"]["seconds"]
    demands.check_rights(job.lab, spec)
    tester = engine.load(job.lab, spec["experiment"]["uid"], spec["engine"])
    folder.keep("host", facts.describe_host(job.lab))
    folder.keep("engine", tester.facts)
    job.set_deadline(3600 + TESTS * seconds, "the probe")
    (volume,) = create_volumes(job, spec["storage"], folder.volumes, {"data": NEEDED_BYTES}, folder.log)
    volume.throttle()
    described = volume.describe()
    folder.keep("storage", {"data": described})
    job.run(["sync", "--file-system", volume.folder], folder.log)
    folder.announce_ready()
    folder.wait_for_quiet()
    device = described["device"]
    before = blockdev.counters(device) if device else {}
    # The test file must lie on the filesystem under test.
    command = [tester.program("pg_test_fsync"), f"--secs-per-test={seconds}", f"--filename={volume.folder / 'probe'}"]
    job.run(command, folder.bundle / "pg_test_fsync.log")
    after = blockdev.counters(device) if device else {}
    folder.keep("probe", {name: after[name] - count for name, count in before.items()})
