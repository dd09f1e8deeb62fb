"""Measures the lab itself. `make bench` runs it; it needs root and an otherwise idle machine."""

import contextlib
import statistics
import subprocess
import sys
import time

from hosts import Network
from lab import Lab, eventually

# A child's peak memory starts from its parent's, so the parent must be small.
SMALL_PARENT = """
import resource, subprocess, sys, time
began = time.monotonic()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"""


def timed(action, *arguments):
    began = time.monotonic()
    action(*arguments)
    return time.monotonic() - began


def seconds_and_megabytes(*command, **options):
    """The wall time and the peak memory of a whole process."""
    printed = subprocess.check_output([sys.executable, "-S", "-c", SMALL_PARENT, *command], **options)
    return tuple(map(float, printed.split()))


def planning(lab):
    vary = {f"settings.{name}": list(range(100, 110)) for name in ("work_mem", "wal_buffers", "commit_delay")}
    matrix = lab.matrix(vary=vary | {"workload.clients": list(range(1, 11))})
    for options in ([], ["--json"]):
        seconds = statistics.median(timed(lab.run, "plan", matrix, *options) for _ in range(5))
        yield f"planning 10,000 trials {' '.join(options)}: {seconds:.2f} s (target: under 2)"


def cancelling(lab):
    with contextlib.closing(Network(lab)) as network:
        network.add("db")
        run = lab.start(
            "run", lab.matrix(workload={"scale": 1, "clients": 4, "duration": "1h"}), "-i", network.inventory()
        )
        eventually(lab.load_is_running, 900)
        cancel = lab.start("cancel", "test")
        seconds = timed(eventually, lambda: not lab.load_is_running())
        cancel.communicate()
        run.communicate()
    yield f"from `cancel` to the end of the load, over SSH: {seconds:.1f} s (target: 10)"


def many_hosts(lab):
    with contextlib.closing(Network(lab)) as network:
        names = [f"db{number}" for number in range(1, 5)]
        for name in names:
            network.add(name)
        workload = {"scale": 1, "clients": 2, "rate": 20, "duration": "30s"}
        matrix = lab.matrix(workload=workload, vary={"settings.geqo": ["on", "off"]}, repeats=4)
        four, one = (timed(lab.run, "run", matrix, "-i", network.inventory(*hosts)) for hosts in (names, names[:1]))
    yield f"four hosts {four:.0f} s, one host {one:.0f} s: {four / one:.3f} (target: at most 0.35)"


if __name__ == "__main__":
    for benchmark in (planning, cancelling, many_hosts):
        if benchmark.__name__ in (sys.argv[1:] or [benchmark.__name__]):
            with contextlib.closing(Lab(in_process=False)) as made:
                print(*benchmark(made), sep="\n", flush=True)
