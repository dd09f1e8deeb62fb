"""The pieces that the matrix's schemas share: messages that name the key, and values with units."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo

from pgdyno.errors import BadInput, nearest, unknown, unknown_key
from pgdyno_agent.formats import conf

SECONDS = {**conf.TIME_UNITS, "sec": 1, "m": 60}
BYTES = {**conf.MEMORY_UNITS, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40}
EXPECTED = {"int_parsing": "a whole number", "float_parsing": "a number", "bool_parsing": "true or false"}


@dataclass(frozen=True)
class Scope:
    """What a document may name outside itself: for this machine's own user, anything. Paths start at `folder`."""

    folder: Path

    def path(self, name: str, key: str) -> Path:
        return self.folder / os.path.expanduser(name)

    def word(self, text: str, key: str) -> str:
        """A connection string, a URL or a flag."""
        return text


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


SchemaT = TypeVar("SchemaT", bound=Schema)


def likely_unit(word: str, units: Iterable[str]) -> str:
    """By its first letters. `m` and `M` are minutes or megabytes, and hardly ever milliseconds."""
    known, lower = list(units), word.lower()
    small = "ms" if re.match("ms|milli", lower) else "us" if re.match("us|micro", lower) else None
    alike = [each for each in known if each.lower()[0] == lower[0] and each not in ("ms", "us")]
    alike.sort(key=lambda each: each.lower()[:3] != lower[:3])
    alike.sort(key=lambda each: each[0].isupper() != (word[0].isupper() or "b" in lower))
    return (
        small
        if small and small in known
        else next(iter(alike), None) or ("s" if "s" in known else nearest(word, known))
    )


def lower_keys(mapping: object, where: str) -> dict[str, Any]:
    if mapping is None:
        return {}
    if not isinstance(mapping, dict):
        raise BadInput(f"expected a mapping of `key: value`, not {str(mapping)[:60]!r}", where)
    lowered: dict[str, Any] = {}
    for key, value in mapping.items():
        if key.lower() in lowered:
            raise BadInput("duplicate key (letter case does not matter)", f"{where}.{key.lower()}")
        lowered[key.lower()] = value
    return lowered


def validate(schema: type[SchemaT], fields: Mapping[str, Any], prefix: str = "", scope: Scope | None = None) -> SchemaT:
    """A schema with a `File` or an `Offered` cannot be read without the `scope` of whoever asks."""
    for key, value in fields.items():
        if key not in schema.model_fields:
            raise unknown_key(key, schema.model_fields, prefix)
        if value is None:
            raise BadInput("has no value", prefix + key)
    try:
        return schema.model_validate(fields, context=(scope, prefix))
    except ValidationError as error:
        first, *others = (_explain(problem, prefix) for problem in error.errors())
        first.others += others
        raise first from None


def given(schema: type[SchemaT], fields: Mapping[str, Any], scope: Scope | None = None) -> SchemaT:
    """From flags or a form, where what was not filled in is None or empty."""
    return validate(schema, {key: value for key, value in fields.items() if value not in (None, "")}, "", scope)


def _explain(problem: Mapping[str, Any], prefix: str) -> BadInput:
    key = (prefix + ".".join(part for part in problem["loc"] if isinstance(part, str))).rstrip(".")
    value = problem["input"]
    if problem["type"] == "missing":
        return BadInput("is required", key)
    if problem["type"] == "value_error":
        return BadInput(str(problem["ctx"]["error"]), key, value)
    if expected := EXPECTED.get(problem["type"]):
        return BadInput(f"expected {expected}, not {str(value)[:60]!r}", key, value)
    hint = ". To try several values, put the key under vary" if isinstance(value, list) else ""
    return BadInput(f"{problem['msg'][:1].lower()}{problem['msg'][1:]}, not {str(value)[:60]!r}{hint}", key, value)


def scoped(read: Callable[[Scope, str, str], object]) -> BeforeValidator:
    """`read` gets the scope, the value as text, and its key."""

    def convert(value: object, info: ValidationInfo) -> object:
        scope, prefix = info.context or (None, "")
        assert scope, "this key names something outside the document"
        if not isinstance(value, str | int | float | Path):
            raise ValueError(f"expected one name, not {str(value)[:60]!r}")
        return read(scope, str(value), f"{prefix}{info.field_name}")

    return BeforeValidator(convert)


def in_units(value: object, units: Mapping[str, float], bare: str | None, result: str) -> float:
    """Reads `20s` or `50 MB` as a number of `result`. A bare number is in the unit `bare`, if there is one."""
    match = conf.QUANTITY.fullmatch(str(value).removesuffix("/s"))
    if not match or not (match[2] or bare):
        example = "50MB" if result == "B" else f"10{result}"
        raise ValueError(f"expected a number with a unit, such as {example}, not {str(value)[:60]!r}")
    unit = match[2] or str(bare)
    if nearest(unit, units).lower() != unit.lower():
        raise ValueError(
            f"unknown unit {unit!r}; the nearest valid one is {likely_unit(unit, units)} (of {', '.join(units)})"
        )
    return round(float(match[1]) * units[nearest(unit, units)] / units[result], 9)


def quantity(units: Mapping[str, float], bare: str | None, result: str) -> BeforeValidator:
    return BeforeValidator(lambda value: in_units(value, units, bare, result))


def one_of(what: str, options: Iterable[str]) -> BeforeValidator:
    def convert(value: object) -> str:
        word = str(value).strip().lower()
        if word not in options:
            raise ValueError(f"{unknown(what, str(value), options)} (of {', '.join(options)})")
        return word

    return BeforeValidator(convert)


def _as_list(value: object) -> object:
    items = value.split(",") if isinstance(value, str) else value
    if not isinstance(items, list):
        return value
    return [word for item in items if (word := item.strip() if isinstance(item, str) else item) != ""]


def read_file(path: Path, key: str, max_bytes: int) -> bytes:
    try:
        with path.open("rb") as stream:
            content = stream.read(max_bytes + 1)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}", key) from None
    if len(content) > max_bytes:
        raise BadInput(f"{path} is larger than the limit of {max_bytes >> 10} kB", key)
    return content


def read_sql(path: Path, key: str, max_bytes: int) -> str:
    try:
        return (content := read_file(path, key, max_bytes)).decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text", key) from None


File = Annotated[Path, scoped(lambda scope, name, key: scope.path(name, key))]
Offered = Annotated[str, scoped(lambda scope, text, key: scope.word(text, key))]
CommaList = BeforeValidator(_as_list)
Words = Annotated[list[str], CommaList]
Seconds = Annotated[int, quantity(SECONDS, "s", "s"), Field(ge=0, le=30 * 86400)]
Milliseconds = Annotated[float, quantity(SECONDS, "ms", "ms"), Field(ge=0, le=3_600_000)]
Bytes = Annotated[float, quantity(BYTES, None, "B"), Field(gt=0, le=2**50)]
