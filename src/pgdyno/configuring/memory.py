"""What a configuration takes of the memory if every connection is at work at once."""

from dataclasses import dataclass
from typing import TypedDict

from pgdyno.configuring.choices import Choices, bytes_of
from pgdyno.tuning.space import SORTS_IN_A_CONNECTION

MB = 1 << 20
USABLE = 0.9  # The rest is the system's.
BYTES_PER_CONNECTION, MOST_FOR_CONNECTIONS = 2 * MB, 0.4
LEAST_CONNECTIONS = 10  # The server reserves three.
LEAST_WORK_MEM = 64 << 10
DEFAULTS = {"wal_buffers": "16MB", "autovacuum_max_workers": "3", "max_parallel_workers": "8", "work_mem": "0"}


class MemoryUse(TypedDict):
    """In bytes. `total` is the sum of the four before it, and is at most nine tenths of the machine's."""

    shared: int
    connections: int
    maintenance: int
    queries: int
    total: int


def most_connections(memory_bytes: int) -> int:
    return int(MOST_FOR_CONNECTIONS * memory_bytes / BYTES_PER_CONNECTION)


@dataclass(frozen=True)
class Budget:
    memory_bytes: int
    choices: Choices

    def _value(self, name: str) -> str:
        return self.choices[name].value if name in self.choices and self.choices[name].value != "-1" else DEFAULTS[name]

    def _bytes(self, name: str) -> int:
        return int(bytes_of(name, self._value(name)))

    @property
    def sorts(self) -> int:
        return SORTS_IN_A_CONNECTION * (int(self._value("max_connections")) + int(self._value("max_parallel_workers")))

    def use(self) -> MemoryUse:
        """Each autovacuum worker takes maintenance_work_mem, and so does one CREATE INDEX."""
        shared = self._bytes("shared_buffers") + self._bytes("wal_buffers")
        connections = int(self._value("max_connections")) * BYTES_PER_CONNECTION
        maintenance = (int(self._value("autovacuum_max_workers")) + 1) * self._bytes("maintenance_work_mem")
        queries = self.sorts * self._bytes("work_mem")
        total = shared + connections + maintenance + queries
        return {
            "shared": shared,
            "connections": connections,
            "maintenance": maintenance,
            "queries": queries,
            "total": total,
        }

    @property
    def left_for_queries(self) -> float:
        use = self.use()
        return USABLE * self.memory_bytes - (use["total"] - use["queries"])

    @property
    def adds_up(self) -> bool:
        return self.left_for_queries >= max(self.use()["queries"], self.sorts * LEAST_WORK_MEM)
