"""The shipped matrices that go through checkpoints on a hard disk. It needs root and an idle machine.

Their servers mostly wait for the disk, so a matrix's variants run at the same time, each on a disk of its own and with
the same arrivals. Its repeats follow each other after one warm-up. The arguments pick among PARTS.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import DEVNULL

import yaml
from bench_commits import REPEATS, mean, ratio
from bench_disks import devices
from bench_shutdown import builds

from engine_account import hand_over, make_folder, spawn
from engine_cluster import Cluster
from engine_disk import formatted
from lab import CHECKOUT, Lab

PARTS = ["scan:tail-latency", "scan:tail-latency-small"]
PARTS += [f"measure:{name}" for name in ("tail-latency", "tail-latency-small", "evictions", "full-cycle")]
WARM = "CREATE EXTENSION pg_prewarm; SELECT pg_prewarm(oid) FROM pg_class WHERE relname ~ '^pgbench'; CHECKPOINT"
FIGURES = {"median": 0.5, "p99": 0.99, "worst": 1}


def shipped(name):
    return yaml.load((CHECKOUT / "benchmarks" / f"{name}.yml").read_text(), yaml.BaseLoader)


def settings_of(variant):
    dotted = {key.partition(".")[2]: value for key, value in variant.items() if key.startswith("settings.")}
    return variant.get("settings", {}) | dotted


def idle_and_all_ticks():
    ticks = list(map(int, Path("/proc/stat").read_text().split()[1:9]))
    return ticks[3] + ticks[4], sum(ticks)


@contextlib.contextmanager
def kernel_set(values):
    files = {Path("/proc/sys", *name.split(".")): value for name, value in values.items()}
    with contextlib.ExitStack() as stack:
        for file, value in files.items():
            stack.callback(file.write_text, file.read_text())
            file.write_text(value)
        yield


class Bench:
    def __init__(self, engines, folder, matrix):
        self.engines, self.folder, self.matrix, self.load = engines, folder, matrix, matrix["workload"]
        self.warmup, self.duration = (int(self.load[key].removesuffix("s")) for key in ("warmup", "duration"))
        self.original = Cluster(engines["stock"], folder)
        self.original.initialise("--no-sync")
        self.original.start({"fsync": "off", "min_wal_size": "400MB", "max_wal_size": "400MB"})
        self.original.tool("pgbench", "--initialize", "--quiet", f"--scale={self.load['scale']}")
        # A server that has run for a while has its WAL's segments.
        self.original.sql("SELECT pg_logical_emit_message(false, '', repeat('x', 1 << 24)) FROM generate_series(1, 24)")
        self.original.stop()

    def cluster_on(self, node, variant, stack):
        home = hand_over(Path(stack.enter_context(tempfile.TemporaryDirectory(dir=self.folder))))
        disk = stack.enter_context(formatted(node, home / "disk"))
        cluster = Cluster(self.engines[variant.get("engine", "patched")], home, disk.root / "data")
        stack.callback(cluster.close)
        return cluster, self.matrix["settings"] | settings_of(variant)

    def fill(self, cluster, settings):
        subprocess.run(["cp", "-a", self.original.data, cluster.data], check=True)
        subprocess.run(["sync", "--file-system", cluster.data], check=True)
        cluster.start(settings)
        cluster.sql(WARM)

    def drive(self, cluster, seconds):
        options = [f"-c{self.load['clients']}", f"-T{seconds}", "--random-seed=1", f"-s{self.load['scale']}"]
        options += [f"-R{self.load['rate']}"] if "rate" in self.load else []
        if isinstance(script := self.load["script"], dict):
            (cluster.home / "script").write_text(script["sql"])
        options += ["-fscript" if isinstance(script, dict) else f"-b{script}"]
        cluster.sql("CHECKPOINT")
        command = [cluster.build.program("pgbench"), "-n", "--log", *options]
        assert not spawn(command, env=cluster.env, cwd=cluster.home, stdout=DEVNULL, stderr=DEVNULL).wait()
        rows = [line.split() for file in cluster.home.glob("pgbench_log.*") for line in file.read_text().splitlines()]
        return [(int(row[4]) + int(row[5]) / 1e6, int(row[2]) / 1000) for row in rows]

    def together(self, variants, windows):
        """For each variant, the sorted response times of each window after the warm-up."""
        with devices("hdd", len(variants)) as nodes, contextlib.ExitStack() as stack, ThreadPoolExecutor() as pool:
            started = [self.cluster_on(*each, stack) for each in zip(nodes, variants.values(), strict=True)]
            list(pool.map(lambda each: self.fill(*each), started))
            os.sync()
            idle_before = idle_and_all_ticks()
            logs = list(pool.map(lambda each: self.drive(each[0], self.warmup + windows * self.duration), started))
            idle, whole = (now - then for now, then in zip(idle_and_all_ticks(), idle_before, strict=True))
        found = {
            name: [
                sorted(ms for end, ms in log if (end - log[0][0] - self.warmup) // self.duration == window)
                for window in range(windows)
            ]
            for name, log in zip(variants, logs, strict=True)
        }
        for name, times in ((key, each) for key, own in found.items() for each in own):
            figures = ", ".join(f"{title} {percentile(times, share):.1f}" for title, share in FIGURES.items())
            print(f"  {name}: {len(times)} transactions, {figures}; CPUs {idle / whole:.0%} idle", flush=True)
        return found


def percentile(times, share):
    return times[min(int(share * len(times)), len(times) - 1)]


def report(title, values):
    *_, own = values.values()
    print(f"{title}: " + "; ".join(f"{name} {mean(each)}, {ratio(each, own)}" for name, each in values.items()))


def scan(bench):
    _default, *values = shipped("flush-after")["vary"]["settings.checkpoint_flush_after"]
    for some in (values[:4], values[4:]):
        bench.together({each: {"engine": "stock", "settings.checkpoint_flush_after": each} for each in some}, 1)


def measure(bench):
    with kernel_set(bench.matrix.get("kernel", {})):
        found = bench.together(bench.matrix["variants"], REPEATS)
    report("tps", {name: [len(times) / bench.duration for times in own] for name, own in found.items()})
    for figure, share in FIGURES.items():
        report(figure, {name: [percentile(times, share) for times in own] for name, own in found.items()})


if __name__ == "__main__":
    with contextlib.closing(Lab().without_ansible()) as lab:
        built = builds(lab)
        for part, name in (each.split(":") for each in sys.argv[1:] or PARTS):
            print(f"{part} {name}", flush=True)
            globals()[part](Bench(built, made := make_folder(lab.folder / name), shipped(name)))
            shutil.rmtree(made)
