"""Writes a matrix from a question, for those who would rather not start from YAML."""

import re
from typing import Annotated

import yaml

from pgdyno.errors import BadInput
from pgdyno.inputs.validation import Schema, Seconds, Words, one_of
from pgdyno.matrix import goal, settings
from pgdyno.model import turns
from pgdyno.model.records import Json

QUESTIONS = {
    "compare": "Which value of a setting is best?",
    "patch": "Does a patch help?",
    "capacity": "How much can it take?",
    "tune": "Which settings suit my database?",
}


class Question(Schema):
    question: Annotated[str, one_of("question", QUESTIONS)]
    name: str | None = None
    engine: str = "patched"
    setting: str | None = None
    values: Words = []
    patch: str | None = None
    limit: str = "50ms"
    space: Words = []
    dump: str | None = None
    script: str | None = None
    log: str | None = None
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
            raise BadInput("setting: name the one to compare, such as shared_buffers")
        if len(set(self.values)) < 2:
            raise BadInput("values: give two or more, with commas between them. The first is the baseline")
        return {name: [settings.checked_value(name, value) for value in dict.fromkeys(self.values)]}


def matrix_for(asked: Question) -> str:
    varied = asked.varied()
    topic = next(iter(varied), None) or re.sub(r".*/|\.\w+$", "", (asked.patch or asked.dump or "").rstrip("/"))
    matrix: Json = {"name": asked.name or "-".join(filter(None, [asked.question, topic]))}
    matrix |= {"description": QUESTIONS[asked.question], **_engines(asked)}
    matrix |= {"database": {"dump": asked.dump}} if asked.dump else {}
    matrix["workload"] = _workload(asked)
    vary: Json = {f"settings.{name}": values for name, values in varied.items()}
    vary |= {"engine": ["stock", "candidate"]} if asked.question == "patch" else {}
    aim: Json = {"objective": asked.objective} if asked.objective else {}
    if asked.question == "capacity":
        aim = {"objective": "max_rate", "limits": {"p99_ms": asked.limit}}
    matrix |= {"vary": vary} if vary else {}
    matrix |= aim
    if asked.question == "tune":
        matrix["tune"] = {"trials": 30} | ({"space": asked.space} if asked.space else {})
    elif vary and not (asked.log or turns.against_goal(goal.resolve(aim)) or any(map(turns.against_choice, vary))):
        matrix["paired"] = True
    matrix |= {"repeats": "auto"} if vary and asked.question in ("compare", "patch") else {}
    return yaml.safe_dump(matrix, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110)


def _engines(asked: Question) -> Json:
    if asked.question != "patch":
        return {"engine": asked.engine}
    if not asked.patch:
        raise BadInput("patch: name its file, or a folder of them")
    return {"engines": {"candidate": {"patches": [asked.patch]}}}


def _workload(asked: Question) -> Json:
    if asked.log:
        if not asked.dump:
            raise BadInput("dump: a log is replayed against the database that it is from, so give its dump")
        return {"tool": "replay", "log": asked.log}
    if asked.dump and not asked.script:
        raise BadInput("script: your own database needs a script of your own, or a log to replay")
    tables = {} if asked.dump else {"scale": asked.scale}
    times = {"warmup": f"{max(1, asked.duration // 4)}s", "duration": f"{asked.duration}s"}
    return {"script": asked.script or "tpcb-like", **tables, "clients": asked.clients, **times}
