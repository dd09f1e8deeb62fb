"""An observation's rates and levels."""

from dataclasses import dataclass

from pgdyno.history.checkpoint_history import WalGrowth
from pgdyno.model.words import size
from pgdyno.observing.records import Observation
from pgdyno_agent.formats import conf

LEAST_SIGHTINGS = 10
WRITERS = ("checkpointer", "bgwriter", "backends")
# Each figure's title and unit.
FIGURES = {
    "commits_per_s": ("commits", "a second"),
    "peak_commits_per_s": ("commits at the busiest", "a second"),
    "writing_transactions_per_s": ("transactions that write", "a second"),
    "rows_written_per_s": ("rows written", "a second"),
    "wal_bytes_per_s": ("WAL", "bytes a second"),
    "peak_wal_bytes_per_s": ("WAL at the busiest", "bytes a second"),
    "wal_bytes_per_commit": ("WAL for a commit", "bytes"),
    "full_pages_per_s": ("full-page images", "a second"),
    "checkpoints_timed": ("timed checkpoints, or a standby's restartpoints", ""),
    "checkpoints_requested": ("checkpoints forced or requested", ""),
    "written_by_checkpointer_pct": ("buffers written by the checkpointer", "%"),
    "written_by_bgwriter_pct": ("buffers written by the background writer", "%"),
    "written_by_backends_pct": ("buffers written by backends", "%"),
    "buffer_hit_pct": ("pages found in shared buffers", "%"),
    "buffer_reads_per_s": ("pages read", "a second"),
    "temp_files_per_s": ("temporary files", "a second"),
    "temp_bytes_per_s": ("written to temporary files", "bytes a second"),
    "deadlocks": ("deadlocks", ""),
    "most_connections": ("most connections", ""),
    "mean_active": ("sessions at work, on average", ""),
    "data_bytes": ("size of the databases", "bytes"),
}
# They grow with the time observed, so two observations cannot be compared by them.
TOTALS = ("checkpoints_timed", "checkpoints_requested", "deadlocks")


def in_words(name: str, value: float) -> str:
    unit = FIGURES[name][1]
    if unit.startswith("bytes"):
        return size(value) + unit.removeprefix("bytes")
    number = f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"
    return f"{value:.1f}%" if unit == "%" else f"{number} {unit}".strip()


@dataclass(frozen=True)
class Observed:
    observation: Observation

    def _stretches(self, counter: str) -> list[tuple[float, float]]:
        stretches = self.observation["stretches"]
        return [(each["seconds"], each["counted"][counter]) for each in stretches if counter in each["counted"]]

    def total(self, counter: str) -> float:
        return sum(count for _, count in self._stretches(counter))

    def rate(self, counter: str) -> float | None:
        seconds = sum(length for length, _ in self._stretches(counter))
        return self.total(counter) / seconds if seconds else None

    def peak(self, counter: str) -> float | None:
        """Over ten seconds at least, since a server publishes its counters in bursts."""
        rates = [amount / 10 for amount in WalGrowth(self._stretches(counter), "").within(10)]
        return max(rates, default=None)

    @property
    def wal(self) -> WalGrowth:
        return WalGrowth(self._stretches("wal_bytes"), "an observation")

    @property
    def seconds(self) -> float:
        return self.observation["ended"] - self.observation["began"]

    @property
    def is_standby(self) -> bool:
        return self.observation["server"]["standby"]

    @property
    def data_bytes(self) -> int:
        return sum(each["bytes"] for each in self.observation["sizes"].get("databases", []))

    def value(self, name: str) -> str:
        return self.observation["settings"][name]["value"]

    def number(self, name: str, unit: str | None = None) -> float:
        return conf.in_unit(self.value(name), unit) or 0

    def number_or(self, name: str, default: float, unit: str | None = None) -> float:
        """For a setting that only some versions have."""
        return self.number(name, unit) if name in self.observation["settings"] else default

    def wait_shares(self) -> dict[str, float]:
        """In percent of the sessions that were seen at work, largest first. A few sightings give none."""
        if sum((waits := self.observation["activity"]["waits"]).values()) < LEAST_SIGHTINGS:
            return {}
        return {wait: 100 * waits[wait] / sum(waits.values()) for wait in sorted(waits, key=lambda wait: -waits[wait])}

    def figures(self) -> dict[str, float]:
        """One that could not be read is absent."""
        activity, written = self.observation["activity"], sum(self.total(f"written_by_{each}") for each in WRITERS)
        pages, commits = self.total("buffer_hits") + self.total("buffer_reads"), self.rate("commits")
        wal = self.rate("wal_bytes")
        found: dict[str, float | None] = {name: self.rate(name.removesuffix("_per_s")) for name in FIGURES}
        found |= {f"peak_{name}_per_s": self.peak(name) for name in ("commits", "wal_bytes")}
        found |= {name: self.total(name) if self._stretches(name) else None for name in TOTALS}
        found |= {
            f"written_by_{each}_pct": 100 * self.total(f"written_by_{each}") / written for each in WRITERS if written
        }
        found |= {
            "wal_bytes_per_commit": wal / commits if commits and wal is not None and not self.is_standby else None,
            "buffer_hit_pct": 100 * self.total("buffer_hits") / pages if pages else None,
            "most_connections": activity["most_connections"] if activity["looks"] else None,
            "mean_active": sum(activity["waits"].values()) / activity["looks"] if activity["looks"] else None,
            "data_bytes": self.data_bytes or None,
        }
        return {name: value for name, value in found.items() if value is not None}
