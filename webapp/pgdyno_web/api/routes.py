"""Declares each route once, for Flask and for the OpenAPI document."""

import functools
import inspect
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NotRequired, TypedDict, TypeVar

import msgspec
import yaml
from flask import Blueprint
from flask.typing import RouteCallable

from pgdyno.inputs.validation import Schema
from pgdyno.model.records import Json
from pgdyno.model.setups import Series

PREFIX = "/api/v1"
PLACEHOLDER = re.compile(r"<(?:\w+:)?(\w+)>")
PAGING = ("page", "per_page")
GOAL = ("objective", "min_gain_pct", "accept_risks", "stock_only", "limits", "baseline")
QUESTION = (*GOAL, "where", "condition", "pooled")
Gives = type | tuple[type, ...] | str | None
View = TypeVar("View", bound=RouteCallable)

blueprint = Blueprint("api", __name__, url_prefix=PREFIX)
_paths: dict[str, Json] = {}
_documents: list[type] = []


class Error(TypedDict):
    """`line` is the line of a matrix that is at fault."""

    error: str
    line: NotRequired[int | None]


def _reference(kind: str, name: str) -> Json:
    return {"$ref": f"#/components/{kind}/{name}"}


def _response(gives: Gives) -> Json:
    if isinstance(gives, tuple):
        either = [_response(each)["content"]["application/json"]["schema"] for each in gives]
        return {"description": gives[0].__name__, "content": {"application/json": {"schema": {"anyOf": either}}}}
    if isinstance(gives, type):
        _documents.append(gives)
        gives = gives.__name__
    if gives is None:
        return {"description": "Done"}
    if "/" in gives:
        return {"description": "A file", "content": {gives: {}}}
    return {"description": gives, "content": {"application/json": {"schema": _reference("schemas", gives)}}}


def _request(body: str | type[Schema]) -> Json:
    if isinstance(body, str):
        return _reference("requestBodies", body)
    # Each is also taken as a user types it, such as 16GB.
    fields = {name: {"type": ["string", "number", "boolean", "array", "null"]} for name in body.model_fields}
    required = [name for name, field in body.model_fields.items() if field.is_required()]
    return {"content": {"application/json": {"schema": {"type": "object", "properties": fields, "required": required}}}}


def route(
    method: str,
    rule: str,
    gives: Gives,
    query: Sequence[str] = (),
    body: str | type[Schema] = "",
    statuses: Sequence[int] = (200,),
) -> Callable[[View], View]:
    """`gives` is a document's type or a media type. `query` names components, and `body` is one or a schema.

    The docstring describes it.
    """

    def declare(view: View) -> View:
        summary, _, description = inspect.cleandoc(view.__doc__ or "").partition("\n\n")
        operation = {
            "operationId": view.__name__,
            "summary": summary,
            **({"description": " ".join(description.split())} if description else {}),
            "parameters": [_reference("parameters", name) for name in (*PLACEHOLDER.findall(rule), *query)],
            **({"requestBody": _request(body)} if body else {}),
            "responses": {**{str(status): _response(gives) for status in statuses}, "default": _response(Error)},
            **({"security": []} if view.__name__ == "sign_out" else {}),
        }
        _paths.setdefault(PREFIX + PLACEHOLDER.sub(r"{\1}", rule), {})[method.lower()] = operation
        blueprint.add_url_rule(rule, view_func=view, methods=[method])
        return view

    return declare


@route("GET", "/openapi.json", "application/json")
@functools.cache
def openapi() -> Json:
    """This description."""
    frame = yaml.safe_load(Path(__file__).with_name("openapi.yml").read_bytes())
    _, schemas = msgspec.json.schema_components(
        _documents, schema_hook=lambda _: {"description": "Any value."}, ref_template="#/components/schemas/{name}"
    )
    schemas["Series"] = msgspec.json.schema(Series)
    described = {**frame, "paths": _paths, "components": {**frame["components"], "schemas": schemas}}
    # In the code, that ending only tells a document from the record that it is made of.
    return dict(json.loads(re.sub(r'(?<=\w)Document"', '"', json.dumps(described))))
