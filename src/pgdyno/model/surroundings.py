"""What was around a trial's server, keyed as in a matrix."""

from pgdyno.model.factors import Factors, keyed
from pgdyno.model.hosts import Hardware
from pgdyno.model.setups import Setup
from pgdyno.settings.spellings import in_largest_unit, is_off
from pgdyno_agent.formats.spec import MachineSpec

# What a commit has waited for on a synchronous standby, in rising order.
ALONE, SENT, WRITTEN, FLUSHED, APPLIED = range(5)


def labels_of_machine(machine: MachineSpec | Hardware) -> Factors:
    found: Factors = (
        {"memory": in_largest_unit(str(machine["memory_bytes"] >> 20), "MB")} if "memory_bytes" in machine else {}
    )
    return found | ({"cpus": machine["cpus"]} if "cpus" in machine else {})


def surroundings_of(setup: Setup) -> Factors:
    found = keyed("machine", labels_of_machine(setup.get("machine", {})))
    if standby := setup.get("standby"):
        found |= {
            "standby.synchronous": str(standby["synchronous"]).lower(),
            "standby.delay": f"{standby['delay_ms']:g}ms",
        }
        found |= {f"standby.settings.{name}": value for name, value in standby["settings"].items()}
    if pooler := setup.get("pooler"):
        found |= {"pooler.mode": pooler["mode"], "pooler.size": pooler["size"]}
    return found


def commits_wait_for(setup: Setup, synchronous_commit: str) -> int:
    if "standby" not in setup:
        return ALONE
    if not setup["standby"]["synchronous"] or is_off(synchronous_commit):
        return SENT
    return {"local": SENT, "remote_write": WRITTEN, "remote_apply": APPLIED}.get(synchronous_commit.lower(), FLUSHED)
