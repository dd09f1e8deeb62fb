"""All that can be known to fail before anything is built or queued."""

import shutil
from pathlib import Path

from pgdyno import paths
from pgdyno.engine import patch_check
from pgdyno.engine.patch_series import local_lab
from pgdyno.errors import BadInput
from pgdyno.execution import catalogues
from pgdyno.model.plans import Plan

COPIES = 2  # The loaded data, and a trial's own.


def check(home: Path, inventory: Path, plan: Plan) -> list[BadInput]:
    """Raises what is certain to fail, and returns doubts."""
    doubts = catalogues.check(home, inventory, plan)
    _refuse_what_cannot_fit(plan, inventory == paths.default_inventory())
    for engine in plan["engines"]:
        patch_check.refuse_misfits(engine)
    return doubts


def _refuse_what_cannot_fit(plan: Plan, is_local: bool) -> None:
    """Another host's room is known only there, and a dump's size only once it is restored."""
    sizes = {each["key"]: each["expected_bytes"] for each in plan["datasets"] if "database" not in each}
    for trial in plan["trials"]:
        size, room = sizes.get(trial["dataset"], 0), trial["storage"]["volumes"]["data"].get("size")
        if room and size > room and not trial["storage"]["tablespaces"]:
            raise BadInput(f"the data takes about {size / 2**30:,.2f} GB, which is more than that", "storage.size")
    if is_local and sizes:
        state = local_lab().state
        free = shutil.disk_usage(next(each for each in (state, *state.parents) if each.exists())).free
        if (needed := COPIES * max(sizes.values())) > free:
            raise BadInput(
                f"the data and a trial's copy take about {needed / 2**30:,.1f} GB, and {state} has "
                f"{free / 2**30:,.1f} GB free. Lower the scale, or point PGDYNO_STATE at a larger disk",
                "workload",
            )
