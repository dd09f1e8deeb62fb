"""Measures the import of a large pgbench log against one awk pass. It needs 4 GB in TMPDIR, and an idle machine."""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LINES, CLIENTS, TPS = 10_000_000, 32, 2500
AWK = ["awk", "{ total += $3 } END { print total / NR }"]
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


def measured(command, home):
    """The wall time, peak memory in MB and output of a whole process."""
    began = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env={**os.environ, "PGDYNO_HOME": str(home)}) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.monotonic() - began, usage.ru_maxrss / 1024, output


def importing(file, home, lines):
    pgdyno = [sys.executable, "-m", "pgdyno"]
    seconds, megabytes, _ = measured([*pgdyno, "import", file], home)
    (trial,) = json.loads(measured([*pgdyno, "show", "1", "--json"], home)[2])["trials"]
    assert trial["metrics"]["transactions"] == lines, trial
    return seconds, megabytes


def main(folder):
    file = folder / "pgbench_log.1"
    write_log(file, LINES)
    rounds = [(measured([*AWK, file], folder)[0], *importing(file, folder / f"{n}", LINES)) for n in range(ROUNDS)]
    awk_s, import_s, megabytes = map(statistics.median, zip(*rounds, strict=True))
    print(f"{LINES:,} lines, {file.stat().st_size >> 20} MB: awk {awk_s:.2f} s, import {import_s:.2f} s")
    print(f"  {import_s / awk_s:.2f} times awk (target: at most 3), in {megabytes:.1f} MB (target: under 300)")
    write_log(file, 10 * LINES)
    seconds, larger = importing(file, folder / "large", 10 * LINES)
    print(f"{10 * LINES:,} lines: {seconds:.1f} s in {larger:.1f} MB, {larger / megabytes:.2f} times (target: 1)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
