"""Reads a request's query. Pages and the API take the same parameters."""

from typing import Annotated, Any

from flask import request
from pydantic import Field, JsonValue, TypeAdapter, ValidationError, create_model
from werkzeug.datastructures import MultiDict

from pgdyno.errors import BadInput
from pgdyno.inputs.validation import Schema, given
from pgdyno.model.records import Json

MAX_FIELDS_BYTES = 64 << 10
JSON_OBJECT = TypeAdapter(dict[str, JsonValue])


def text(name: str) -> str:
    """The last value counts, so that a form can put a hidden `false` before a checkbox."""
    return (request.args.getlist(name) or [""])[-1].strip()


def _as(kind: Any, name: str, default: object) -> Any:
    schema = create_model("Query", __base__=Schema, **{name: (kind, default)})  # type: ignore[call-overload]
    return getattr(given(schema, typed(request.args, schema)), name)


def number(name: str, default: int, most: int = 10**18) -> int:
    return int(_as(Annotated[int, Field(ge=1, le=most)], name, default)) if text(name) else default


def flag(name: str) -> bool:
    return bool(text(name) and _as(bool, name, False))


def words(name: str) -> list[str]:
    """Given several times, or once with commas."""
    return [word.strip() for value in request.args.getlist(name) for word in value.split(",") if word.strip()]


def goal_keys() -> Json:
    """What replaces the experiment's own goal. `max.METRIC` and `min.METRIC`, even if empty, replace its limits."""
    keys: Json = {name: text(name) for name in ("objective", "min_gain_pct") if text(name)}
    if "accept_risks" in request.args:
        keys["accept_risks"] = words("accept_risks")
    if "stock_only" in request.args:
        keys["stock_only"] = flag("stock_only")
    if text("condition"):
        keys["condition"] = number("condition", 1)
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
    """Many clients name the type on every request, also on one without a body."""
    try:
        return JSON_OBJECT.validate_json(request.get_data() or b"{}") if request.is_json else {}
    except ValidationError as error:
        raise BadInput(
            f'expected JSON such as {{"matrix": "name: ..."}} or {{"repeats": 3}}. {error.errors()[0]["msg"]}'
        ) from None


def typed(values: MultiDict[str, str], schema: type[Schema]) -> Json:
    """From a query or a form, where a list is given several times or once with commas, and empty is not given."""
    found: Json = {}
    for key in (key for key in schema.model_fields if values.getlist(key)):
        own, is_list = (
            [each.strip() for each in values.getlist(key)],
            "list" in str(schema.model_fields[key].annotation),
        )
        if is_list:
            found[key] = [word for each in own for word in ([each] if key == "experiment" else each.split(",")) if word]
        elif own[-1] or request.method == "PATCH":
            found[key] = own[-1]
    return found


def sent(schema: type[Schema]) -> Json:
    """From the query, a form or a JSON body. `for` is a word of Python's, so its field is `period`."""
    request.max_content_length = MAX_FIELDS_BYTES
    if not request.is_json and request.get_data(cache=True).lstrip().startswith(b"{"):
        raise BadInput("the body looks like JSON, so send it with the header `Content-Type: application/json`")
    values = request.values.copy()
    values.setlist("period", values.getlist("for") or values.getlist("period"))
    body = {
        "period" if key == "for" else key: v for key, v in json_body().items() if v != "" or request.method == "PATCH"
    }
    return typed(values, schema) | body
