"""Whether the configurations of a condition can take turns, and their specs if they do."""

from pgdyno.model import turns
from pgdyno.model.factors import keyed
from pgdyno.model.plans import Plan
from pgdyno.model.spellings import meaning
from pgdyno.workloads.registry import TOOLS
from pgdyno_agent.formats import conf
from pgdyno_agent.formats.spec import TrialSpec, TurnsSpec

TURN_S = 0.05
DEFAULT_SHARED_BUFFERS = "128MB"
# A server's own processes, its catalogues and the WAL in the kernel's cache.
BYTES_FOR_A_SERVER = 128 << 20


def obstacle(compared: list[TrialSpec]) -> str | None:
    """`compared` has one trial of each configuration. The goal may have obstacles of its own."""
    first = compared[0]
    if len(compared) > turns.MOST_TAKING_TURNS:
        return f"at most {turns.MOST_TAKING_TURNS} configurations can take turns, and this has {len(compared):,}"
    if first["crash"]:
        return "a crash_test needs the host to itself"
    devices = {volume["device"] for each in compared for volume in each["storage"]["volumes"].values()}
    if "emulated" in devices:
        return "an emulated disk would work off its queue while its server rests"
    for name in sorted(devices - {"directory", "loop"}):
        return f"the scratch device {name} holds one trial at a time; a pgdyno_state_dir on that disk can hold several"
    choices = [keyed("settings", each["settings"]) | keyed("kernel", each["kernel"]) for each in compared]
    keys = dict.fromkeys(key for each in choices for key in each)
    differing = [key for key in keys if len({meaning(key, each.get(key)) for each in choices}) > 1]
    reasons = [TOOLS[first["workload"]["tool"]].against_turns(first["workload"]), *map(turns.against_choice, differing)]
    return next(filter(None, reasons), None)


def memory_needed(compared: list[TrialSpec], data_bytes: dict[str, int]) -> int:
    """Each server has its buffers, and its data in the kernel's cache. `data_bytes` is by data set."""

    def buffers(spec: TrialSpec) -> float:
        return 8192 * (conf.in_unit(spec["settings"].get("shared_buffers", DEFAULT_SHARED_BUFFERS), "8kB") or 0)

    return round(sum(buffers(each) + data_bytes[each["dataset"]] + BYTES_FOR_A_SERVER for each in compared))


def data_bytes_of(plan: Plan) -> dict[str, int]:
    return {each["key"]: each["expected_bytes"] for each in plan["datasets"]}


def taking_turns(compared: list[TrialSpec], data_bytes: dict[str, int]) -> list[TrialSpec]:
    together = TurnsSpec(turn_s=TURN_S, memory_bytes=memory_needed(compared, data_bytes))
    return [each | {"turns": together} for each in compared]
