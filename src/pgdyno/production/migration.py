"""The schema's changes and the settings for roles, as a script for psql that a live server can run, and run again.

Indexes and statistics are written as the lab read them back, so each has a name and a way back.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from pgdyno.model.factors import describe_factors
from pgdyno.production.prescription import Migration, Prescription, Setting, prose
from pgdyno.production.server_formats import literal
from pgdyno.settings.catalogue import context_of
from pgdyno_agent.formats import sql
from pgdyno_agent.formats.bundle import SchemaFacts, SchemaObject
from pgdyno_agent.formats.files import fingerprint

USAGE = (
    "Run it with: psql -f FILE, as the tables' owner, and not inside a transaction. It gives up on any lock that it "
    "cannot get in 5 s. After that or any other failure, run it again: it goes on where it stopped."
)
OPENING = (
    "\\set ON_ERROR_STOP on",
    "SET client_encoding = 'UTF8';",
    "SET lock_timeout = '5s';",
    "SET statement_timeout = 0;",
)
NAME = r'(?:"(?:[^"]|"")+"|[^\s".(),]+)'
CREATES_INDEX = re.compile(
    rf"create\s+(?:unique\s+)?index\s+(?:concurrently\s+)?(?:if\s+not\s+exists\s+)?(?:(?!on\s)({NAME})\s+)?on\s+(?:only\s+)?(?:{NAME}\.)?({NAME})",
    re.I,
)
CREATES_STATISTICS = re.compile(
    rf"create\s+statistics\s+(?:if\s+not\s+exists\s+)?(?:{NAME}\.)?(?:(?!on\s)({NAME}))?.*\sfrom\s+(?:{NAME}\.)?({NAME})",
    re.I | re.S,
)
DROPS_INDEXES = re.compile(r"drop\s+index\s+(?:concurrently\s+)?(?:if\s+exists\s+)?(.*)", re.I | re.S)
SETS_A_TARGET = re.compile(rf"alter\s+table\s+\S+\s+alter\s+(?:column\s+)?{NAME}\s+set\s+statistics\s+\S+", re.I)
HARMLESS_TWICE = re.compile(r"(analy[sz]e|vacuum|reindex|set|reset)\b|create\s+extension\s+if\s+not\s+exists", re.I)
OF_A_TRANSACTION = re.compile(r"(begin|start\s+transaction|commit|end)\b", re.I)
DEFINITION = re.compile(rf"CREATE (UNIQUE )?INDEX ({NAME}) ON {NAME}\.{NAME} (.*)", re.S)
STEPS_DONE = "public.pgdyno_migration_steps"


@dataclass
class Step:
    """One that is `as_written` has no known way back, and would do harm if it ran twice."""

    lines: list[str]
    way_back: list[str] = field(default_factory=list)
    as_written: bool = False


def as_sql(prescription: Prescription) -> list[str]:
    migration, changed = prescription.migration, prescription.changes_only().in_force
    for_roles = [each for each in changed if context_of(each.name) == "user"]
    steps = [*(_of_the_schema(migration.schema, migration) if migration.schema else ())]
    steps += [_for_roles(each, migration) for each in for_roles]
    said = [*prescription.evidence, *prescription.left_out()]
    if others := ", ".join(each.name for each in changed if each not in for_roles):
        said.append(f"The advice also changes {others}, which only a whole server can have. `pgdyno apply` does that.")
    lines = [*prose([*said, USAGE if steps else "There is nothing to migrate."], "--"), ""]
    if steps:
        path = migration.schema and migration.schema["search_path"]
        lines += [*OPENING, *([f"SELECT set_config('search_path', {literal(path)}, false) \\gset"] if path else [])]
    for number, (as_written, own) in enumerate(itertools.groupby(steps, lambda step: step.as_written)):
        bodies = [step.lines for step in own]
        lines += (
            ["", *_once([line for body in bodies for line in body], number)]
            if as_written
            else [line for body in bodies for line in ("", *body)]
        )
    return [*lines, *_for_the_application(migration), *_way_back(steps)]


def _evidence(migration: Migration, word: str) -> list[str]:
    return prose([said for title, said in migration.evidence.items() if word in title][:1], "--")


def _bare(name: str) -> str:
    """As the catalog has it, without its schema."""
    own = sql.split(name, r"\.")[-1]
    return own[1:-1].replace('""', '"') if own.startswith('"') else own.lower()


def _take(objects: list[SchemaObject], kind: str, name: str | None, table: str | None) -> SchemaObject | None:
    """The first that a statement can have meant."""
    for each in objects:
        if each["kind"] == kind and (
            _bare(each["name"]) == _bare(name) if name else _bare(each["table"]) == _bare(table or "")
        ):
            objects.remove(each)
            return each
    return None


def _of_the_schema(schema: SchemaFacts, migration: Migration) -> Iterator[Step]:
    added, removed = list(schema["added"]), list(schema["removed"])
    for statement in sql.statements(
        re.sub(r"(?m)^\\(timing|echo|set ON_ERROR_STOP|(un)?restrict)\b.*", "", schema["sql"])
    ):
        dropping = DROPS_INDEXES.fullmatch(statement)
        names = sql.split(dropping[1], ",") if dropping else []
        if (named := CREATES_INDEX.match(statement)) and (index := _take(added, "index", named[1], named[2])):
            yield Step([*_evidence(migration, f" {_bare(index['name'])} "), *_creating(index)], [_dropping(index)])
        elif (named := CREATES_STATISTICS.match(statement)) and (own := _take(added, "statistics", named[1], named[2])):
            creating = own["definition"].replace("STATISTICS", "STATISTICS IF NOT EXISTS", 1)
            yield Step(
                [*_evidence(migration, own["name"]), f"{creating};"], [f"DROP STATISTICS IF EXISTS {own['name']};"]
            )
        elif names and all(gone := [_take(removed, "index", name, None) for name in names]):
            for each in filter(None, gone):
                dropping_step = Step([_dropping(each)], _creating(each))
                is_replaced = any(other["name"] == each["name"] for other in schema["added"])
                yield (
                    Step([f"DROP INDEX {each['name']};"], dropping_step.way_back, True)
                    if is_replaced
                    else dropping_step
                )
        elif SETS_A_TARGET.fullmatch(statement):
            yield Step([*_evidence(migration, statement), f"{statement};"])
        elif not OF_A_TRANSACTION.match(statement):
            yield Step([f"{statement};"], as_written=not HARMLESS_TWICE.match(statement))
    before = {(each["table"], each["name"]): each["definition"] for each in removed if each["kind"] == "target"}
    targets = {(each["table"], each["name"]): "-1" for each in added if each["kind"] == "target"} | before
    if tables := dict.fromkeys([*schema["analyzed"], *(table for table, _ in targets)]):
        resetting = [
            f"ALTER TABLE {table} ALTER {column} SET STATISTICS {old};" for (table, column), old in targets.items()
        ]
        yield Step([f"ANALYZE {table};" for table in tables], resetting)


def _creating(index: SchemaObject) -> list[str]:
    """A concurrent build that failed leaves an invalid index, which IF NOT EXISTS would keep."""
    parts = DEFINITION.fullmatch(index["definition"])
    assert parts
    unique, name, rest = parts[1] or "", parts[2], parts[3]
    invalid = "SELECT format('DROP INDEX CONCURRENTLY %s', indexrelid::regclass) FROM pg_index"
    if not index["is_partitioned"]:
        return [
            f"{invalid}\nWHERE indexrelid = to_regclass({literal(index['name'])}) AND NOT indisvalid \\gexec",
            f"CREATE {unique}INDEX CONCURRENTLY IF NOT EXISTS {name} ON {index['table']} {rest};",
        ]
    prefix, building = (
        f"pgdyno_{fingerprint(index['name'])[:8]}_",
        f"CREATE {unique}INDEX CONCURRENTLY IF NOT EXISTS %I ON %s %s",
    )
    return [
        "-- Each partition's index is built concurrently. The table's own then takes them over, with a short lock.",
        f"{invalid} JOIN pg_class ON oid = indexrelid\n"
        f"WHERE starts_with(relname, '{prefix}') AND NOT indisvalid \\gexec",
        f"SELECT format('{building}', '{prefix}' || oid, relid, {literal(rest)})\n"
        f"FROM pg_partition_tree({literal(index['table'])}) JOIN pg_class ON oid = relid\n"
        f"WHERE relkind = 'r' AND to_regclass({literal(index['name'])}) IS NULL \\gexec",
        f"CREATE {unique}INDEX IF NOT EXISTS {name} ON {index['table']} {rest};",
    ]


def _dropping(index: SchemaObject) -> str:
    return f"DROP INDEX {'' if index['is_partitioned'] else 'CONCURRENTLY '}IF EXISTS {index['name']};"


def _once(lines: list[str], place: int) -> list[str]:
    step = literal(fingerprint([place, lines]))
    return [
        *prose(
            [f"This part is as it was written, and holds its locks until it ends. {STEPS_DONE} records that it ran."],
            "--",
        ),
        f"CREATE TABLE IF NOT EXISTS {STEPS_DONE} (step text PRIMARY KEY);",
        f"SELECT NOT EXISTS (SELECT FROM {STEPS_DONE} WHERE step = {step}) AS is_due \\gset",
        "\\if :is_due",
        "BEGIN;",
        f"INSERT INTO {STEPS_DONE} VALUES ({step});",
        *lines,
        "COMMIT;",
        "\\endif",
    ]


def _for_roles(setting: Setting, migration: Migration) -> Step:
    """It goes to the whole database where the lab's role is not known."""

    def altering(action: str) -> list[str]:
        roles = ", ".join(map(literal, migration.roles))
        whose = f"SELECT 'ROLE ' || oid::regrole || ' IN ' FROM pg_roles WHERE rolname = ANY (ARRAY[{roles}]::text[])"
        own = f"unnest(coalesce(nullif(ARRAY({whose}), '{{}}'), '{{\"\"}}')) whose"
        if not roles:
            return [f"SELECT format('ALTER DATABASE %I %s', current_database(), {literal(action)}) \\gexec"]
        return [
            f"SELECT format('ALTER %sDATABASE %I %s', whose, current_database(), {literal(action)})",
            f"FROM {own} \\gexec",
        ]

    whom = (
        f"ALTER ROLE for {', '.join(migration.roles)}, or without such a role for the database"
        if migration.roles
        else "For the database"
    )
    said = [*prose([f"{whom}: {setting.name} = {setting.value}. New sessions get it."], "--")]
    said += _evidence(migration, describe_factors({setting.name: setting.value}))
    return Step([*said, *altering(f"SET {setting.name} = {literal(setting.value)}")], altering(f"RESET {setting.name}"))


def _for_the_application(migration: Migration) -> list[str]:
    lines = []
    for query, settings in migration.per_query.items():
        lines += [
            "",
            *prose([f"No migration can set this. Have the client run {query} in a transaction, after:"], "--"),
        ]
        lines += prose([f"  SET LOCAL {name} = {literal(value)};" for name, value in settings.items()], "--")
        lines += prose([said for title, said in migration.evidence.items() if title.endswith(f" for {query}")], "--")
    return lines


def _way_back(steps: list[Step]) -> list[str]:
    lines = [line for step in reversed(steps) for each in step.way_back for line in each.splitlines()]
    unknown = (
        ["pgdyno knows no way back from the part that is as it was written."]
        if any(each.as_written for each in steps)
        else []
    )
    return (
        ["", *prose([*unknown, "The way back:"], "--"), *(f"-- {line}" for line in lines)] if lines or unknown else []
    )
