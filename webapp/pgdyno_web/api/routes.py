"""Declares each route once, for Flask and for the OpenAPI document."""

import functools
import inspect
import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, TypedDict, TypeVar, get_args, is_typeddict

import msgspec
import yaml
from flask import Blueprint
from flask.typing import ResponseReturnValue, RouteCallable
from pydantic import PlainSerializer, create_model

from pgdyno.inputs.validation import CommaList, Schema, Words, validate
from pgdyno.model.records import Json
from pgdyno.store.tokens import Role
from pgdyno_web import access, arguments
from pgdyno_web.context import lab

PREFIX = "/api/v1"
PLACEHOLDER = re.compile(r"<(?:\w+:)?(\w+)>")
QUESTION = (
    "objective",
    "min_gain_pct",
    "accept_risks",
    "stock_only",
    "limits",
    "baseline",
    "where",
    "condition",
    "pooled",
)
# A request names no file of its own, and lists its hosts.
AS_SENT: Json = {
    "inventory": str | None,
    "limit": Annotated[Words, PlainSerializer(lambda hosts: ",".join(hosts) or None)],
}
AS_SENT |= {"hosts": Words, "trial": Annotated[list[int], CommaList], "experiment": list[str]}
Gives = Any
View = TypeVar("View", bound=RouteCallable)

blueprint = Blueprint("api", __name__, url_prefix=PREFIX)
_paths: dict[str, Json] = {}
_documents: list[object] = []


class Error(TypedDict):
    """`key` is the argument or the key of a matrix that is at fault, and `line` its line."""

    error: str
    code: str
    key: str | None
    line: int | None


def _reference(kind: str, name: str) -> Json:
    return {"$ref": f"#/components/{kind}/{name}"}


def _response(gives: Gives) -> Json:
    if gives is None:
        return {"description": "Done"}
    if isinstance(gives, str) or gives is str:
        return {"description": "A file", "content": {"*/*" if gives is str else gives: {}}}
    either = get_args(gives) if isinstance(gives, UnionType) else [gives]
    _documents.extend(either)
    schemas = [
        _reference("schemas", each.__name__) if is_typeddict(each) else msgspec.json.schema(each) for each in either
    ]
    return {"description": "The document", "content": {"application/json": {"schema": {"anyOf": schemas}}}}


def _request(body: str | type[Schema]) -> Json:
    if isinstance(body, str):
        return _reference("requestBodies", body)
    # Each is also taken as a user types it, such as 16GB.
    fields = {name: {"type": ["string", "number", "boolean", "array", "null"]} for name in body.model_fields}
    required = [name for name, field in body.model_fields.items() if field.is_required()]
    return {"content": {"application/json": {"schema": {"type": "object", "properties": fields, "required": required}}}}


def translate(
    method: str,
    rule: str,
    work: Callable[..., Any],
    answer: Callable[[Any], ResponseReturnValue] = lambda document: document,
    status: int = 200,
    more: type[Schema] = Schema,
    called: Mapping[str, str] = {},
    role: Role | None = None,
    **fixed: object,
) -> None:
    """Offers a method of `Lab`. `more` has the keys of its `**` argument, and `called` the API's names for others."""
    signature, in_path = inspect.signature(work), PLACEHOLDER.findall(rule)
    names, fields = {"limit": "hosts", **called} if "limit" in signature.parameters else called, dict[str, Any]()
    own = [
        p
        for p in list(signature.parameters.values())[1:]
        if p.kind != p.VAR_KEYWORD and p.name not in (*fixed, *QUESTION)
    ]
    from_path = {p.name: word for p in own if (word := names.get(p.name, p.name)) in in_path and p.default is not None}
    for each in (each for each in own if each.name not in from_path):
        kind = AS_SENT.get(each.name, each.annotation)
        fields[names.get(each.name, each.name)] = kind, ... if each.default is each.empty else each.default
    fields |= {name: (Any, ... if field.is_required() else None) for name, field in more.model_fields.items()}
    schema, ours = create_model(work.__name__, __base__=Schema, **fields), {word: name for name, word in names.items()}
    takes_a_goal = "goal" in signature.parameters

    def view(**path: object) -> ResponseReturnValue:
        sent = validate(schema, {key: value for key, value in arguments.sent(schema).items() if value is not None})
        named = {ours.get(key, key): v for key, v in sent.model_dump(exclude_unset=True).items()}
        named |= {name: path[word] for name, word in from_path.items()}
        return answer(work(lab(), **named, **fixed, **(arguments.goal_keys() if takes_a_goal else {})))

    view.__name__, view.__doc__ = work.__name__, work.__doc__
    query = [*(fields if method == "GET" else ()), *(QUESTION if takes_a_goal else ())]
    route(method, rule, signature.return_annotation, query, schema if fields and method != "GET" else "", status, role)(
        view
    )


def route(
    method: str,
    rule: str,
    gives: Gives,
    query: Sequence[str] = (),
    body: str | type[Schema] = "",
    status: int = 200,
    role: Role | None = None,
) -> Callable[[View], View]:
    """`gives` is a document's type or a media type. `query` names components, and `body` is one or a schema.

    The docstring describes it. Without a `role`, a viewer may read it and only an operator may change anything.
    """

    def declare(view: View) -> View:
        summary, _, description = inspect.cleandoc(view.__doc__ or "").partition("\n\n")
        if role:
            access.ROLE_FOR[f"api.{view.__name__}"] = role
        is_open = f"api.{view.__name__}" in access.OPEN_TO_ALL
        access_to: Json = {"security": []} if is_open else {"x-role": access.role_for(f"api.{view.__name__}", method)}
        operation = {
            "operationId": view.__name__,
            "summary": summary,
            **({"description": " ".join(description.split())} if description else {}),
            "parameters": [_reference("parameters", name) for name in (*PLACEHOLDER.findall(rule), *query)],
            **({"requestBody": _request(body)} if body else {}),
            "responses": {str(status): _response(gives), "default": _response(Error)},
            **access_to,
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
    described = {**frame, "paths": _paths, "components": {**frame["components"], "schemas": schemas}}
    # In the code, that ending only tells a document from the record that it is made of.
    return dict(json.loads(re.sub(r'(?<=\w)Document"', '"', json.dumps(described))))
