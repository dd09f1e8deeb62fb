"""A matrix, checked: what is fixed, and the factors of every combination."""

import itertools
import math
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from pgdyno.errors import BadInput, unknown_key
from pgdyno.inputs import yaml_text
from pgdyno.inputs.validation import Bytes, CommaList, File, Schema, Scope, Seconds, Words, lower_keys, one_of, validate
from pgdyno.matrix import database, engines, goal, schema, settings, surroundings, workload
from pgdyno.matrix.storage import Storage
from pgdyno.model.factors import DELAY, SECTIONS, Factors, Value, is_given, keyed, section_of, within
from pgdyno.model.records import Goal, Json
from pgdyno.settings.spellings import meaning
from pgdyno_agent.formats.collected import COLLECTORS

MAX_SEARCH_TRIALS = 1000
MAX_TRIALS, MAX_KEYS = 10_000, 2000
FIRST_AUTO_REPEATS = 2
KNOWN_KEYS = (
    "engine",
    *(f"workload.{name}" for name in workload.KEYS),
    *(f"storage.{name}" for name in Storage.model_fields),
    *(f"schema.{name}" for name in schema.Change.model_fields),
    *(f"{section}.{name}" for section, keys in surroundings.SCHEMAS.items() for name in keys.model_fields),
)
OF_ANY_NAME = ("settings.", "kernel.", "per_query.", "standby.settings.")


class Tune(Schema):
    trials: int | None = Field(None, ge=2, le=MAX_SEARCH_TRIALS)  #: Default: 30, or with `time` 1,000.
    time: Annotated[Seconds, Field(ge=1)] | None = None  #: For the search and the confirmation together.
    conf: File | None = None  #: A postgresql.conf whose performance settings are the baseline.
    #: `indexes`, `statistics`, `plans`, groups of settings, and single ones. Default: what the baseline points to.
    space: Words | None = None
    index_budget: Bytes | None = None  #: For all new indexes together. Default: half of the tables' size.


class Bisect(Schema):
    good: str  #: A commit of the matrix's `git` engine from before the change.
    bad: str  #: A later one, from after it.


def _is_one_line(text: str) -> bool:
    return not any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in text)


def check_name(name: str) -> str:
    name = name.strip()
    if not (0 < len(name) <= 100 and _is_one_line(name)) or "/" in name or not name.strip("."):
        raise ValueError("use up to 100 printable characters, without '/'")
    if name.isdigit():
        raise ValueError("a number would be taken for an experiment's id: add a letter")
    return name


class Header(Schema):
    name: Annotated[str, AfterValidator(check_name)]  #: The experiment's. Required.
    description: str = Field("", max_length=10_000)  #: Free text for readers.
    repeats: int = Field(5, ge=1)  #: Runs of each combination, or `auto` until the verdict is settled.
    #: The trials' time with `repeats: auto`. Default: that of 20 repeats.
    budget: Annotated[Seconds, Field(ge=1)] | None = None
    paired: bool = False  #: Lets a repeat's configurations take turns under load, which cancels most noise.
    seed: int = Field(1, ge=0, lt=2**32)  #: Decides the order of the trials, and seeds pgbench.
    #: For `prepare` and the load. Default: 1.5 times the load and 2 min, or 12 h if counted, and 1 h for `prepare`.
    deadline: Annotated[Seconds, Field(ge=1)] | None = None
    remedies: bool = False  #: Afterwards, has the tuner look for a remedy for each statement that got slower.
    crash_test: bool = False  #: Ends each trial with a crash and a recovery.
    crash_wait: Seconds | None = None  #: How long to wait for the worst point. Default: the load's length.
    #: Any of `waits`, `statements`, `profile` and `results`.
    collect: Annotated[list[Annotated[str, one_of("collector", COLLECTORS)]], CommaList] = []


TOP_KEYS = (
    *Header.model_fields,
    *goal.KEYS,
    *SECTIONS,
    "engine",
    "engines",
    "vary",
    "variants",
    "tune",
    "bisect",
    "lab_settings",
    "database",
)


