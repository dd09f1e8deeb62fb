"""Declares each route once, for Flask and for the OpenAPI document."""

import functools
import inspect
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import yaml
from flask import Blueprint
from flask.typing import RouteCallable

from pgdyno.model.records import Json

PREFIX = "/api/v1"
PLACEHOLDER = re.compile(r"<(?:\w+:)?(\w+)>")
PAGING = ("page", "per_page")
GOAL = ("objective", "min_gain_pct", "accept_risks", "stock_only", "limits")
View = TypeVar("View", bound=RouteCallable)

blueprint = Blueprint("api", __name__, url_prefix=PREFIX)
_paths: dict[str, Json] = {}


def _reference(kind: str, name: str) -> Json:
    return {"$ref": f"#/components/{kind}/{name}"}


def _response(gives: str | None) -> Json:
    if gives is None:
        return {"description": "Done"}
    if "/" in gives:
        return {"description": "A file", "content": {gives: {}}}
    return {"description": gives, "content": {"application/json": {"schema": _reference("schemas", gives)}}}


def route(
    method: str,
    rule: str,
    gives: str | None,
    query: Sequence[str] = (),
    body: str = "",
    statuses: Sequence[int] = (200,),
) -> Callable[[View], View]:
    """`gives` is a schema's name or a media type. `query` and `body` name components. The docstring describes it."""

    def declare(view: View) -> View:
        summary, _, description = inspect.cleandoc(view.__doc__ or "").partition("\n\n")
        operation = {
            "operationId": view.__name__,
            "summary": summary,
            **({"description": " ".join(description.split())} if description else {}),
            "parameters": [_reference("parameters", name) for name in (*PLACEHOLDER.findall(rule), *query)],
            **({"requestBody": _reference("requestBodies", body)} if body else {}),
            "responses": {**{str(status): _response(gives) for status in statuses}, "default": _response("Error")},
            **({"security": [{"token": []}]} if method == "POST" else {}),
        }
        _paths.setdefault(PREFIX + PLACEHOLDER.sub(r"{\1}", rule), {})[method.lower()] = operation
        blueprint.add_url_rule(rule, view_func=view, methods=[method])
        return view

    return declare


@route("GET", "/openapi.json", "application/json")
@functools.cache
def openapi() -> Json:
    """This description."""
    frame, schemas = (
        yaml.safe_load(Path(__file__).with_name(name).read_bytes()) for name in ("openapi.yml", "schemas.yml")
    )
    return {**frame, "paths": _paths, "components": {**frame["components"], "schemas": schemas}}
