"""The cells of a results CSV: column names, ours or other people's, numbers, and what an export adds."""

import re
import unicodedata
from typing import Annotated, Literal, cast

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from pgdyno.errors import BadInput, option
from pgdyno.inputs.spreadsheet import decimal_marks, number
from pgdyno.model.factors import Value, section_of
from pgdyno.model.metrics import script_of
from pgdyno.model.records import Caveat
from pgdyno.model.risks import RISKS
from pgdyno.model.setups import Setup
from pgdyno.results.results_csv import EMPTY_VALUE, GOAL_COLUMNS, NAMED_FACTORS, NO_RISKS, TRIAL_COLUMNS
from pgdyno.settings.catalogue import KNOWN_NAMES
from pgdyno.workloads.registry import METRICS
from pgdyno_agent.formats import conf

MISSING = ("", "-", "\u2013", "\u2014", "?", "n/a", "na", "#n/a", "null", "none", "nan")
MARKS = {"point": ".", "comma": ","}
MAX_FIGURE = 1e18
Text = Annotated[str, Field(max_length=4096)]
# A latency must state milliseconds, since its unit cannot be guessed. TPM counts every commit, and is not among these.
LATENCY = "(_?(lat|latency|response(_time)?))?"
STATISTICS = {
    "mean_ms": "avg|average|mean",
    "stddev_ms": "stddev|stdev|sd",
    "max_ms": "max|maximum|worst",
    "p50_ms": "p50|median|50th(_percentile)?",
    **{f"p{n}_ms": f"p{n}|{n}(th)?(_percentile|_pct)?" for n in (90, 99, 999)},
}
ALIASES = {
    "repeat": r"(run|iteration|iter|rep|repetition|round|trial|attempt|pass)(_?(no|nr|num|number|id))?",
    "host": r"hostname|machine|server|instance",
    "variant": r"config|configuration|scenario|setup|label",
    "tps": r"(throughput|avg|average|total)_tps|tps_(excl|without).*|(transactions|txns?|tx|trx)_(per_)?s(ec|econd)?",
    "notpm": r"nopm|tpmc|new_orders?_per_min(ute)?",
    "failed": r"errors|failures|failed_transactions",
    **{name: f"{LATENCY}_?({words}){LATENCY}_ms" for name, words in STATISTICS.items()},
    "workload.clients": r"(num_|number_of_)?clients|(active_)?(virtual_users|vus?|vusers)",
    "workload.scale": r"scale(_factor)?|scaling_factor",
    **{f"workload.{name}": name for name in ("threads", "connections", "warehouses")},
}


class _Engine(BaseModel):
    name: Text | None = None
    version: Text | None = None
    patches: list[Text] | None = None


class _InForce(BaseModel):
    settings: dict[Annotated[str, Field(pattern=f"^{conf.NAME.pattern}$")], Text | int | float] = {}
    kernel: dict[Annotated[str, Field(pattern=r"^[\w.-]+$")], Text | int] = {}
    storage: dict[Annotated[str, Field(pattern=r"^\w+$")], Text] = {}
    engine: _Engine = _Engine()
    workload: dict[Annotated[str, Field(pattern=r"^\w+$")], Text | int | FiniteFloat] = {}
    timing: Literal["turns", "apart"] | None = None


def column_name(title: str) -> str:
    """`P99 (ms)` is p99_ms, and `Settings.Work_Mem` is settings.work_mem."""
    name = re.sub(r" ?\. ?", ".", " ".join(title.lower().split()))
    if section_of(name) or script_of(name):
        return name.replace(" ", "_")
    return re.sub(r"[^a-z0-9]+", "_", name.replace("99.9", "999")).strip("_")


def is_factor(name: str) -> bool:
    return name in NAMED_FACTORS or section_of(name) is not None