@dataclass(frozen=True)
class Matrix:
    """`fixed`, `vary` and each variant are keyed by dotted names, such as `settings.work_mem`.

    With `auto_repeats`, the header's `repeats` are only the first ones.
    """

    header: Header
    goal: Goal
    engines: dict[str, engines.Definition]
    fixed: Json
    vary: dict[str, list[Value]]
    variants: dict[str, Json]
    scope: Scope
    tune: Tune | None
    auto_repeats: bool = False
    lab_settings: dict[str, str] = field(default_factory=dict)
    own_database: database.Database | None = None
    bisect: Bisect | None = None

    def combinations(self) -> Iterator[Factors]:
        """The baseline comes first."""
        levels: dict[str, list[Any]] = {"variant": list(self.variants)} if self.variants else {}
        levels |= self.vary
        return (dict(zip(levels, values, strict=True)) for values in itertools.product(*levels.values()))

    def values(self, factors: Factors) -> Json:
        variant = self.variants.get(str(factors.get("variant")), {})
        return {**self.fixed, **variant, **{key: factors[key] for key in self.vary}}


def parse(content: bytes, scope: Scope, tune: bool | Json | None = None, bisect: Json | None = None) -> Matrix:
    """`tune` overrides whether it is a search, or keys of that section too. So do the keys of `bisect`."""
    top = lower_keys(yaml_text.parse(content), "matrix")
    lab_settings, own_database = _lab_settings(top), database.take_from(top, scope)
    for key in top:
        if key not in TOP_KEYS and not section_of(key):
            raise unknown_key(key, (*TOP_KEYS, *KNOWN_KEYS))
    header, auto_repeats = _header(top)
    fixed = _flatten({key: top[key] for key in top if section_of(key) or key in (*SECTIONS, "engine")}, "")
    vary = {key: _levels(key, values) for key, values in _flatten(top.get("vary"), "vary.").items()}
    if not within("workload", fixed | vary):
        raise BadInput("is required", "workload")
    variants = _variants(top["variants"], vary) if "variants" in top else {}
    trials = math.prod(map(len, vary.values())) * max(1, len(variants)) * header.repeats
    is_search = "tune" in top if tune is None else tune is not False
    if (header.repeats if is_search else trials) > MAX_TRIALS:
        raise BadInput(f"vary and repeats make {trials:,} trials, and the limit is {MAX_TRIALS:,}")
    search = lower_keys(top.get("tune"), "tune") | (tune if isinstance(tune, dict) else {})
    for key in keyed("settings", lab_settings).keys() & {*fixed, *vary, *itertools.chain(*variants.values())}:
        raise BadInput(f"this is also a choice, as {key}; keep one of the two", f"lab_{key}")
    top.setdefault("objective", workload.usual_objective(fixed, vary))
    return Matrix(
        header,
        goal.resolve(top),
        engines.definitions(top.get("engines"), scope),
        fixed,
        vary,
        variants,
        scope,
        validate(Tune, search, "tune.", scope) if is_search else None,
        auto_repeats,
        lab_settings,
        own_database,
        validate(Bisect, lower_keys(top.get("bisect"), "bisect") | (bisect or {}), "bisect.")
        if bisect or "bisect" in top
        else None,
    )


def _header(top: Json) -> tuple[Header, bool]:
    fields, repeats = {key: top[key] for key in Header.model_fields if key in top}, top.get("repeats")
    is_auto = str(repeats).strip().lower() == "auto"
    if isinstance(repeats, str) and repeats.strip().isalpha() and not is_auto:
        raise BadInput(f"expected a whole number or auto, not {repeats[:60]!r}", "repeats")
    if "budget" in fields and not is_auto:
        raise BadInput("that takes `repeats: auto`, since a number of repeats is always run in full", "budget")
    return validate(Header, fields | {"repeats": FIRST_AUTO_REPEATS} if is_auto else fields), is_auto


