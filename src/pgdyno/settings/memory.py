"""What a configuration takes of the memory if every connection is at work at once."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import TypedDict

from pgdyno.settings.catalogue import NEWEST_VERSION, default_of
from pgdyno.settings.spellings import as_setting, bytes_of

MB = 1 << 20
USABLE = 0.9  # The rest is the system's.
BYTES_PER_CONNECTION, MOST_FOR_CONNECTIONS = 2 * MB, 0.4
MOST_FOR_BUFFERS, MOST_FOR_BOTH = 0.5, 0.72  # With their page tables, and with the connections too.
BUFFER_BYTES_PER_PAGE_TABLE_BYTE = 512  # Eight bytes for each page of 4 kB, in every process.
LEAST_CONNECTIONS = 10  # The server reserves three.
LEAST_WORK_MEM = 64 << 10
LEAST_FOR_WORK = {"work_mem": LEAST_WORK_MEM, "maintenance_work_mem": MB, "autovacuum_work_mem": MB}
LEAST_SHARE_FOR_WORK = 0.05  # For those three together, so that a lab's narrow workload does not starve the rest.
SORTS_IN_A_CONNECTION = 2
# What each may take when they are chosen apart, as in a search. The first three leave the system's share.
SHARES = {"shared_buffers": 0.4, "work_mem": 0.4, "maintenance_work_mem": 0.1, "effective_cache_size": 0.75}


class MemoryUse(TypedDict):
    """In bytes. `total` is the sum of the four before it, and `connections` includes page tables."""

    shared: int
    connections: int
    maintenance: int
    queries: int
    total: int


def most_connections(memory_bytes: int) -> int:
    return int(MOST_FOR_CONNECTIONS * memory_bytes / BYTES_PER_CONNECTION)


@dataclass(frozen=True)
class Budget:
    """What is not among the `settings` has that version's default."""

    memory_bytes: int
    settings: Mapping[str, str]
    version: int = NEWEST_VERSION

    def value(self, name: str) -> str:
        value = self.settings.get(name) or default_of(name, self.version)
        return "16MB" if (name, value) == ("wal_buffers", "-1") else value

    def most(self, name: str) -> float:
        """In bytes, for one of the SHARES."""
        takers = {"work_mem": self.work_mems, "maintenance_work_mem": self.count("autovacuum_max_workers") + 1}
        return SHARES[name] * self.memory_bytes / takers.get(name, 1)

    def count(self, name: str) -> int:
        return int(float(self.value(name)))

    def _bytes(self, name: str) -> int:
        return int(bytes_of(name, self.value(name)))

    @property
    def _sessions(self) -> int:
        return self.count("max_connections") + self.count("max_parallel_workers")

    @property
    def sorts(self) -> int:
        return SORTS_IN_A_CONNECTION * self._sessions

    @property
    def work_mems(self) -> float:
        """Any of the sorts may be a hash."""
        return self.sorts * float(self.value("hash_mem_multiplier"))

    @property
    def page_table_share(self) -> float:
        """Of the shared buffers' size. With `try`, a server may have got no huge pages."""
        processes = self._sessions + self.count("autovacuum_max_workers")
        return 0 if self.value("huge_pages") == "on" else processes / BUFFER_BYTES_PER_PAGE_TABLE_BYTE

    def use(self) -> MemoryUse:
        """Each autovacuum worker takes its memory, and one CREATE INDEX takes maintenance_work_mem."""
        shared = self._bytes("shared_buffers") + self._bytes("wal_buffers")
        connections = self.count("max_connections") * BYTES_PER_CONNECTION + int(self.page_table_share * shared)
        vacuum = "maintenance_work_mem" if self.value("autovacuum_work_mem") == "-1" else "autovacuum_work_mem"
        maintenance = self.count("autovacuum_max_workers") * self._bytes(vacuum) + self._bytes("maintenance_work_mem")
        queries = int(self.work_mems * self._bytes("work_mem"))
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
        return self.left_for_queries >= max(self.use()["queries"], self.work_mems * LEAST_WORK_MEM)

    def making_room(self, fixed: Collection[str]) -> dict[str, str] | None:
        """The lower memory for sorts and maintenance with which it adds up. None if too little would be left."""
        use, lowered = self.use(), dict[str, str]()
        if use["shared"] + use["connections"] > (USABLE - LEAST_SHARE_FOR_WORK) * self.memory_bytes:
            return None
        while not (now := self._with(lowered)).adds_up:
            halved = [
                {name: as_setting(half)}
                for name, least in LEAST_FOR_WORK.items()
                if name not in fixed and (half := now._bytes(name) // 2048 * 1024) >= least
            ]
            if not halved:
                return None
            lowered |= min(halved, key=lambda each: now._with(each).use()["total"])
        return lowered

    def _with(self, settings: Mapping[str, str]) -> "Budget":
        return replace(self, settings={**self.settings, **settings})
