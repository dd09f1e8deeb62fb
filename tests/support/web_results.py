"""Results for the dashboard's tests, whose truth is known and whose names are hostile."""

import csv
import io
import itertools

from dashboard import client_of, upload

MARKUP = "<img src=x onerror=alert(1)>'\"{{ 7 * 7 }}"
SIZES = {"1MB": 1.5, "64kB": 1, MARKUP: 0.5}
COMPLETE = (
    "complete: wrote 9000 buffers (54.9%); 0 WAL file(s) added, 0 removed, 33 recycled; write=48.000 s, sync=2.000 s, "
    "total=50.000 s; sync files=9, longest=1.500 s, average=0.200 s; distance=540000 kB, estimate=540000 kB"
)
SERVER_LOG = "".join(
    f"2024-05-01 10:{minute:02d}:{second} UTC [7] LOG:  checkpoint {message}\n"
    for minute in range(12)
    for second, message in (("00", "starting: wal"), ("50", COMPLETE))
)


def table(speed):
    rows = [["repeat", "host", "settings.size", "workload.clients", "tps", "p99_ms"]]
    for repeat, (size, gain), clients in itertools.product((1, 2, 3), reversed(SIZES.items()), (1, 4)):
        rows.append([repeat, MARKUP, size, clients, speed * gain * clients * (1 + repeat / 1000), 10 * gain])
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def client_with_results(home):
    client = client_of(home)
    for name, speed in ((MARKUP, 1000), ("100%_slower", 500)):
        assert upload(client, {"results.csv": table(speed)}, name=name).status_code == 201
    return client
