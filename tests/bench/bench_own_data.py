"""Measures restores, resets and replays beside the bare tools. It needs root, pgreplay and an otherwise idle machine.

`GIGABYTES` sets the size of the database, `RESTORES` how often it is restored, and `LOG_MEGABYTES` the log's size.
"""

import contextlib
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

from bench_lab import timed

from lab import Lab
from pgdyno_agent.engines.engine import system_bindir
from shop import Shop

REPEATS = 5
GIGABYTES, LOG_MEGABYTES = int(os.environ.get("GIGABYTES", 1)), int(os.environ.get("LOG_MEGABYTES", 2048))
RESTORES = int(os.environ.get("RESTORES", REPEATS))
SMALL = {"max_wal_size": "32MB", "min_wal_size": "32MB"}
GROWING = """
CREATE TABLE events_{n} AS
SELECT n::bigint AS id, n % 1000 + 1 AS customer, now() AS at, repeat(md5(n::text), 5) AS note
FROM generate_series(1, {rows}) n;
ALTER TABLE events_{n} ADD PRIMARY KEY (id), ADD FOREIGN KEY (customer) REFERENCES customers;
CREATE INDEX ON events_{n} (customer);"""
BROWSE = "\\set id random(1, 1000)\nSELECT email FROM customers WHERE id = :id;"


@contextlib.contextmanager
def peak_megabytes(lab):
    """Of the lab's own Python processes. Yields a list that gets the figure."""
    peaks, over = [0], threading.Event()

    def watch():
        while not over.wait(1):
            for pid in lab.processes("python"):
                with contextlib.suppress(OSError, TypeError):
                    peaks.append(int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024)

    (watcher := threading.Thread(target=watch)).start()
    found = []
    try:
        yield found
    finally:
        over.set()
        watcher.join()
    found.append(max(peaks))


def ratio(pairs):
    ratios = sorted(ours / theirs for ours, theirs in pairs)
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    return f"{ours:,.1f} against {theirs:,.1f}: {statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"


def bare_restore(shop, dump):
    """Into a server with the default settings, with nothing frozen or analysed."""
    shop.sql("CREATE DATABASE bare", "postgres")
    seconds = timed(shop.run, "pg_restore", f"--jobs={os.cpu_count()}", "--dbname=bare", dump)
    shop.sql("DROP DATABASE bare; CHECKPOINT", "postgres")
    return seconds


def bare_copy(source, target):
    time.sleep(5)  # As before a trial. A virtual machine fills memory faster if it has only just freed it.
    seconds = timed(subprocess.check_call, ["sh", "-c", 'cp -a "$0" "$1" && sync -f "$1"', source, target])
    shutil.rmtree(target)
    return seconds


def restoring(lab, shop):
    shop.sql("".join(GROWING.format(n=n, rows=GIGABYTES * 1_080_000) for n in range(4)))
    dump = shop.dump("large.dump", "--format=custom", "--compress=1", "--no-tablespaces")
    shop.sql("DROP TABLE events_0, events_1, events_2, events_3")
    shop.stop()
    shop.start(fsync="on")
    workload = {"script": {"sql": BROWSE}, "duration": 1}
    matrix = lab.matrix(engine="system", database={"dump": str(dump)}, workload=workload, settings=SMALL)
    restores, peaks = [], []
    for _ in range(RESTORES):
        shutil.rmtree(lab.state / "kept", ignore_errors=True)
        dump.touch()  # So that it is fingerprinted again.
        plan = lab.write("plan.json", lab.run("plan", matrix, "--json").stdout)
        with peak_megabytes(lab) as peak:
            first = timed(lambda: lab.playbook("provision", pgdyno_plan=plan))  # noqa: B023
        again = timed(lambda: lab.playbook("provision", pgdyno_plan=plan))  # noqa: B023
        restores.append((first - again, bare_restore(shop, dump)))
        peaks += peak
    yield f"restoring, in seconds, {ratio(restores)}; at most {max(peaks):.0f} MB in a process"


