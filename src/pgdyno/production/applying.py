"""Takes an experiment's advice or an export to running servers, and back."""

import secrets
import tempfile
from pathlib import Path

from pgdyno.errors import BadInput, PgdynoError
from pgdyno.inputs import yaml_text
from pgdyno.inputs.validation import read_file
from pgdyno.matrix import goal
from pgdyno.model.factors import describe_factors, section_of
from pgdyno.model.records import Experiment, Json
from pgdyno.production import export as exports
from pgdyno.production.manager_formats import as_ansible
from pgdyno.production.rollout import Rollout, Servers
from pgdyno.store.home import make_private, require_room
from pgdyno.store.store import Store
from pgdyno_agent.formats.files import fingerprint, read_optional


def apply_file(export: Path, servers: Servers) -> Rollout:
    if b"pgdyno_apply_settings" not in read_file(export, "export", yaml_text.MAX_BYTES):
        raise BadInput(f"{export} has no pgdyno_apply_settings; write it with `pgdyno export --format ansible`")
    return servers.change({}, export)


def apply_advice(store: Store, experiment: Experiment, servers: Servers, goal_keys: Json) -> Rollout:
    """Only what the advice changes, and only if it is to change something."""
    prescription, advice = exports.prescription_of(store, goal.asked_of(experiment, goal_keys))
    if advice.verdict != "change":
        raise PgdynoError(f"nothing was applied, since the verdict is {advice.verdict}. {advice.summary}")
    prescription = prescription.changes_only()
    others = {key: value for key, value in advice.chosen.changes.items() if section_of(key) in (None, "storage")}
    notes = [*prescription.left_out(), *prescription.migration.left_to_it(), *prescription.elsewhere]
    if others := {key: value for key, value in others.items() if key != "variant"}:
        notes.append(
            f"The advice includes {describe_factors(others)}, which is no setting. `pgdyno export` says how to get it."
        )
    if not (prescription.in_force or prescription.sysctls):
        raise PgdynoError(" ".join(["nothing was applied, since the advice changes no setting that can be.", *notes]))
    with tempfile.NamedTemporaryFile("w", suffix=".yml", encoding="utf-8") as file:
        print(*as_ansible(prescription), sep="\n", file=file, flush=True)
        return servers.change({}, Path(file.name)) | {
            "notes": [advice.summary, *notes],
            "warnings": [*prescription.warnings],
        }


def undo(servers: Servers) -> Rollout:
    """An undo keeps its name until it has ended well. So one that was killed and is run again is the same undo."""
    make_private(servers.home)
    require_room(servers.home)
    unfinished = servers.home / f".undoing-{fingerprint(str(servers.inventory.resolve()))}"
    request = read_optional(unfinished) or secrets.token_hex(8)
    if not servers.check:
        unfinished.write_text(request)
    done = servers.change({"pgdyno_apply_action": "undo", "pgdyno_apply_request": request})
    is_idle = not done["error"] and all(each["runs_with"] == "same" for each in done["servers"])
    if is_idle or not (done["error"] or servers.check):
        unfinished.unlink(missing_ok=True)
    if not is_idle:
        return done
    if any(change.get("undone_by") == request for each in done["servers"] for change in each["changes"]):
        return done | {"notes": ["The undo that was cut short is complete. Another would take back the change before."]}
    return done | {"notes": ["There is no change to take back."]}
