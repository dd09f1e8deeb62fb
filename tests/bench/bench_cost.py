"""Measures the time that the lab takes around a load. It needs an otherwise idle machine."""

import contextlib
import json
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from bench_lab import timed

from lab import Lab
from pgdyno.store.store import Store
from pgdyno_agent.cluster.database import DATABASE, SUPERUSER
from pgdyno_agent.formats import conf
from pgdyno_agent.formats.pgbench_log import TransactionLog
from pgdyno_agent.host.lab import Lab as HostLab

SERVER_USER = HostLab.from_options({}).credentials()
READS = {"script": "select-only", "scale": 10, "clients": 4}


def outside_the_load(lab, **workload):
    """The median seconds from a trial's turn to its stored result, less the load; and its transactions."""
    experiment = lab.json("run", lab.matrix(workload=workload, repeats=3))["id"]
    with Store(lab.home) as store:
        trials = store.trials.of(experiment)
    seconds = statistics.median(trial.finished - trial.started - workload["duration"] for trial in trials)
    return seconds, trials[0].metrics["transactions"]


class Bare:
    """The lab's own engine and loaded cluster, driven by hand."""

    def __init__(self, lab, **keys):
        self.plan = lab.write("plan.json", lab.run("plan", lab.matrix(**keys), "--json").stdout)
        lab.playbook("provision", pgdyno_plan=self.plan)
        self.spec = json.loads(self.plan.read_text())["trials"][0]
        home = lab.state / "experiments" / self.spec["experiment"]["uid"]
        self.bindir = Path(json.loads((home / "engines/patched.json").read_text())["bindir"])
        self.loaded, self.copy = (home / "datasets" / self.spec["dataset"] / "data").resolve(), lab.folder / "bare"

    def run(self, program, *arguments):
        command = [self.bindir / program, *map(str, arguments)]
        return subprocess.check_output(command, text=True, cwd=self.copy, stderr=subprocess.STDOUT, **SERVER_USER)

    def reset(self):
        shutil.rmtree(self.copy, ignore_errors=True)
        subprocess.run(["cp", "--archive", "--reflink=never", self.loaded, self.copy], check=True)
        subprocess.run(["sync", "--file-system", self.copy], check=True)

    @contextlib.contextmanager
    def serving(self):
        self.reset()
        private = {"listen_addresses": "", "unix_socket_directories": self.copy}
        (self.copy / "postgresql.conf").write_text(conf.render(self.spec["settings"] | private))
        self.run("pg_ctl", "start", "-D", ".", "-l", "log")
        try:
            yield
        finally:
            self.run("pg_ctl", "stop", "-D", ".", "-m", "immediate")

    def load(self, *options):
        workload = self.spec["workload"]
        load = ["-n", "-b", workload["scripts"][0]["builtin"], "-c", workload["clients"], "-T", workload["duration_s"]]
        return ["-h", self.copy, "-U", SUPERUSER, *load, *options, DATABASE]


def overhead(lab):
    seconds, _ = outside_the_load(lab, **READS | {"script": "tpcb-like", "duration": 20})
    yield f"outside a 20 s write load at scale 10: {seconds:.1f} s (target: 6)"


def more_transactions(lab):
    (short, few), (long, many) = (outside_the_load(lab, **READS, duration=seconds) for seconds in (6, 60))
    bare = Bare(lab, workload=READS | {"duration": 60})
    with bare.serving():
        bare.run("pgbench", *bare.load("--log"))
    with next(bare.copy.glob("pgbench_log.*")).open("rb") as log:
        reading = timed(TransactionLog(0).read, log)
    yield f"{few:,} transactions cost {short:.1f} s, and {many:,} cost {long:.1f} s"
    yield f"reading such a log takes {reading:.1f} s"


def more_data(lab):
    small, large = (outside_the_load(lab, **READS | {"scale": scale, "duration": 2})[0] for scale in (10, 100))
    bare = Bare(lab, workload=READS | {"scale": 100, "duration": 2})
    bare.reset()
    copying = statistics.median(timed(bare.reset) for _ in range(3))
    yield f"scale 10 costs {small:.1f} s, and scale 100 {large:.1f} s"
    yield f"replacing a flushed copy of the larger takes {copying:.1f} s"


def identical_configurations(lab):
    variants = {name: {"engine": "patched"} for name in "abcd"}
    matrix = lab.matrix(workload={"scale": 10, "clients": 4, "warmup": 1, "duration": 5}, variants=variants, repeats=5)
    yield f"four identical configurations: {lab.json('run', matrix)['recommendations'][0]['summary']}"


if __name__ == "__main__":
    for benchmark in (overhead, more_transactions, more_data, identical_configurations):
        if benchmark.__name__ in (sys.argv[1:] or [benchmark.__name__]):
            with contextlib.closing(Lab()) as made:
                print(*benchmark(made), sep="\n", flush=True)