def _lab_settings(top: Json) -> dict[str, str]:
    """Takes them out of the matrix's keys, in either spelling."""
    fields = lower_keys(top.pop("lab_settings", None), "lab_settings")
    for key in [key for key in top if key.startswith("lab_settings.")]:
        if (name := key.partition(".")[2]) in fields:
            raise BadInput("duplicate key", key)
        fields[name] = top.pop(key)
    try:
        return settings.resolve(fields, may_vary=False)
    except BadInput as error:
        error.key = f"lab_{error.key}"
        raise


def _flatten(mapping: object, where: str) -> Json:
    """`settings: {a: 1}` and `settings.a: 1` mean the same everywhere."""
    flat: Json = {}
    for key, value in lower_keys(mapping, where.rstrip(".")).items():
        if key in ("standby", "pooler") and (value == {} or str(value).lower() == "true"):
            value = {"synchronous": False} if key == "standby" else {"mode": "transaction"}
        entries = {key: value}
        if key in SECTIONS:  # A hint gives a key with its section, and it may be copied as it is.
            entries = keyed(
                key, {name.removeprefix(f"{key}."): each for name, each in lower_keys(value, where + key).items()}
            )
        for name, entry in (pair for each in entries.items() for pair in _one_level_down(*each)):
            if name in flat:
                raise BadInput("duplicate key", where + name)
            if name.partition(".")[0] == "database":
                raise BadInput("a matrix has one database; write a matrix for each", f"{where}{name}")
            if name not in KNOWN_KEYS and not name.startswith(OF_ANY_NAME):
                valid = (*KNOWN_KEYS, f"settings.{name.rpartition('.')[2]}")
                suffixed = [known for known in KNOWN_KEYS if known.endswith(f".{name}")]
                options = KNOWN_KEYS if section_of(name) else suffixed or valid
                raise unknown_key(name, options, where)
            flat[name] = entry
            if len(flat) > MAX_KEYS:
                raise BadInput(
                    f"a matrix, its vary and each variant have a limit of {MAX_KEYS:,} keys", f"{where}{name}"
                )
    return flat


def _one_level_down(key: str, value: object) -> list[tuple[str, object]]:
    if (section_of(key) == "per_query" or key == "standby.settings") and isinstance(value, dict):
        return [(f"{key}.{name}", each) for name, each in lower_keys(value, key).items()]
    return [(key, value)]


def _levels(key: str, values: object) -> list[Value]:
    if values is None or values == []:
        raise BadInput("the list is empty; give at least one value", f"vary.{key}")
    if not isinstance(values, list):
        raise BadInput(f"expected a list such as [a, b], not {str(values)[:60]!r}", f"vary.{key}")
    levels: dict[object, Value] = {}
    for value in values:
        value = "none" if value in (None, "") and section_of(key) == "schema" else value
        parts = value if isinstance(value, list) else [value]
        if not all(isinstance(part, Value) for part in parts):
            raise BadInput("each value must be a number, a word or a list of words", f"vary.{key}")
        level = ",".join(map(str, parts)) if isinstance(value, list) else value
        same = number if isinstance(number := meaning(key, level), float) else str(level)
        if same in levels:
            spelt = "" if str(levels[same]) == str(level) else f", once as {levels[same]}"
            raise BadInput(f"{level} is listed twice{spelt}. For more trials, raise repeats", f"vary.{key}")
        levels[same] = level
    return list(levels.values())


def _variants(section: object, vary: Json) -> dict[str, Json]:
    if not isinstance(section, dict) or not section:
        raise BadInput("expected names, each with its choices, such as {base: {engine: stock}}", "variants")
    variants = {name: _flatten(choices, f"variants.{name}.") for name, choices in section.items()}
    for name, choices in variants.items():
        if not (0 < len(name) <= 100 and _is_one_line(name)):
            raise BadInput(f"{name[:100]!r} cannot be a name: use up to 100 printable characters", "variants")
        for key in choices:
            if is_given(key) and key != DELAY:
                raise BadInput(
                    f"the {section_of(key)} is a condition, not a choice; put it under vary", f"variants.{name}.{key}"
                )
            if key in vary:
                raise BadInput("this key is also under vary; keep one of the two", f"variants.{name}.{key}")
    return variants
