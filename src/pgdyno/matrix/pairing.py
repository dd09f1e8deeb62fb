"""Whether the configurations of a condition can take turns, and their specs if they do."""

from pgdyno.model import turns
from pgdyno.model.factors import keyed
from pgdyno.settings.catalogue import default_of
from pgdyno.settings.spellings import bytes_of, meaning
from pgdyno_agent.formats.spec import TrialSpec, TurnsSpec
from pgdyno_agent.trial import life_cycle

TURN_S = 0.05
# A server's own processes, its catalogues and the WAL in the kernel's cache.
BYTES_FOR_A_SERVER = 128 << 20


def obstacle(compared: list[TrialSpec]) -> str | None:
    """`compared` has one trial of each configuration. The goal may have obstacles of its own."""
    if len(compared) > turns.MOST_TAKING_TURNS:
        return f"at most {turns.MOST_TAKING_TURNS} configurations can take turns, and this has {len(compared):,}"
    choices = [keyed("settings", each["settings"]) | keyed("kernel", each["kernel"]) for each in compared]
    keys = dict.fromkeys(key for each in choices for key in each)
    differing = [key for key in keys if len({meaning(key, each.get(key)) for each in choices}) > 1]
    in_turns = [each | {"turns": TurnsSpec(turn_s=TURN_S, memory_bytes=0)} for each in compared]
    of_parts = [found[1] for each in in_turns if (found := life_cycle.obstacle(each))]
    return next(filter(None, [*of_parts, *map(turns.against_choice, differing)]), None)


def memory_needed(compared: list[TrialSpec], data_bytes: dict[str, int]) -> int:
    """Each server has its buffers, and its data in the kernel's cache. `data_bytes` is by data set."""

    def buffers(spec: TrialSpec) -> float:
        return bytes_of("shared_buffers", spec["settings"].get("shared_buffers") or default_of("shared_buffers"))

    def used(spec: TrialSpec) -> float:
        whole = buffers(spec) + data_bytes[spec["dataset"]] + BYTES_FOR_A_SERVER
        return min(whole, spec.get("machine", {}).get("memory_bytes", whole)) + (whole if "standby" in spec else 0)

    return round(sum(map(used, compared)))


def taking_turns(compared: list[TrialSpec], data_bytes: dict[str, int]) -> list[TrialSpec]:
    together = TurnsSpec(turn_s=TURN_S, memory_bytes=memory_needed(compared, data_bytes))
    return [each | {"turns": together} for each in compared]
