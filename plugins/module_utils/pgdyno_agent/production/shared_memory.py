"""Whether the kernel would give a server its shared memory, once the running one has given its own back."""

from __future__ import annotations

import re
from pathlib import Path

from ..formats import conf
from ..formats.files import read_optional
from ..host import facts
from .launch import Launch, postmaster

HUGE_PAGES, STRICT_OVERCOMMIT = Path("/sys/kernel/mm/hugepages"), "2"


def shortage(launch: Launch, size: int, then: dict[str, str]) -> str | None:
    memory, needs = facts.memory(), f"it would need {size >> 20:,} MB of shared memory"
    if size > memory["MemTotal"]:
        return f"{needs}, and the host has {memory['MemTotal'] >> 20:,} MB"
    page = int(conf.in_unit(then.get("huge_page_size", "0"), "kB") or 0) << 10 or memory.get("Hugepagesize", 0)
    in_huge_pages = _free_in_pages_of(page) + _mapped(launch, "/anon_hugepage")
    if conf.boolean(then["huge_pages"]):
        if then["shared_memory_type"].lower() != "mmap":
            return "huge_pages = on takes shared_memory_type = mmap"
        return f"{needs} in huge pages, and {in_huge_pages >> 20:,} MB are to be had" if size > in_huge_pages else None
    if read_optional(Path("/proc/sys/vm/overcommit_memory")) == STRICT_OVERCOMMIT:
        room = max(0, memory["CommitLimit"] - memory["Committed_AS"]) + _mapped(launch, "/dev/zero|/SYSV")
        if size >> 20 > (room >> 20) + 1 and (then["huge_pages"].lower() != "try" or size > in_huge_pages):
            return f"{needs}, and vm.overcommit_memory = 2 leaves {room >> 20:,} MB"
    return None


def _free_in_pages_of(page: int) -> int:
    def count(name: str) -> int:
        return int(read_optional(HUGE_PAGES / f"hugepages-{page >> 10}kB" / f"{name}_hugepages") or 0)

    return page * (count("free") - count("resv") + max(0, count("nr_overcommit") - count("surplus")))


def _mapped(launch: Launch, names: str) -> int:
    found = postmaster(launch["data"])
    maps = (found and read_optional(Path(f"/proc/{found[0]}/maps"))) or ""
    spans = re.findall(rf"^(\w+)-(\w+) ...s .* (?:{names})", maps, re.MULTILINE)
    return sum(int(end, 16) - int(start, 16) for start, end in spans)