class Numbers:
    """Reads a table's numbers. A column's own cells show its decimal mark; failing that, the other columns' do."""

    def __init__(self, rows: list[dict[str, str]], separator: str, decimal: str | None) -> None:
        names = {name for row in rows for name in row if name in METRICS}
        self._own = {name: decimal_marks(_bare(name, row.get(name, "")) for row in rows) for name in names}
        self._shared = {MARKS[decimal]} if decimal else set().union(*self._own.values())
        # Only a semicolon suggests a locale in which 1.234 is a thousand and more.
        self._point_is_decimal = separator != ";"
        self._is_told = bool(decimal)
        self.guesses: dict[str, str] = {}

    def _read(self, name: str, cell: str) -> int | float | None:
        readings = {mark: value for mark in MARKS.values() if (value := number(cell, mark)) is not None}
        if len(set(readings.values())) < 2:
            return next(iter(readings.values()), None)
        if len(marks := self._own.get(name, set())) == 1:
            return readings[min(marks)]
        is_in_doubt = "." in cell and not (self._point_is_decimal or self._is_told)
        # Such a sheet may have one column that was pasted in with decimal points, and thousands in the others.
        if len(self._shared) == 1 and not (is_in_doubt and self._shared == {"."}):
            value = readings[min(self._shared)]
            if is_in_doubt:
                self.guesses.setdefault(
                    name, f"{name}: {cell} is read as {value}, since other columns have decimal commas"
                )
            return value
        if "." in cell and self._point_is_decimal and not self._shared:
            return readings["."]
        raise BadInput(
            f"{name} is {cell}, which could be {min(readings.values())} or {max(readings.values())}; "
            f"say which with {option('decimal', 'point')} or {option('decimal', 'comma')}"
        )

    def metric(self, name: str, cell: str) -> float | None:
        if cell.lower() in MISSING:
            return None
        value = self._read(name, _bare(name, cell))
        if value is None or not 0 <= value <= MAX_FIGURE:
            raise BadInput(f"{name} is {cell[:40]!r}, which is not a number of 0 or more")
        return value

    def factor(self, name: str, cell: str) -> Value:
        cell = unicodedata.normalize("NFKC", cell)
        if cell == EMPTY_VALUE:
            return ""
        if not cell.isprintable() or re.fullmatch(r"#(DIV/0!|N/A|NAME\?|NUM!|REF!|VALUE!|#+)", cell):
            raise BadInput(f"{name} is {cell[:40]!r}, which is no value for it")
        is_text = name in NAMED_FACTORS or re.fullmatch(r"0\d+", cell)  # A leading zero means octal.
        value = None if is_text else self._read(name, cell)
        return cell if value is None else int(value) if value == int(value) else value


def _bare(name: str, cell: str) -> str:
    return cell.lower().removesuffix(METRICS[name].unit).strip()


def exact_factor(name: str, cell: str) -> Value:
    """A value as it was written: a number only if it reads back to the same text."""
    value = None if name == "variant" else number(cell, ".")
    return "" if cell == EMPTY_VALUE else value if value is not None and str(value) == cell else cell


def words(cell: str) -> list[str]:
    return re.findall(r"[^\s,;]+", cell.lower())


def caveats(cell: str) -> list[Caveat]:
    """`code: message` between bars, or bare codes."""
    found = []
    for part in filter(None, map(str.strip, cell.split("|"))):
        if coded := re.fullmatch(r"(\w+): (.+)", part, re.DOTALL):
            found.append(Caveat(coded[1].lower(), coded[2]))
        elif re.fullmatch(r"\w+(?: ?[,;] ?\w+)*", part):
            found += [Caveat(code, code.replace("_", " ")) for code in words(part)]
        else:
            found.append(Caveat("aborted" if "abort" in part.lower() else "note", part))
    return found


def setup(row: dict[str, str]) -> Setup:
    risks = [word for word in words(row.get("risks", "")) if word != NO_RISKS]
    if unknown := [risk for risk in risks if risk not in RISKS]:
        raise BadInput(f"risks has {unknown[0][:40]!r}, which is not one of {', '.join(RISKS)}")
    try:
        in_force = _InForce.model_validate_json(row.get("in_force") or "{}")
    except ValidationError as error:
        raise BadInput(f"in_force is damaged: {error.errors()[0]['msg']}") from None
    parts = {
        "kernel": in_force.kernel,
        "stated_storage": in_force.storage,
        "settings": {name: {"asked": str(value)} for name, value in in_force.settings.items()},
        "engine": in_force.engine.model_dump(exclude_none=True),
        "workload": in_force.workload,
        "timing": in_force.timing,
    }
    stated = cast(Setup, {name: part for name, part in parts.items() if part})
    return stated | {"risks": risks} if row.get("risks") else stated


ALIASES["mean_ms"] += "|lat(ency)?_ms"


def is_known(name: str) -> bool:
    return name in METRICS or name in ("repeat", "host", *TRIAL_COLUMNS, *GOAL_COLUMNS) or is_factor(name)


def _meant_by(name: str) -> str:
    if name in KNOWN_NAMES and name not in ("port", "role", "seed"):
        return f"settings.{name}"
    return next((ours for ours, theirs in ALIASES.items() if re.fullmatch(theirs, name)), name)


def names_of(titles: list[str]) -> list[str]:
    """Another name counts only if ours is not there too."""
    names = list(map(column_name, titles))
    return [name if is_known(name) or (meant := _meant_by(name)) in names else meant for name in names]
