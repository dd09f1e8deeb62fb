"""The barrier for a standby, which has to connect: whatever address it asks for, it is given its primary.

The kernel hands each connect() to this process, which puts a socket of its own in that one's place.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import platform
import re
import select
import socket
import struct
import threading
from typing import Union

from . import barrier

Address = Union[str, tuple[str, int]]  # A socket's path, or a host and a port.
RECEIVE, ANSWER, ADD_FILE = 0xC0502100, 0xC0182101, 0x40182103  # SECCOMP_IOCTL_NOTIF_*
CALL = struct.Struct("QIIiIQ6Q")
IN_PLACE = 1
OLDEST_KERNEL = (5, 9)


def connect(address: Address) -> socket.socket:
    if isinstance(address, str):
        (link := socket.socket(socket.AF_UNIX)).connect(address)
    else:
        (link := socket.create_connection(address)).setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return link


class Tether:
    def __init__(self, peer: Address) -> None:
        if tuple(map(int, re.findall(r"\d+", platform.release())[:2])) < OLDEST_KERNEL:
            raise barrier.refusal("a standby's way to its primary takes Linux 5.9 or later")
        self._peer = peer
        self._near, self._far = socket.socketpair()
        threading.Thread(target=self._serve, daemon=True).start()

    def enter(self) -> None:
        """For a new process, between fork and exec."""
        socket.send_fds(self._far, [b"!"], [barrier.enter(is_tethered=True)])

    def _serve(self) -> None:
        (listener,), poll = socket.recv_fds(self._near, 1, 1)[1], select.poll()
        poll.register(listener, select.POLLIN)
        while poll.poll()[0][1] == select.POLLIN:
            with contextlib.suppress(OSError):  # The caller has gone.
                call = CALL.unpack(fcntl.ioctl(listener, RECEIVE, bytes(CALL.size)))
                error = self._replace(listener, call[0], call[6])
                fcntl.ioctl(listener, ANSWER, struct.pack("QqiI", call[0], 0, -error, 0))

    def _replace(self, listener: int, call: int, file: int) -> int:
        try:
            with connect(self._peer) as link:
                link.setblocking(False)  # As libpq has its own.
                fcntl.ioctl(listener, ADD_FILE, struct.pack("QIIII", call, IN_PLACE, link.fileno(), file, 0))
        except OSError as error:
            return error.errno or errno.ECONNREFUSED
        return 0
