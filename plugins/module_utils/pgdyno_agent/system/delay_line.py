"""A program that passes connections on, and holds each way's bytes back for half of a round trip.

Its standard input is the listening socket. The kernel's own netem would need root, and not every kernel has it.
"""

from __future__ import annotations

import contextlib
import json
import queue
import socket
import sys
import threading
import time

MOST_IN_FLIGHT = 256  # Reads. Past that, the sender waits, as for a full window.


def carry(source: socket.socket, target: socket.socket, delay_s: float) -> None:
    in_flight: queue.Queue[tuple[float, bytes]] = queue.Queue(MOST_IN_FLIGHT)

    def deliver() -> None:
        with contextlib.suppress(OSError):
            while (piece := in_flight.get())[1]:
                time.sleep(max(0, piece[0] - time.monotonic()))
                target.sendall(piece[1])
            target.shutdown(socket.SHUT_WR)

    threading.Thread(target=deliver).start()
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 18):
            in_flight.put((time.monotonic() + delay_s, data))
    in_flight.put((0, b""))


def main(peer: str | list[object], round_trip_s: float) -> None:
    listener = socket.socket(fileno=0)
    while True:
        near = listener.accept()[0]
        with contextlib.suppress(OSError):
            if isinstance(peer, str):
                (far := socket.socket(socket.AF_UNIX)).connect(peer)
            else:
                far = socket.create_connection((str(peer[0]), int(str(peer[1]))))
                for each in (near, far):
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for way in ((near, far), (far, near)):
                threading.Thread(target=carry, args=(*way, round_trip_s / 2)).start()


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
