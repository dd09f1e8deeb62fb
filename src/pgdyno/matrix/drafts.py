"""Writes matrices: from a question, or to test advice that has not been measured."""

import posixpath
import re
import textwrap
from collections.abc import Iterable, Mapping
from typing import Annotated

import yaml

from pgdyno.errors import BadInput
from pgdyno.inputs import yaml_text
from pgdyno.inputs.validation import Schema, Scope, Seconds, Words, lower_keys, one_of, read_file
from pgdyno.matrix import goal, settings
from pgdyno.matrix.engines import BUILT_IN
from pgdyno.model import turns
from pgdyno.model.records import Json
from pgdyno.settings.catalogue import NEWEST_VERSION
from pgdyno.settings.notes import CHECKPOINT_SETTINGS, INTERVALS_IN_A_TRIAL
from pgdyno.settings.spellings import in_largest_unit, meaning

QUESTIONS = {
    "faster": "Make my queries faster",
    "upgrade": "Is this upgrade safe?",
    "migration": "Is this schema change safe?",
    "compare": "Which value of a setting is best?",
    "patch": "Does a patch help?",
    "capacity": "How much can it take?",
    "tune": "Which settings suit my database?",
}


CHECKS = ("upgrade", "migration")


class Question(Schema):
    question: Annotated[str, one_of("question", QUESTIONS)]
    name: str | None = None
    engine: str = "patched"
    current: str = "system"
    migration: str | None = None
    globals: str | None = None
    setting: str | None = None
    values: Words = []
    patch: str | None = None
    limit: str = "50ms"
    space: Words = []
    capture: str | None = None
    dump: str | None = None
    script: str | None = None
    log: str | None = None
    files: str | None = None
    scale: int = 10
    clients: int = 8
    duration: Seconds = 20
    objective: str | None = None

    def varied(self) -> dict[str, list[str]]:
        """The setting with its values, as the server spells them."""
        name = (self.setting or "").strip().lower().removeprefix("settings.")
        if self.question != "compare" and not (name or self.values):
            return {}
        if not name:
            raise BadInput("name the one to compare, such as shared_buffers", "setting")
        different: dict[object, str] = {}
        for value in self.values:
            different.setdefault(meaning(f"settings.{name}", value), settings.checked_value(name, value))
        if len(different) < 2:
            raise BadInput("give two or more that differ, with commas between. The first is the baseline", "values")
        return {name: list(different.values())}


def matrix_for(asked: Question, captured: dict[str, Json]) -> str:
    varied, subject = asked.varied(), asked.patch or asked.capture or asked.dump or ""
    topic = next(iter(varied), None) or re.sub(r".*/|\.\w+$", "", subject.rstrip("/"))
    matrix: Json = {"name": asked.name or "-".join(filter(None, [asked.question, topic]))}
    matrix |= {"description": QUESTIONS[asked.question], **_engines(asked)}
    if asked.dump:
        matrix["database"] = {"dump": asked.dump} | ({"globals": asked.globals} if asked.globals else {})
    matrix["workload"] = _workload(asked) | {k: v for k, v in captured["workload"].items() if k == "log_database"}
    matrix["machine"] = captured["machine"]
    matrix["settings"] = {name: value for name, value in captured["settings"].items() if name not in varied}
    if asked.question in CHECKS:
        return as_text([], matrix | _check(asked))
    vary: Json = {f"settings.{name}": values for name, values in varied.items()}
    vary |= {"engine": ["stock", "candidate"]} if asked.question == "patch" else {}
    aim: Json = {"objective": asked.objective} if asked.objective else {}
    if asked.question == "capacity":
        aim = {"objective": "max_rate", "limits": {"p99_ms": asked.limit}}
    matrix |= {"vary": vary} if vary else {}
    matrix |= aim
    if asked.question == "faster":
        matrix["tune"] = {"time": "15min"} | ({"space": asked.space} if asked.space else {})
    elif asked.question == "tune":
        matrix["tune"] = {"trials": 30} | ({"space": asked.space} if asked.space else {})
    elif vary and not (asked.log or turns.against_goal(goal.resolve(aim)) or any(map(turns.against_choice, vary))):
        matrix["paired"] = True
    matrix |= {"repeats": "auto"} if vary and asked.question in ("compare", "patch") else {}
    return as_text([], matrix)


