"""Reduces a per-transaction log a block at a time with NumPy, to the figures that a lab host gets without it."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from pgdyno.importing.readers.reduction import Reduction
from pgdyno_agent.formats.histogram import SIGNIFICANT_BITS, WORST_KEPT, Histogram
from pgdyno_agent.formats.pgbench_log import FAILURES

Integers = NDArray[np.int64]
CLIENT, LATENCY, SECOND, MICROSECOND = 0, 2, 4, 5
WORDS = (b"skipped", *FAILURES)
MOST_DIGITS = (5, 12, 12, 5, 10, 6, 12, 12)
PADDING = 16
# For each width, the digits' low four bits in the eight bytes that end a field.
DIGITS = np.array([0x0F0F0F0F0F0F0F0F >> 8 * (8 - width) << 8 * (8 - width) for width in range(9)], np.uint64)
HALF = 1 << (SIGNIFICANT_BITS - 1)


def row_pattern(columns: int) -> re.Pattern[bytes]:
    """Old versions on Windows log a time of 0 0."""
    fields = [rb"\d{1,%d}" % digits for digits in MOST_DIGITS[:columns]]
    fields[LATENCY], fields[SECOND] = rb"(?:%b|%b)" % (fields[LATENCY], b"|".join(WORDS)), rb"(?:\d{10}|0)"
    return re.compile(rb"^[ \t>]*+(%b)[ \t]*+$" % rb"[ \t]++".join(fields), re.MULTILINE)


class _Block:
    """Lines exactly as pgbench writes them. `regular` says whether they all are."""

    def __init__(self, text: bytes, columns: int) -> None:
        padded = b"0" * PADDING + text
        self._bytes = np.frombuffer(padded, np.uint8)
        # Element n is the eight bytes that end before byte n + 8.
        self._eights = np.ndarray((len(padded) - 7,), "<u8", padded, strides=(1,))
        separators = np.flatnonzero(self._bytes < ord("0"))
        self.rows = len(separators) // columns
        self.regular = len(separators) == self.rows * columns > 0 and self._split(separators, columns)

    def _split(self, separators: Integers, columns: int) -> bool:
        self._ends = separators.reshape(self.rows, columns).T.copy()
        if (self._bytes.take(self._ends[-1]) != ord("\n")).any() or self._ends[-1, -1] != len(self._bytes) - 1:
            return False
        if np.count_nonzero(self._bytes == ord(" ")) != self.rows * (columns - 1):
            return False
        self._widths = np.empty_like(self._ends)
        np.subtract(self._ends[1:], self._ends[:-1], out=self._widths[1:])
        np.subtract(self._ends[0, 1:], self._ends[-1, :-1], out=self._widths[0, 1:])
        self._widths[0, 0] = self._ends[0, 0] - PADDING + 1
        self._widths -= 1
        self.words = self._find_words() if (letters := np.count_nonzero(self._bytes > ord("9"))) else {}
        for rows in self.words.values():
            self._widths[LATENCY, rows] = 1
        narrowest, self._widest = self._widths.min(axis=1), self._widths.max(axis=1)
        return bool(
            letters == sum(len(word) * len(rows) for word, rows in self.words.items())
            and narrowest.min() > 0
            and (self._widest <= MOST_DIGITS[:columns]).all()
            and (narrowest[SECOND] == 10 or (self._widest[SECOND] == 1 and not self.column(SECOND).any()))
        )

    def _find_words(self) -> dict[bytes, Integers]:
        ends, found = self._ends[LATENCY], {}
        tails = self._eights[ends - 8]
        for word in WORDS:
            tail = word[-8:]
            matches = tails >> np.uint64(64 - 8 * len(tail)) == int.from_bytes(tail, "little")
            found[word] = np.flatnonzero(matches & (self._widths[LATENCY] == len(word)))
        return found

    def column(self, column: int) -> Integers:
        ends, widths = self._ends[column], self._widths[column]
        values = self._eight_digits(ends, widths)
        if self._widest[column] > 8:
            values += self._eight_digits(ends - 8, widths - 8) * 10**8
        return values

    def _eight_digits(self, ends: Integers, widths: Integers) -> Integers:
        """Three multiplications join the digits into pairs, fours and eights."""
        values = self._eights[ends - 8] & DIGITS.take(widths, mode="clip")
        for digits, mask in ((1, 0x00FF00FF00FF00FF), (2, 0x0000FFFF0000FFFF), (4, 0xFFFFFFFF)):
            values *= (10**digits << 8 * digits) + 1
            values >>= 8 * digits
            values &= mask
        integers: Integers = values.view(np.int64)
        return integers


def reduce_blocks(blocks: Iterable[bytes], columns: int) -> Reduction:
    log, pattern, buckets = Reduction(), row_pattern(columns), np.zeros(64 * HALF, np.int64)
    for text, block in _split_ahead(blocks, columns):
        parts = [block] if block.regular else _tidied(text, pattern, columns, log)
        for part in parts:
            _count(_add_block(log, part, columns), log.histogram, buckets)
    for index in np.flatnonzero(buckets).tolist():
        spare = max(0, index // HALF - 1)
        log.histogram.buckets[index - spare * HALF << spare] = int(buckets[index])
    return log


def _split_ahead(blocks: Iterable[bytes], columns: int) -> Iterator[tuple[bytes, _Block]]:
    """Finding the next block's fields takes as long as adding up this one's, and NumPy lets both run at once."""
    split = ((text, _Block(text, columns)) for text in blocks)
    with ThreadPoolExecutor(1) as helper:
        coming = helper.submit(next, split, None)
        while found := coming.result():
            coming = helper.submit(next, split, None)
            yield found


def _tidied(text: bytes, pattern: re.Pattern[bytes], columns: int, log: Reduction) -> list[_Block]:
    """The readable lines, with pgbench's own spacing. Those without a time are kept apart."""
    rows = [row.split() for row in pattern.findall(text)]
    log.unreadable += sum(bool(line.strip(b" \t>")) for line in text.splitlines()) - len(rows)
    groups = itertools.groupby(sorted(rows, key=lambda row: row[SECOND] == b"0"), lambda row: row[SECOND] == b"0")
    return [_Block(b"\n".join(map(b" ".join, group)) + b"\n", columns) for _, group in groups]


