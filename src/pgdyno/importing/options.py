"""What the user can add to an import: a name, labels, and answers where a file is ambiguous."""

import dataclasses
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pgdyno.errors import BadInput
from pgdyno.importing.readers.pgbench_logs import EXTRA_COLUMNS
from pgdyno.importing.readers.results_cells import MARKS, column_name, exact_factor
from pgdyno.importing.readers.runs import Run
from pgdyno.inputs.validation import BYTES, in_units, unknown
from pgdyno.matrix import goal, settings, versions
from pgdyno.matrix.matrix import KNOWN_KEYS, check_name
from pgdyno.model.factors import SECTIONS, Factors, name_of, section_of
from pgdyno.model.settings import KNOWN_NAMES

PLACE_KEYS = ("host", "host_kind")
DISK_KEYS = ("disk", "disk.rpm", "disk.size")
KEYS = (*PLACE_KEYS, *DISK_KEYS, "variant", "workload.connect", *KNOWN_KEYS)
MAX_LABELS, MAX_LABEL_LENGTH = 100, 1000
ANOTHER_LABEL = re.compile(rf"[\s,;]((?:{'|'.join(SECTIONS)})\.[\w.]+|variant|engine)\s*=", re.IGNORECASE)
CAPTION = re.compile(r"\{line:(.+)\}")


@dataclass(frozen=True)
class Options:
    """With `root`, no file outside that folder is opened, and messages name files as they are within it.

    `into` is the experiment to add to. With `replace`, its configuration and the runs' labels give way to these.
    """

    name: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    root: Path | None = None
    objective: str | None = None
    extra_column: str | None = None
    sampling_rate: float | None = None
    decimal: str | None = None
    into: str | None = None
    replace: bool = False

    def checked(self) -> "Options":
        if self.sampling_rate is not None and not 1e-9 <= self.sampling_rate <= 1:
            raise BadInput("--sampling-rate: give the share that pgbench logged, above 0 and at most 1")
        if len(self.labels) > MAX_LABELS:
            raise BadInput(f"there may be at most {MAX_LABELS} labels")
        if self.into and self.name:
            raise BadInput("name: that is for finding or making an experiment, and one has been picked already")
        return dataclasses.replace(
            self,
            name=None if self.name is None else checked_name(self.name),
            labels=dict(checked_label(key, str(value)) for key, value in self.labels.items()),
            objective=self.objective and goal.resolve({"objective": self.objective}).objective,
            extra_column=_one_of("--extra-column", self.extra_column, EXTRA_COLUMNS),
            decimal=_one_of("--decimal", self.decimal, tuple(MARKS)),
        )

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


def labels_from(pairs: Iterable[str]) -> dict[str, str]:
    labels: dict[str, str] = {}
    for key, equals, value in (map(str.strip, pair.partition("=")) for pair in pairs):
        if not equals:
            raise BadInput(f"label: write KEY=VALUE, such as variant={key[:40]}")
        if labels.setdefault(key.lower(), value) != value:
            raise BadInput(f"label: {key[:40]} has two values; import each file with its own label, under one name")
    return labels


def checked_name(name: str) -> str:
    try:
        return check_name(name)
    except ValueError as error:
        raise BadInput(f"name: {error}") from None


def disk_bytes(labels: dict[str, str]) -> float | None:
    try:
        size = in_units(labels["disk.size"], BYTES, None, "B") if "disk.size" in labels else None
    except ValueError as error:
        raise BadInput(f"label disk.size: {error}") from None
    if size is not None and not 0 < size < 2**60:
        raise BadInput("label disk.size: give the size of the WAL's disk, such as 100GB")
    return size


def _one_of(flag: str, value: str | None, choices: tuple[str, ...]) -> str | None:
    if value and value.lower() not in choices:
        raise BadInput(f"{flag}: give {' or '.join(choices)}, not {value[:40]!r}")
    return value.lower() if value else None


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
        value = settings.resolve({within: versions.unquoted(value)}).get(within, value)
        is_filled_in = value in ("{file}", "{folder}") or CAPTION.fullmatch(value)
        if within in KNOWN_NAMES and not is_filled_in and (why := versions.refusal(within, value, None)):
            raise BadInput(f"label {name}: {why}")
        return name, value
    if name not in KEYS and not (section == "kernel" and re.fullmatch(r"[\w.-]+", within)):
        suffixed = [known for known in KEYS if known.endswith(f".{name}")]
        raise BadInput(unknown("label", name, suffixed or (*KEYS, f"settings.{name}")))
    return name, value
