"""Reads a request's query. Pages and the API take the same parameters."""

import re

from flask import request
from pydantic import JsonValue, TypeAdapter, ValidationError

from pgdyno.errors import BadInput
from pgdyno.inputs.validation import SchemaT, given
from pgdyno.model.records import Json
from pgdyno_agent.formats import conf

LARGEST = 10**18 - 1
MAX_PAGE_SIZE = 1000
MAX_FIELDS_BYTES = 64 << 10
JSON_OBJECT = TypeAdapter(dict[str, JsonValue])


def text(name: str) -> str:
    return request.args.get(name, "").strip()


def whole(name: str, value: str, least: int = 1, most: int = LARGEST) -> int:
    if not (re.fullmatch("[0-9]{1,18}", value) and least <= int(value) <= most):
        bounds = f"from {least} to {most:,}" if most < LARGEST else f"of at least {least}"
        raise BadInput(f"{name}: expected a whole number {bounds}, not {value[:50]!r}")
    return int(value)


def number(name: str, default: int, least: int = 1, most: int = LARGEST) -> int:
    return whole(name, text(name), least, most) if text(name) else default


def seconds(name: str, default: float) -> float:
    if text(name) and not re.fullmatch(r"-?[0-9]{1,18}(\.[0-9]*)?", text(name)):
        raise BadInput(f"{name}: expected a number of seconds, not {text(name)[:50]!r}")
    return float(text(name) or default)


def paging(size: int) -> tuple[int, int]:
    return number("page", 1), number("per_page", size, most=MAX_PAGE_SIZE)


def words(name: str) -> list[str]:
    """Given several times, or once with commas."""
    return [word.strip() for value in request.args.getlist(name) for word in value.split(",") if word.strip()]


def trial_ids() -> list[int]:
    return [whole("trial", word) for word in words("trial")]


def experiment_names() -> list[str]:
    return [name.strip() for name in request.args.getlist("experiment") if name.strip()]


def flag(name: str) -> bool | None:
    """The last value counts, so that a form can put a hidden `false` before a checkbox."""
    values = words(name)
    if values and conf.boolean(values[-1]) is None:
        raise BadInput(f"{name}: expected true or false, not {values[-1][:50]!r}")
    return conf.boolean(values[-1]) if values else None


def goal_keys() -> Json:
    """What replaces the experiment's own goal. `max.METRIC` and `min.METRIC`, even if empty, replace its limits."""
    keys: Json = {name: text(name) for name in ("objective", "min_gain_pct") if text(name)}
    if "accept_risks" in request.args:
        keys["accept_risks"] = words("accept_risks")
    if "stock_only" in request.args:
        keys["stock_only"] = flag("stock_only")
    if flag("pooled"):
        keys["pooled"] = True
    if where := [pair for pair in request.args.getlist("where") if pair]:
        keys["where"] = where
    # A form's one field has every choice of the configuration, each on a line.
    if baseline := [line for value in request.args.getlist("baseline") for line in value.splitlines() if line.strip()]:
        keys["baseline"] = baseline
    for name in request.args:
        side, dot, metric = name.partition(".")
        if dot and side in ("min", "max"):
            limits = keys.setdefault("limits", {})
            if text(name):
                limits.setdefault(metric, {})[side] = text(name)
    return keys


def json_body() -> dict[str, JsonValue]:
    try:
        return JSON_OBJECT.validate_json(request.get_data()) if request.is_json else {}
    except ValidationError as error:
        raise BadInput(
            f'expected JSON such as {{"matrix": "name: ..."}} or {{"repeats": 3}}. {error.errors()[0]["msg"]}'
        ) from None


def sent(schema: type[SchemaT]) -> Json:
    """From the query, a form or a JSON body. `for` is a word of Python's, so its field is `period`."""
    request.max_content_length = MAX_FIELDS_BYTES
    if not request.is_json and request.get_data(cache=True).lstrip().startswith(b"{"):
        raise BadInput("the body looks like JSON, so send it with the header `Content-Type: application/json`")
    typed = {key: value.strip() for key, value in request.values.items() if key in (*schema.model_fields, "for")}
    return {"period" if key == "for" else key: value for key, value in (typed | json_body()).items()}


def fields(schema: type[SchemaT]) -> SchemaT:
    return given(schema, sent(schema))
