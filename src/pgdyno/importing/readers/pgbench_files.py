"""Tells pgbench's two log formats apart, and reduces one thread's file."""

import itertools
import math
import re
from collections import Counter
from dataclasses import dataclass

from pgdyno.importing.readers.reduction import Reduction
from pgdyno.inputs.source import Source
from pgdyno_agent.formats.histogram import Histogram

TRANSACTIONS, AGGREGATE = "transactions", "aggregate"
HEAD_BYTES = 64 << 10
# An aggregate row opens with the epoch, and a transaction's with its client.
ROWS = {
    TRANSACTIONS: re.compile(rb"\d{1,5} \d{1,12} (\d{1,12}|[a-z]{5,13}) \d{1,5} (\d{10}|0) \d{1,6}( \d{1,12}){0,2}"),
    AGGREGATE: re.compile(rb"\d{10}( \d{1,30}){5}(( \d{1,30}){4,5}|( \d{1,30}){9,11})?"),
}
LAG_TOTAL, SKIPPED, RETRIES, FAILURES = 6, 10, 12, 13
COLUMNS_BEFORE_15 = 11
SHARE_OF_GAPS = 0.02


@dataclass(frozen=True)
class Shape:
    format: str
    columns: int


@dataclass
class Thread:
    """One file, or several that have been joined. `tps` is an aggregate log's, which knows its own intervals."""

    sources: list[Source]
    shape: Shape
    log: Reduction
    sampled: bool = False
    tps: float | None = None


def _fields(line: bytes) -> list[bytes]:
    return line.lstrip(b"> \t").split()


def _rows(head: bytes, form: str) -> list[list[bytes]]:
    lines = head[:HEAD_BYTES].splitlines()[: -1 if len(head) >= HEAD_BYTES else None]
    return [fields for fields in map(_fields, lines) if ROWS[form].fullmatch(b" ".join(fields))]


def shape_of(head: bytes) -> Shape | None:
    """By most of the first lines, since any one of them may be a title, a failure or damaged."""
    shapes = Counter(Shape(form, len(fields)) for form in ROWS for fields in _rows(head, form))
    lines = sum(bool(_fields(line)) for line in head[:HEAD_BYTES].splitlines())
    return shapes.most_common(1)[0][0] if 2 * shapes.total() >= lines > 0 else None


def read_thread(source: Source, shape: Shape) -> Thread:
    rows = _rows(source.head(HEAD_BYTES), shape.format)
    if shape.format == AGGREGATE:
        starts = [int(row[0]) for row in rows]
        steps = Counter(later - earlier for earlier, later in itertools.pairwise(starts) if later > earlier)
        return _read_aggregate(source, shape, min(steps, key=lambda step: (-steps[step], step), default=None))
    # NumPy takes a tenth of a second to import, which other commands should not pay.
    from pgdyno.importing.readers.pgbench_blocks import reduce_blocks

    return Thread([source], shape, reduce_blocks(source.blocks(), shape.columns), _is_sampled(rows))


def _is_sampled(rows: list[list[bytes]]) -> bool:
    """--sampling-rate leaves gaps in the numbers of a client's transactions. Some tools number all clients' as one."""
    last: dict[bytes, int] = {}
    steps = []
    for client, number, *_ in rows:
        steps += [int(number) - last[client]] if client in last else []
        last[client] = int(number)
    numbers = [int(row[1]) for row in rows]
    numbered_as_one = sum(later == earlier + 1 for earlier, later in itertools.pairwise(numbers)) > 0.9 * len(rows)
    gaps = sum(step > 1 for step in steps)
    return gaps > 2 and gaps > SHARE_OF_GAPS * len(steps) and not numbered_as_one


def _read_aggregate(source: Source, shape: Shape, interval_s: int | None) -> Thread:
    """pgbench dates the first interval from the whole second before it began, so the tps leaves it out."""
    log, first = Reduction(step_s=interval_s or 1), (math.inf, 0)
    for fields in filter(None, map(_fields, source.lines())):
        if len(fields) != shape.columns or not ROWS[AGGREGATE].fullmatch(b" ".join(fields)):
            log.unreadable += 1
            continue
        row = list(map(int, fields))
        start, count, total, squares, least, worst = row[:6]
        skipped = row[SKIPPED] if shape.columns > SKIPPED else 0
        count -= skipped if shape.columns == COLUMNS_BEFORE_15 else 0  # They were counted with the rest.
        if count < 0 or (count and not least <= worst <= total):  # Such as a last row that was cut.
            log.unreadable += 1
            continue
        log.histogram.merge(Histogram(Counter(), [worst] if count else [], count, total, squares))
        log.add_interval(start, count, total, worst)
        log.cover(start * 1_000_000, (start + (interval_s or 1)) * 1_000_000)
        first = (start, count) if start < first[0] else (first[0], first[1] + count * (start == first[0]))
        log.skipped += skipped
        log.failed += sum(row[FAILURES:])
        for column in {LAG_TOTAL, RETRIES} & set(range(shape.columns)):
            log.add_to_column(column, row[column])
    if not interval_s or (seconds := (log.last_us - log.first_us) / 1e6 - interval_s) <= 0:
        return Thread([source], shape, log)
    return Thread([source], shape, log, tps=(log.histogram.count - first[1]) / seconds)
