"""What the user can add to an import: a name, labels, and answers where a file is ambiguous."""

import re
from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from pgdyno.errors import BadInput, about, unknown
from pgdyno.importing.readers.pgbench_logs import EXTRA_COLUMNS
from pgdyno.importing.readers.results_cells import MARKS, column_name, exact_factor
from pgdyno.importing.readers.runs import Run
from pgdyno.inputs.validation import BYTES, Schema, in_units, one_of
from pgdyno.matrix import goal, settings
from pgdyno.matrix.matrix import KNOWN_KEYS, check_name
from pgdyno.model.factors import SECTIONS, Factors, name_of, section_of
from pgdyno.settings import refusals
from pgdyno.settings.catalogue import KNOWN_NAMES
from pgdyno.settings.spellings import unquoted

PLACE_KEYS = ("host", "host_kind")
DISK_KEYS = ("disk", "disk.rpm", "disk.size")
KEYS = (*PLACE_KEYS, *DISK_KEYS, "variant", "workload.connect", *KNOWN_KEYS)
MAX_LABELS, MAX_LABEL_LENGTH = 100, 1000
ANOTHER_LABEL = re.compile(rf"[\s,;]((?:{'|'.join(SECTIONS)})\.[\w.]+|variant|engine)\s*=", re.IGNORECASE)
CAPTION = re.compile(r"\{line:(.+)\}")


def _labels(given: Mapping[str, object] | list[str]) -> dict[str, str]:
    """A form's field or a flag has a KEY=VALUE on each of its lines."""
    lines = [] if isinstance(given, Mapping) else [line for text in given for line in text.splitlines() if line.strip()]
    labels = {key: str(value) for key, value in given.items()} if isinstance(given, Mapping) else {}
    for key, equals, value in (map(str.strip, line.partition("=")) for line in lines):
        if not equals:
            raise BadInput(f"write KEY=VALUE, such as variant={key[:40]}", "label")
        if labels.setdefault(key.lower(), value) != value:
            raise BadInput(f"{key[:40]} has two values; import each file with its own label, under one name", "label")
    if len(labels) > MAX_LABELS:
        raise BadInput(f"there may be at most {MAX_LABELS} labels")
    return dict(checked_label(key, value) for key, value in labels.items())


class Options(Schema):
    """`into` is the experiment to add to. With `replace`, its configuration and the runs' labels give way to these."""

    name: Annotated[str, AfterValidator(check_name)] | None = None
    labels: Annotated[dict[str, str], BeforeValidator(_labels)] = {}
    objective: Annotated[str, BeforeValidator(goal.metric_named)] | None = None
    extra_column: Annotated[str, one_of("column", EXTRA_COLUMNS)] | None = None
    sampling_rate: float | None = Field(None, ge=1e-9, le=1)
    decimal: Annotated[str, one_of("decimal mark", MARKS)] | None = None
    into: str | None = None
    replace: bool = False
    dry_run: bool = False

    @property
    def markers(self) -> list[str]:
        return [caption[1] for value in self.labels.values() if (caption := CAPTION.fullmatch(value))]

    def labels_of(self, run: Run) -> Factors:
        """A value may stand for the run's file, its folder, or the rest of a line above it."""
        path = run.source.path.absolute()
        found = {
            "{file}": run.source.sheet or re.sub(r"\.[a-z]{1,4}$", "", run.source.plain_name),
            "{folder}": path.parent.name,
        }
        found |= {f"{{line:{marker}}}": run.captions.get(marker, "") for marker in self.markers}
        labels: Factors = {}
        for key, value in self.labels.items():
            if not (text := found.get(value, value)):
                raise BadInput(f"label {key}: {run.source.name} has a run with no {value} above it")
            if key not in DISK_KEYS:
                text = checked_label(key, text)[1]
                labels[key] = text if key in PLACE_KEYS else exact_factor(key, text)
        return labels


def checked_name(name: str) -> str:
    with about("name"):
        return check_name(name)


def disk_bytes(labels: dict[str, str]) -> float | None:
    with about("label disk.size"):
        size = in_units(labels["disk.size"], BYTES, None, "B") if "disk.size" in labels else None
    if size is not None and not 0 < size < 2**60:
        raise BadInput("label disk.size: give the size of the WAL's disk, such as 100GB")
    return size


def checked_label(key: str, value: str) -> tuple[str, str]:
    name = key.strip().lower() if key.strip().lower() in DISK_KEYS else column_name(key[:200])
    value = value.strip()
    section, within = section_of(name), name_of(name)
    if not (0 < len(value) <= MAX_LABEL_LENGTH and value.isprintable()):
        raise BadInput(f"label {name}: give a value of up to {MAX_LABEL_LENGTH:,} printable characters")
    if second := ANOTHER_LABEL.search(value):
        raise BadInput(f"label {name}: its value has a second label, {second[1][:60]}; give each on its own")
    disk_bytes({name: value})
    if section == "settings" and within:
        value = settings.resolve({within: unquoted(value)}).get(within, value)
        is_filled_in = value in ("{file}", "{folder}") or CAPTION.fullmatch(value)
        if within in KNOWN_NAMES and not is_filled_in and (why := refusals.of_version(within, value, None)):
            raise BadInput(f"label {name}: {why}")
        return name, value
    if name not in KEYS and not (section == "kernel" and re.fullmatch(r"[\w.-]+", within)):
        suffixed = [known for known in KEYS if known.endswith(f".{name}")]
        raise BadInput(unknown("label", name, suffixed or (*KEYS, f"settings.{name}")))
    return name, value
