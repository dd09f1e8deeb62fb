"""Other tools' output, made up in their formats."""

import datetime
import gzip

from pgdyno.importing.options import Options
from pgdyno.importing.pipeline import inspect

EPOCH = 1_750_000_000


def write(folder, name, content):
    file = folder / name
    file.parent.mkdir(parents=True, exist_ok=True)
    content = content.encode() if isinstance(content, str) else content
    file.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return file


def read(folder, content, name="file.txt", **options):
    return inspect([write(folder, name, content)], Options(**options))


def summary(tps, clients=8, version=17, lag=False):
    """A run of 60 seconds."""
    script = "TPC-B (sort of)" if version < 9.6 else "<builtin: TPC-B (sort of)>"
    lines = [f"pgbench ({version}.2)"] * (version >= 14) + ["starting vacuum...end.", f"transaction type: {script}"]
    lines += ["scaling factor: 50", "query mode: simple", f"number of clients: {clients}", "number of threads: 2"]
    lines += ["maximum number of tries: 1"] * (version >= 15) + ["duration: 60 s"]
    lines += [f"number of transactions actually processed: {round(60 * tps)}"]
    lines += ["number of failed transactions: 0 (0.000%)"] * (version >= 15)
    lines += [f"latency average{':' if version < 9.6 else ' ='} 3.125 ms"] * (version >= 9.4)
    lines += ["rate limit schedule lag: avg 0.210 (max 9.100) ms"] * lag
    if version >= 14:
        lines += ["initial connection time = 8.120 ms", f"tps = {tps:f} (without initial connection time)"]
    else:
        lines += [f"tps = {0.999 * tps:f} (including connections establishing)"]
        lines += [f"tps = {tps:f} (excluding connections establishing)"]
    return "\n".join(lines) + "\n"


def transactions(clients, seconds=10, start=EPOCH, more="", step=1):
    """Each client ends a transaction of 2 ms every 100 ms."""
    return "".join(
        f"{client} {n * step} 2000 0 {start + n // 10} {n % 10 * 100_000}{more}\n"
        for n in range(1, 10 * seconds + 1)
        for client in clients
    )


def fsync_table(word, **rates):
    rows = "".join(
        f"        {name:30}{rate:13.3f} ops/sec  {1e6 / rate:6.0f} usecs/op\n" for name, rate in rates.items()
    )
    return f"Compare file sync methods using {word} 8kB write{'s' * (word == 'two')}:\n{rows}\n"


def complete(buffers=100, write_s=1.5, sync_s=0.02, megabytes=10):
    return (
        f"checkpoint complete: wrote {buffers} buffers (0.6%); 0 WAL file(s) added, 0 removed, 3 recycled; "
        f"write={write_s:.3f} s, sync={sync_s:.3f} s, total={write_s + sync_s:.3f} s; sync files=9, longest=0.010 s, "
        f"average=0.002 s; distance={megabytes * 1024} kB, estimate=99999 kB"
    )


def stamp(time):
    return datetime.datetime.fromtimestamp(time, datetime.UTC).strftime("%Y-%m-%d %H:%M:%S.%f")[:-3]


def server_log(count, every_s, megabytes, cause, start=EPOCH, sync_s=0.02):
    return "".join(
        f"{stamp(time)} UTC [7] LOG:  checkpoint starting: {cause}\n"
        f"{stamp(time + 1.5 + sync_s)} UTC [7] LOG:  {complete(sync_s=sync_s, megabytes=megabytes)}\n"
        for time in range(start, start + count * every_s, every_s)
    )