def _add_block(log: Reduction, block: _Block, columns: int) -> Integers:
    """Returns the latencies of the transactions that finished."""
    latencies, seconds, finished = block.column(LATENCY), block.column(SECOND), np.ones(block.rows, np.int64)
    for word, rows in block.words.items():
        latencies[rows] = finished[rows] = 0
        log.skipped += len(rows) * (word == b"skipped")
        log.failed += len(rows) * (word != b"skipped")
    log.clients.update(np.flatnonzero(np.bincount(block.column(CLIENT))).tolist())
    for column in range(MICROSECOND + 1, columns):
        log.add_to_column(column, int(block.column(column) @ finished))
    if seconds[0]:
        ended = seconds * 1_000_000 + block.column(MICROSECOND)
        log.cover(int((ended - latencies).min()), int(ended.max()))
        _add_seconds(log, seconds, finished, latencies)
    return latencies[finished == 1] if block.words else latencies


def _add_seconds(log: Reduction, seconds: Integers, finished: Integers, latencies: Integers) -> None:
    if (seconds[1:] < seconds[:-1]).any():
        order = seconds.argsort()
        seconds, finished, latencies = seconds[order], finished[order], latencies[order]
    starts = np.append(0, np.flatnonzero(seconds[1:] != seconds[:-1]) + 1)
    sums = np.add.reduceat(finished, starts), np.add.reduceat(latencies, starts)
    for interval in np.column_stack((seconds[starts], *sums, np.maximum.reduceat(latencies, starts))).tolist():
        log.add_interval(*interval)


def _count(latencies: Integers, histogram: Histogram, buckets: Integers) -> None:
    spare = np.maximum(np.frexp(latencies)[1] - SIGNIFICANT_BITS, 0)
    counts = np.bincount(spare * HALF + (latencies >> spare))
    buckets[: len(counts)] += counts
    # In halves, so that the squares are exact in 64 bits.
    high, low = latencies >> 20, latencies & 0xFFFFF
    squares = (int(high @ high) << 40) + (int(high @ low) << 21) + int(low @ low)
    tenth = histogram.worst[-1] if len(histogram.worst) == WORST_KEPT else -1
    worst = np.sort(latencies[latencies > tenth])[-WORST_KEPT:].tolist()
    histogram.merge(Histogram(Counter(), worst, len(latencies), int(latencies.sum()), squares))
