"""When each kind of disk would finish a request. Nothing here sleeps or holds data, and times are in seconds."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable
from typing import Protocol

READ, WRITE, FLUSH = "read", "write", "flush"
# What the way from a loop device through FUSE and nbdkit adds to a request, so the quick disks wait that much less.
TRANSPORT_S = 0.0003


class Request:
    __slots__ = ("arrived", "done", "kind", "length", "offset")

    def __init__(self, kind: str, offset: int, length: int, arrived: float) -> None:
        self.kind = kind
        self.offset = offset
        self.length = length
        self.arrived = arrived
        self.done = math.inf  # Until the disk has decided when to serve it.


class Disk(Protocol):
    def accept(self, request: Request) -> None:
        """Requests come in order of arrival."""

    def busy_until(self, request: Request, now: float) -> float:
        """When to ask again. The request is answered once this is no later than `now`."""


class CloudVolume:
    """A network volume: many requests at once, within two caps. What it has answered is durable."""

    LATENCY_S = 0.001
    REQUESTS_PER_S = 3000
    BYTES_PER_S = 125 << 20

    def __init__(self) -> None:
        self._next_slot = -math.inf

    def accept(self, request: Request) -> None:
        if request.kind == FLUSH:
            request.done = request.arrived
            return
        start = max(request.arrived, self._next_slot)
        self._next_slot = start + max(1 / self.REQUESTS_PER_S, request.length / self.BYTES_PER_S)
        request.done = max(start + self.LATENCY_S, self._next_slot) - TRANSPORT_S

    def busy_until(self, request: Request, now: float) -> float:
        return request.done


class SolidStateDrive:
    """A SATA drive without power-loss protection. A flush is not a queued command, so it has the drive to itself."""

    LATENCY_S = 0.0001
    FLUSH_S = 0.0015
    BYTES_PER_S = 500_000_000

    def __init__(self) -> None:
        self._link_free = -math.inf

    def accept(self, request: Request) -> None:
        start = max(request.arrived, self._link_free)
        self._link_free = start + (self.FLUSH_S if request.kind == FLUSH else request.length / self.BYTES_PER_S)
        request.done = max(start + self.LATENCY_S, self._link_free) - TRANSPORT_S

    def busy_until(self, request: Request, now: float) -> float:
        return request.done


class Platter:
    """One arm over a surface that never stops turning. It counts time in bytes gone by, which keeps angles exact."""

    BYTES_PER_S = 150_000_000
    TURNS_PER_S = 120
    TRACK_BYTES = BYTES_PER_S // TURNS_PER_S
    SHORTEST_SEEK_S, LONGEST_SEEK_S = 0.001, 0.016
    # Fixed, so that a distance costs the same whatever the size of the image.
    FULL_STROKE_BYTES = 4 << 30
    READ_AHEAD_BYTES = 2 << 20

    def __init__(self) -> None:
        self.head = 0
        self._clock = 0
        self._read_from: int | None = None

    def seek_s(self, offset: int) -> float:
        tracks = abs(offset // self.TRACK_BYTES - self.head // self.TRACK_BYTES)
        if tracks == 0:
            return 0
        stroke = min(1, (tracks - 1) * self.TRACK_BYTES / self.FULL_STROKE_BYTES)
        return self.SHORTEST_SEEK_S + (self.LONGEST_SEEK_S - self.SHORTEST_SEEK_S) * math.sqrt(stroke)

    def serve(self, request: Request) -> float:
        """Returns when the request's last byte has passed the head."""
        arrived = math.ceil(request.arrived * self.BYTES_PER_S)
        end = request.offset + request.length
        if request.kind == READ and self._is_read_ahead(request.offset):
            self._clock = max(self._clock, arrived - self.READ_AHEAD_BYTES) + max(0, end - self.head)
            self.head = max(self.head, end)
        else:
            start = max(self._clock, arrived) + math.ceil(self.seek_s(request.offset) * self.BYTES_PER_S)
            self._clock = start + (request.offset - start) % self.TRACK_BYTES + request.length
            self.head = end
            self._read_from = request.offset if request.kind == READ else None
        return max(self._clock, arrived) / self.BYTES_PER_S

    def _is_read_ahead(self, offset: int) -> bool:
        """After a read the drive reads on, and keeps what it has just passed."""
        near = abs(offset - self.head) <= self.READ_AHEAD_BYTES
        return near and self._read_from is not None and offset >= self._read_from


class HardDisk:
    """A 7,200 rpm drive. It answers a write from its cache, and a flush when all earlier writes are on the platter.

    The arm works in sweeps. Each serves, in order of position, what had arrived when it began, so that no request
    starves.
    """

    CACHE_WRITES = 64
    CACHE_BYTES = 16 << 20

    def __init__(self) -> None:
        self._platter = Platter()
        self._sweep_ends = -math.inf
        self._queue: list[Request] = []
        self._unwritten: list[Request] = []

    def accept(self, request: Request) -> None:
        self._run_until(request.arrived)
        if request.kind != FLUSH:
            self._queue.append(request)
        if request.kind == WRITE:
            self._unwritten.append(request)

    def busy_until(self, request: Request, now: float) -> float:
        self._run_until(now)
        if request.kind == READ:
            return min(request.done, self._sweep_ends)
        ahead = [write for write in self._unwritten if write.arrived <= request.arrived]
        if request.kind == FLUSH:
            return min(max(write.done for write in ahead), self._sweep_ends) if ahead else now
        fits = len(ahead) <= self.CACHE_WRITES and sum(write.length for write in ahead) <= self.CACHE_BYTES
        return now if fits or request.done <= now else min(self._sweep_ends, *(write.done for write in ahead))

    def _run_until(self, now: float) -> None:
        while self._queue and self._sweep_ends <= now:
            sweep = sorted(self._queue, key=lambda request: request.offset)
            behind_head = bisect.bisect_left([request.offset for request in sweep], self._platter.head)
            for request in sweep[behind_head:] + sweep[:behind_head]:
                self._sweep_ends = request.done = self._platter.serve(request)
            self._queue = []
        self._unwritten = [write for write in self._unwritten if write.done > now]


PROFILES: dict[str, Callable[[], Disk]] = {"hdd": HardDisk, "cloud": CloudVolume, "ssd": SolidStateDrive}
