"""Keeps a process, and all that it starts, from opening a connection. It can still listen and accept.

This is a seccomp filter, which needs no privilege and cannot be taken off. A network namespace would shut drivers out,
and would leave other servers' Unix sockets within reach.
"""

from __future__ import annotations

import ctypes
import errno
import os
import platform
import socket
import struct
from typing import NamedTuple

from ..formats.errors import Refused

KEY = "database.allow_outbound"
LIBC = ctypes.CDLL(None, use_errno=True)
NO_NEW_PRIVILEGES, SET_FILTER = 38, 1
# Without this flag, kernels before 5.16 slow a filtered process with mitigations that production does not have.
KEEP_SPECULATION = 4
LOAD, AND, IF_EQUAL, IF_AT_LEAST, IF_ANY_BIT, RETURN = 0x20, 0x54, 0x15, 0x35, 0x45, 0x06
NUMBER, ARCHITECTURE, ARGUMENTS = 0, 4, 16  # Offsets in struct seccomp_data.
WITH_LISTENER = 8
ALLOW, ASK, REFUSE = 0x7FFF0000, 0x7FC00000, 0x00050000 | errno.ENETUNREACH
X32_CALLS, IO_URING_SETUP, SOCKET_TYPE, FAST_OPEN = 0x40000000, 425, 0xF, 0x20000000

Instruction = tuple[int, int, int, int]  # What to do, how far to jump if true and if false, and the operand.


class Calls(NamedTuple):
    architecture: int
    seccomp: int
    connect: int
    socket: int
    socketpair: int
    sendto: int
    sendmsg: int
    sendmmsg: int


CALLS = {
    "x86_64": Calls(0xC000003E, 317, 42, 41, 53, 44, 46, 307),
    "aarch64": Calls(0xC00000B7, 277, 203, 198, 199, 206, 211, 269),
}


def _load(offset: int) -> Instruction:
    return LOAD, 0, 0, offset


def _refuse_if(test: int, operand: int) -> list[Instruction]:
    return [(test, 0, 1, operand), (RETURN, 0, 0, REFUSE)]


def _require(*values: int) -> list[Instruction]:
    tests = [(IF_EQUAL, len(values) - place, 0, value) for place, value in enumerate(values)]
    return [*tests, (RETURN, 0, 0, REFUSE)]


def _for_call(number: int, *checks: Instruction) -> list[Instruction]:
    return [(IF_EQUAL, 0, len(checks) + 1, number), *checks, (RETURN, 0, 0, ALLOW)]


def _program(calls: Calls, on_connect: int) -> list[Instruction]:
    """Datagrams, SCTP, TCP Fast Open and io_uring would each reach a peer without connect()."""
    stream_only = [
        *(_load(ARGUMENTS), *_require(socket.AF_UNIX, socket.AF_INET, socket.AF_INET6)),
        *(_load(ARGUMENTS + 8), (AND, 0, 0, SOCKET_TYPE), *_require(socket.SOCK_STREAM)),
        *(_load(ARGUMENTS + 16), *_require(0, socket.IPPROTO_TCP)),
    ]
    program = [_load(ARCHITECTURE), *_require(calls.architecture), _load(NUMBER), *_refuse_if(IF_AT_LEAST, X32_CALLS)]
    for call, flags in ((calls.sendto, 3), (calls.sendmsg, 2), (calls.sendmmsg, 3)):
        program += _for_call(call, _load(ARGUMENTS + 8 * flags), *_refuse_if(IF_ANY_BIT, FAST_OPEN))
    program += [*_for_call(calls.socket, *stream_only), *_for_call(calls.socketpair, *stream_only)]
    program += [(IF_EQUAL, 0, 1, calls.connect), (RETURN, 0, 0, on_connect), *_refuse_if(IF_EQUAL, IO_URING_SETUP)]
    return [*program, (RETURN, 0, 0, ALLOW)]


def enter(is_tethered: bool = False) -> int:
    """For a new process, between fork and exec. If it `is_tethered`, it returns where its connect() calls are heard."""
    calls = CALLS[platform.machine()]
    instructions = _program(calls, ASK if is_tethered else REFUSE)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in instructions))
    program = struct.pack("HP", len(instructions), ctypes.addressof(code))
    flags = KEEP_SPECULATION | (WITH_LISTENER if is_tethered else 0)
    if (
        LIBC.prctl(*map(ctypes.c_ulong, (NO_NEW_PRIVILEGES, 1, 0, 0, 0)))
        or (listener := LIBC.syscall(*map(ctypes.c_ulong, (calls.seccomp, SET_FILTER, flags)), program)) < 0
    ):
        raise OSError(ctypes.get_errno(), "seccomp")
    return int(listener)


def refusal(cause: str) -> Refused:
    return Refused(
        f"database: the copy of your data cannot be kept from connecting to other servers, since {cause}. "
        f"`{KEY}: true` accepts the risk that it reaches production"
    )


def require() -> None:
    """Tries it, since an emulator or a sandbox may take a filter and ignore it."""
    if not (child := os.fork()):
        status = 1
        try:
            enter()
            with socket.socket(socket.AF_UNIX) as attempt:
                status = attempt.connect_ex("/") != errno.ENETUNREACH
        finally:
            os._exit(status)
    if os.waitpid(child, 0)[1]:
        raise refusal("that takes seccomp filters, in Linux 4.17 or later on x86-64 or ARM64")