def resetting(lab, _):
    """simple-update changes every large file, and select-only none.

    The sides do not alternate, since a third copy would push a trial's out of the kernel's cache.
    """
    for script, seconds in (("simple-update", 10), ("select-only", 1)):
        workload = {"script": script, "scale": 69 * GIGABYTES, "clients": 4, "duration": seconds}
        matrix = lab.matrix(engine="system", workload=workload, settings=SMALL, repeats=1 + REPEATS)
        bundles = [Path(trial["bundle"]) for trial in lab.json("run", matrix)["trials"]]
        began = [json.loads((each / "bundle.json").read_text())["started"] for each in bundles]
        server_starts = [float((each / "server.log").read_text().split()[0]) for each in bundles]
        first, *resets = (end - start for start, end in zip(began, server_starts, strict=True))
        (kept,) = lab.state.glob("kept/tables/*/data")
        pairs = [(each, bare_copy(kept, lab.folder / "copy")) for each in resets]
        yield f"after {script}, seconds from a trial's start to its server's, against cp and sync: {ratio(pairs)}"
        yield f"  the first trial's whole copy: {first:.1f}. The others: {[round(each, 1) for each in resets]}"


def recorded(shop, name, transactions, script=BROWSE):
    prefix = "%m|%u|%d|%c|"  # The one that pgreplay asks for.
    settings = {"log_statement": "all", "log_connections": "on", "log_disconnections": "on", "log_line_prefix": prefix}
    with shop.logging(name, **settings) as log:
        shop.run("pgbench", "-n", "-Uapp", "-c8", f"-t{transactions // 8}", "--file=-", "shop", input=script)
    return log.with_suffix(".log")


def replayed(lab, shop, log):
    database = {"dump": str(shop.dump("shop.dump", "--format=custom")), "globals": str(shop.globals), "user": "app"}
    workload = {"tool": "replay", "log": str(log), "speed": "max"}
    (trial,) = lab.json("run", lab.matrix(engine="system", database=database, workload=workload, settings=SMALL))[
        "trials"
    ]
    return trial["metrics"]


def replaying(lab, shop):
    log, pairs = recorded(shop, "short", 160_000), []
    subprocess.run(["pgreplay", "-f", "-o", lab.folder / "parsed", log], check=True, capture_output=True)
    for _ in range(REPEATS):
        command = ["pgreplay", "-r", "-j", "-s", "1000000", "-h", shop.folder, lab.folder / "parsed"]
        theirs = 160_000 / timed(lambda: subprocess.run(command, check=True, capture_output=True))  # noqa: B023
        pairs.append((replayed(lab, shop, log)["statements_per_s"], theirs))
    yield f"statements a second, against pgreplay: {ratio(pairs)}"


def long_log(lab, shop):
    """Copies of a real log, one after the other, each a day later. Its statement is as wordy as an ORM's."""
    columns = ",\n    ".join(f"customers.email AS customers_email_{number}" for number in range(15))
    text = recorded(shop, "long", 40_000, BROWSE.replace("email", columns)).read_text()
    for megabytes in (LOG_MEGABYTES // 20, LOG_MEGABYTES):
        with (log := lab.folder / f"{megabytes}.log").open("w") as file:
            for day in range(-(-(megabytes << 20) // len(text))):
                file.write(re.sub(r"(?m)^\d{4}-\d\d-\d\d", time.strftime("%F", time.gmtime(1.8e9 + day * 86400)), text))
        began = time.monotonic()
        with peak_megabytes(lab) as peak:
            metrics = replayed(lab, shop, log)
        yield (
            f"a log of {log.stat().st_size >> 20:,} MB: {metrics['transactions']:,} statements in "
            f"{metrics['elapsed_s']:.0f} s, {time.monotonic() - began:.0f} s in all; at most {peak[0]:.0f} MB"
        )


def queueing(lab, _):
    """One client with a fixed service time is an M/D/1 queue, whose mean latency doubles at two thirds of full load."""
    workload = {"script": {"sql": "SELECT pg_sleep(0.004)"}, "scale": 1, "duration": "9s"}
    service_ms = 1000 / lab.json("run", lab.matrix(workload=workload, settings=SMALL))["trials"][0]["metrics"]["tps"]
    keys = {"objective": "max_rate", "limits": {"mean_ms": 2 * service_ms}, "repeats": REPEATS}
    (advice,) = lab.json("run", lab.matrix(workload=workload, settings=SMALL, **keys))["recommendations"]
    yield f"theory gives {2000 / 3 / service_ms:.0f} tps. {advice['summary']}"


if __name__ == "__main__":
    for benchmark in (restoring, resetting, replaying, long_log, queueing):
        if benchmark.__name__ in (sys.argv[1:] or [benchmark.__name__]):
            with contextlib.closing(Lab(in_process=False)) as made, contextlib.closing(Shop(system_bindir())) as source:
                for line in benchmark(made, source):
                    print(line, flush=True)