def with_capture(asked: Question, scope: Scope) -> tuple[Question, dict[str, Json]]:
    """Also gives sections of the capture's matrix. Plans are the server's own only with its version and settings."""
    written: Json = {}
    if asked.capture:
        for key in ("dump", "globals", "log", "files", "script"):
            if getattr(asked, key):
                raise BadInput("a capture has its own data and traffic, so give only one of the two", key)
        folder = scope.path(asked.capture, "capture")
        if not (folder / "matrix.yml").is_file():
            raise BadInput(f"{asked.capture} is not a directory that `capture` wrote: it has no matrix.yml", "capture")
        content = read_file(folder / "matrix.yml", "capture", yaml_text.MAX_BYTES)
        written = lower_keys(yaml_text.parse(content), "capture")
        parts = {"dump": "database", "log": "log"} | ({"globals": "globals"} if (folder / "globals").exists() else {})
        own = {key: posixpath.join(asked.capture, name) for key, name in parts.items()}
        field = "current" if asked.question in CHECKS else "engine"
        if (
            str(written.get("engine")) in BUILT_IN
            and asked.question != "upgrade"
            and field not in asked.model_fields_set
        ):
            own[field] = written["engine"]
        asked = asked.model_copy(update=own)
    return asked, {key: lower_keys(written.get(key), key) for key in ("workload", "machine", "settings")}


def _check(asked: Question) -> Json:
    """pgbench hands no rows over."""
    keys: Json = {"collect": ["results"] if asked.log or asked.files else ["statements"], "remedies": True}
    if asked.question == "upgrade":
        return keys | {"vary": {"engine": [asked.current, "stock" if asked.engine == "patched" else asked.engine]}}
    if not asked.migration:
        raise BadInput("name the file of SQL that makes the change", "migration")
    change = {"schema.file": asked.migration}
    return keys | {"variants": {"now": {}, "migrated": change, "migrating": change | {"schema.under_load": True}}}


def testing(name: str, preface: list[str], keys: Json, variants: Mapping[str, Mapping[str, str]]) -> str:
    """Each variant has its settings, and the first is the baseline. One that is alone is left out."""
    matrix = {"name": name, "engine": "stock", "objective": "p99_ms", "repeats": 5} | keys
    compared = {title: {"settings": dict(own)} if own else {} for title, own in variants.items()}
    return as_text(
        [*preface, "Run it on hardware like the server's."], matrix | {"variants": len(compared) > 1 and compared}
    )


def timing(changed: Iterable[str], checkpoint_timeout_s: float) -> Json:
    spans_checkpoints = any(map(CHECKPOINT_SETTINGS.fullmatch, changed))
    seconds = INTERVALS_IN_A_TRIAL * checkpoint_timeout_s if spans_checkpoints else 60
    return {"warmup": "30s", "duration": in_largest_unit(str(round(seconds)), "s")}


def other_version(major: int) -> list[str]:
    return [f"For PostgreSQL {major}, install that and write engine: system."] if major != NEWEST_VERSION else []


def as_text(preface: list[str], matrix: Json) -> str:
    comment = "".join(f"# {line}\n" for line in textwrap.wrap(" ".join(preface), 110))
    filled = {key: value for key, value in matrix.items() if value}
    return comment + yaml.safe_dump(filled, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110)


def _engines(asked: Question) -> Json:
    if asked.question in CHECKS:
        return {"engine": asked.current} if asked.question == "migration" else {}
    if asked.question != "patch":
        return {"engine": asked.engine}
    if not asked.patch:
        raise BadInput("name its file, or a directory of them", "patch")
    return {"engines": {"candidate": {"patches": [asked.patch]}}}


def _workload(asked: Question) -> Json:
    if sum(map(bool, (asked.log, asked.files, asked.script))) > 1:
        raise BadInput("give one of a script, a log and a directory of queries", "log" if asked.log else "files")
    if asked.question in ("faster", *CHECKS) and not (asked.dump and (asked.log or asked.files or asked.script)):
        raise BadInput(
            "give a capture, or your database's dump and its queries, a log or a script",
            "files" if asked.dump else "dump",
        )
    if asked.files:
        return {"tool": "queries", "files": asked.files}
    if asked.log:
        if not asked.dump:
            raise BadInput("a log is replayed against the database that it is from, so give its dump", "dump")
        return {"tool": "replay", "log": asked.log}
    if asked.dump and not asked.script:
        raise BadInput("your own database needs a script of your own, or a log to replay", "script")
    tables = {} if asked.dump else {"scale": asked.scale}
    times = {"warmup": f"{max(1, asked.duration // 4)}s", "duration": f"{asked.duration}s"}
    return {"script": asked.script or "tpcb-like", **tables, "clients": asked.clients, **times}
