"""The pieces that the matrix's schemas share: messages that name the key, and values with units."""

import difflib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from pgdyno.errors import BadInput
from pgdyno_agent.formats import conf

SECONDS = {**conf.TIME_UNITS, "sec": 1, "m": 60}
BYTES = {**conf.MEMORY_UNITS, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40}
FORMS_FLAGS = (
    *("label", "name", "decimal", "extra-column", "sampling-rate", "replace", "into", "where", "objective"),
    *("memory", "cpus", "like", "disk", "repeats", "time", "older-than", "max-size"),
)


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


SchemaT = TypeVar("SchemaT", bound=Schema)


def nearest(word: str, valid: Iterable[str]) -> str:
    by_lower_case = {option.lower(): option for option in valid}
    return by_lower_case[difflib.get_close_matches(word.lower(), by_lower_case, 1, 0)[0]]


def likely_unit(word: str, units: Iterable[str]) -> str:
    """By its first letter. `m` and `M` are minutes or megabytes, and hardly ever milliseconds."""
    known, lower = list(units), word.lower()
    small = "ms" if re.match("ms|milli", lower) else "us" if re.match("us|micro", lower) else None
    alike = [each for each in known if each.lower()[0] == lower[0] and each not in ("ms", "us")]
    alike.sort(key=lambda each: each[0].isupper() != (word[0].isupper() or "b" in lower))
    return small if small and small in known else next(iter(alike), None) or nearest(word, known)


def likely(word: str, valid: Iterable[str]) -> str | None:
    """Only one that is near enough to have been meant."""
    return next(iter(difflib.get_close_matches(word.lower(), list(valid), 1, 0.85)), None)


def unknown(what: str, word: str, valid: Iterable[str]) -> str:
    return f"unknown {what} {word!r}; the nearest valid one is {nearest(word, valid)}"


def lower_keys(mapping: object, where: str) -> dict[str, Any]:
    if mapping is None:
        return {}
    if not isinstance(mapping, dict):
        raise BadInput(f"{where}: expected a mapping of `key: value`, not {str(mapping)[:60]!r}")
    lowered: dict[str, Any] = {}
    for key, value in mapping.items():
        if key.lower() in lowered:
            raise BadInput(f"duplicate key {where}.{key.lower()} (letter case does not matter)")
        lowered[key.lower()] = value
    return lowered


def validate(schema: type[SchemaT], fields: Mapping[str, Any], prefix: str = "") -> SchemaT:
    for key, value in fields.items():
        if key not in schema.model_fields:
            raise BadInput(unknown("key", prefix + key, (prefix + name for name in schema.model_fields)))
        if value is None:
            raise BadInput(f"{prefix}{key}: has no value")
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        raise BadInput("\n".join(_explain(problem, prefix) for problem in error.errors())) from None


def given(schema: type[SchemaT], fields: Mapping[str, Any]) -> SchemaT:
    """From flags or a form, where what was not filled in is None or empty."""
    return validate(schema, {key: value for key, value in fields.items() if value not in (None, "")})


def in_a_forms_words(message: str) -> str:
    """A form's fields are named as the flags are. A command that the message quotes stays as it is."""

    def field(found: re.Match[str]) -> str:
        if not found["flag"]:
            return found[0]
        has_value = bool(re.match(r" (\S+=|\d|(point|comma|lag|retries)\b)", message[found.end() :]))
        name = found["flag"].replace("-", "_")
        return name if message[found.end() :].startswith(":") else f"the field {name}{' set to' * has_value}"

    return re.sub(rf"`[^`]*`|(?<![\w-])--(?P<flag>{'|'.join(FORMS_FLAGS)})(?![\w-])", field, message)


def _explain(problem: Mapping[str, Any], prefix: str) -> str:
    key = prefix + ".".join(str(part) for part in problem["loc"] if isinstance(part, str))
    if problem["type"] == "missing":
        return f"{key}: is required"
    if problem["type"] == "value_error":
        return f"{key.rstrip('.')}: {problem['ctx']['error']}"
    hint = ". To try several values, put the key under vary" if isinstance(problem["input"], list) else ""
    return f"{key}: {problem['msg'][:1].lower()}{problem['msg'][1:]}, not {str(problem['input'])[:60]!r}{hint}"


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
    if isinstance(value, str):
        return [word for word in re.split(r"\s*,\s*", value.strip()) if word]
    return value


def read_file(path: Path, key: str, max_bytes: int) -> bytes:
    try:
        with path.open("rb") as stream:
            content = stream.read(max_bytes + 1)
    except OSError as error:
        raise BadInput(f"{key}: cannot read {path}: {error.strerror}") from None
    if len(content) > max_bytes:
        raise BadInput(f"{key}: {path} is larger than the limit of {max_bytes >> 10} kB")
    return content


CommaList = BeforeValidator(_as_list)
Words = Annotated[list[str], CommaList]
Seconds = Annotated[int, quantity(SECONDS, "s", "s"), Field(ge=0, le=30 * 86400)]
Milliseconds = Annotated[float, quantity(SECONDS, "ms", "ms"), Field(ge=0, le=3_600_000)]
Bytes = Annotated[float, quantity(BYTES, None, "B"), Field(gt=0, le=2**50)]
