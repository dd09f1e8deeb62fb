"""The sections `schema` and `per_query`: changes to the trial's copy, and settings for single queries."""

from pydantic import Field

from pgdyno.errors import BadInput, unknown
from pgdyno.inputs.validation import File, Schema, Scope, read_sql, validate
from pgdyno.matrix import settings
from pgdyno.model.records import Json
from pgdyno.settings.catalogue import context_of
from pgdyno_agent.formats import sql
from pgdyno_agent.formats.files import fingerprint
from pgdyno_agent.formats.spec import DatasetSpec, SchemaChange, WorkloadSpec

MAX_BYTES = 1 << 20
NO_CHANGE = ("", "none", "default")
NONE = SchemaChange(sql="", origin="schema.sql")


class Change(Schema):
    #: SQL that changes the trial's copy before the load. `none` is no change.
    sql: str | None = Field(None, max_length=MAX_BYTES)
    file: File | None = None  #: Or a file of it.
    under_load: bool = False  #: Makes it while the load runs, and says what it locks and how long the load waits.


def resolve(fields: Json, scope: Scope) -> SchemaChange:
    """Its `sql` is empty for no change."""
    given = {key: value for key, value in fields.items() if str(value or "").strip().lower() not in NO_CHANGE}
    change = validate(Change, given, "schema.", scope)
    if change.sql and change.file:
        raise BadInput("give one of sql and file", "schema")
    if not change.file:
        return NONE | {"sql": change.sql} if change.sql and any(sql.statements(change.sql)) else NONE
    if not any(sql.statements(text := read_sql(change.file, "schema.file", MAX_BYTES))):
        raise BadInput(f"{change.file} has no statement in it", "schema.file")
    return SchemaChange(sql=text, origin=f"schema.file: {change.file.name}")


def is_under_load(fields: Json) -> bool:
    return validate(Change, {"under_load": fields.get("under_load", False)}, "schema.").under_load


def made_to(dataset: DatasetSpec, change: SchemaChange) -> DatasetSpec:
    base = dataset.get("base", dataset["key"])
    return dataset | {"key": fingerprint([base, change["sql"]]), "base": base, "schema": change}


def per_query(fields: Json, workload: WorkloadSpec) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for key, value in fields.items():
        query, _, name = key.partition(".")
        if workload["tool"] != "queries":
            raise BadInput("that takes a suite, with workload.tool: queries", f"per_query.{key}")
        if query not in (names := [each["name"] for each in workload["scripts"]]):
            raise BadInput(unknown("query", query, names), f"per_query.{key}")
        if context_of(name) != "user":
            raise BadInput(f"{name[:100]!r} is no setting that a session may change", f"per_query.{key}")
        found.setdefault(query, {})[name] = settings.checked_value(name, value)
    return found
