"""Makes a server's system calls fail, through fault_shim.c."""

import errno
import struct
import subprocess
from pathlib import Path
from typing import NamedTuple

from engine_account import hand_over

_RULE = struct.Struct("iii32s128s")


class Fault(NamedTuple):
    code: int = 0
    delay_ms: int = 0


FAULTS = {
    "EIO": Fault(errno.EIO),
    "ENOSPC": Fault(errno.ENOSPC),
    "EINTR": Fault(errno.EINTR),
    "short": Fault(-1),
    "delay": Fault(delay_ms=1200),
}


def compile_shim(folder: Path) -> Path:
    library = folder / "fault_shim.so"
    source = Path(__file__).with_name("fault_shim.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-Wall", "-Werror", "-o", library, source, "-ldl"], check=True)
    return hand_over(library)


class Injector:
    def __init__(self, library: Path, folder: Path) -> None:
        self._rule = folder / "fault-rule"
        self._rule.write_bytes(bytes(_RULE.size))
        hand_over(self._rule)
        self.wrapper = ("env", f"LD_PRELOAD={library}", f"FAULT_RULE={self._rule}")

    def arm(self, call: str, path: str, fault: Fault, times: int) -> None:
        """The next `times` such calls fail, in any process, on files that have `path` in their name."""
        self._overwrite(_RULE.pack(0, *fault, call.encode(), path.encode()))
        self.left = times

    @property
    def left(self) -> int:
        return max(0, _RULE.unpack(self._rule.read_bytes())[0])

    @left.setter
    def left(self, times: int) -> None:
        self._overwrite(struct.pack("i", times))

    def _overwrite(self, start: bytes) -> None:
        """In place, because the server has the file mapped."""
        with self._rule.open("r+b") as file:
            file.write(start)
