"""Measures the import of a large pgbench log against one awk pass. It needs 4 GB in TMPDIR, and an idle machine."""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from bench_lab import seconds_and_megabytes

from printouts import EPOCH, server_log, stamp

LINES, CLIENTS, TPS = 10_000_000, 32, 2500
AWK = ["awk", "{ total += $3 } END { print total / NR }"]
PGDYNO = [sys.executable, "-m", "pgdyno"]
ROUNDS = 5


def write_log(file, lines):
    """A run at 2,500 tps with a long tail of latencies, from 60 different seconds used in turn."""
    generator = random.Random(1)
    seconds = [
        "".join(
            f"{n % CLIENTS} N{n // CLIENTS:02d} {round(generator.lognormvariate(8.5, 1))} 0 T {n * 10**6 // TPS}\n"
            for n in range(TPS)
        ).encode()
        for _ in range(60)
    ]
    with file.open("wb") as log:
        for second in range(lines // TPS):
            text = seconds[second % 60].replace(b"T", b"%d" % (1_750_000_000 + second))
            log.write(text.replace(b"N", b"%d" % (second + 1)))


def importing(file, home):
    return seconds_and_megabytes(*PGDYNO, "import", file, env=os.environ | {"PGDYNO_HOME": str(home)})


def importing_whole(file, home, lines):
    measured = importing(file, home)
    shown = subprocess.check_output([*PGDYNO, "show", "1", "--json"], env=os.environ | {"PGDYNO_HOME": str(home)})
    (trial,) = json.loads(shown)["trials"]
    assert trial["metrics"]["transactions"] == lines, trial
    return measured


def server_logs(folder):
    """Statements, with a checkpoint among every 50,000."""
    line = "{} UTC [4711] app@shop LOG:  duration: 0.{:03d} ms  statement: SELECT total FROM orders WHERE id = {}\n"
    noise = "".join(line.format(stamp(EPOCH), n % 1000, n * 7919) for n in range(50_000))
    for lines in (LINES // 10, LINES):
        with (file := folder / "server.log").open("w") as log:
            for number in range(lines // 50_000):
                log.write(server_log(1, 300, 100, "time", EPOCH + 300 * number) + noise)
        awk = ["awk", "/checkpoint complete/ { total += $9 } END { print total }", file]
        rounds = [(seconds_and_megabytes(*awk)[0], *importing(file, folder / f"{lines}-{n}")) for n in range(ROUNDS)]
        found = list(map(statistics.median, zip(*rounds, strict=True)))
        print(f"a server log of {lines:,} lines: awk {found[0]:.2f} s, import {found[1]:.2f} s in {found[2]:.0f} MB")
    file.unlink()


def main(folder):
    server_logs(folder)
    file = folder / "pgbench_log.1"
    write_log(file, LINES)
    rounds = [
        (seconds_and_megabytes(*AWK, file)[0], *importing_whole(file, folder / f"{n}", LINES)) for n in range(ROUNDS)
    ]
    awk_s, import_s, megabytes = map(statistics.median, zip(*rounds, strict=True))
    print(f"{LINES:,} lines, {file.stat().st_size >> 20} MB: awk {awk_s:.2f} s, import {import_s:.2f} s")
    print(f"  {import_s / awk_s:.2f} times awk (target: at most 1.2), in {megabytes:.1f} MB (target: under 300)")
    write_log(file, 10 * LINES)
    seconds, larger = importing_whole(file, folder / "large", 10 * LINES)
    print(f"{10 * LINES:,} lines: {seconds:.1f} s in {larger:.1f} MB, {larger / megabytes:.2f} times (target: 1)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
