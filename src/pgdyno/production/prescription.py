"""What an export says, whatever its form."""

import textwrap
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypedDict, cast

from pgdyno.model.factors import VOLUME_PREFIXES
from pgdyno_agent.formats.applied import MeasuredOn
from pgdyno_agent.formats.boot_files import UDEV_FILE, fstab_line, udev_rule
from pgdyno_agent.formats.bundle import SchemaFacts
from pgdyno_agent.formats.conf import SYSCTL_FILE, render_sysctls

WIDTH = 100


@dataclass(frozen=True)
class Setting:
    """One that is `withheld` appears only in a comment, with that reason. One that is `kept` is the baseline's too."""

    name: str
    value: str
    needs_restart: bool
    patched_only: bool
    withheld: str | None = None
    kept: bool = False
    reason: str = ""

    @property
    def remark(self) -> str:
        marks = {"needs a restart": self.needs_restart, "patched engine only": self.patched_only}
        return "; ".join(mark for mark, applies in marks.items() if applies)


class ChosenVolume(TypedDict, total=False):
    filesystem: str
    mount_options: list[str]
    write_cache: str
    bus: str


@dataclass(frozen=True)
class Migration:
    """What only SQL or the application can carry. `evidence` is the tuner's, by each change's title."""

    schema: SchemaFacts | None = None
    per_query: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    roles: Sequence[str] = ()
    evidence: Mapping[str, str] = field(default_factory=dict)

    def left_to_it(self) -> list[str]:
        parts = {"a schema change": self.schema, "settings for single queries": self.per_query}
        if not (named := " and ".join(name for name, part in parts.items() if part)):
            return []
        return [
            f"The advice includes {named}, which is left to the migration that `pgdyno export --format sql` writes. "
            "The gain was measured with all parts in place."
        ]


@dataclass(frozen=True)
class Prescription:
    """`host_changes` are the keys, as in a matrix, of the sysctls and the storage that differ from the baseline's."""

    evidence: list[str]
    settings: list[Setting]
    sysctls: dict[str, str]
    volumes: dict[str, ChosenVolume]
    host_changes: Collection[str] = ()
    measured_on: MeasuredOn = field(default_factory=lambda: MeasuredOn())
    warnings: Sequence[str] = ()  # They are part of the evidence too.
    migration: Migration = field(default_factory=Migration)
    pooler: Mapping[str, str] = field(default_factory=dict)  # PgBouncer's settings.
    elsewhere: Sequence[str] = ()  # What the advice changes on the standby and the pooler.

    @property
    def in_force(self) -> list[Setting]:
        return [setting for setting in self.settings if not setting.withheld]

    @property
    def reasons(self) -> list[str]:
        return [f"{each.name}: {each.reason}" for each in self.in_force if each.reason]

    def changes_only(self) -> "Prescription":
        volumes = {
            role: cast(ChosenVolume, {k: v for k, v in volume.items() if k == "bus" or self._changes(role, k)})
            for role, volume in self.volumes.items()
        }
        return replace(
            self,
            settings=[setting for setting in self.settings if not setting.kept],
            sysctls={name: value for name, value in self.sysctls.items() if f"kernel.{name}" in self.host_changes},
            volumes=volumes,
        )

    def _changes(self, role: str, key: str) -> bool:
        """A line of /etc/fstab has both."""
        keys = ("write_cache",) if key == "write_cache" else ("filesystem", "mount_options")
        return any(VOLUME_PREFIXES[role] + each in self.host_changes for each in keys)

    def withholding(self, reasons: Mapping[str, str]) -> "Prescription":
        settings = [replace(each, withheld=each.withheld or reasons.get(each.name)) for each in self.settings]
        return replace(self, settings=settings)

    def left_out(self) -> list[str]:
        return [
            f"Left out: {each.name} ({each.value}), since {each.withheld}." for each in self.settings if each.withheld
        ]

    def preamble(self) -> list[str]:
        kept = ", ".join(f"{each.name}={each.value}" for each in self.in_force if each.kept)
        return [
            *self.evidence,
            *([f"Also set, because the baseline had them: {kept}. --changes-only leaves these out."] if kept else []),
            *self.left_out(),
            *self.migration.left_to_it(),
            *self.elsewhere,
            *([] if self.settings else ["This sets none of PostgreSQL's settings."]),
        ]


def prose(paragraphs: list[str], mark: str = "#") -> list[str]:
    """Users' text cannot end a comment: whatever is not printable becomes a space."""
    plain = ("".join(letter if letter.isprintable() else " " for letter in text) for text in paragraphs)
    return [
        f"{mark} {line}"
        for text in plain
        for line in textwrap.wrap(text, WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    ]


def _fstab_line(role: str, volume: ChosenVolume) -> str:
    return fstab_line(
        "<uuid>", f"<{role} directory>", volume.get("filesystem", "auto"), volume.get("mount_options", [])
    )


def _udev_rule(volume: ChosenVolume) -> str:
    return udev_rule(volume.get("bus") or "sata", "<serial>", volume["write_cache"])


def _host_files(prescription: Prescription) -> dict[str, list[str]]:
    volumes = prescription.volumes
    found = {
        SYSCTL_FILE: render_sysctls(prescription.sysctls).splitlines(),
        "/etc/fstab": [_fstab_line(role, v) for role, v in volumes.items() if {"filesystem", "mount_options"} & set(v)],
        UDEV_FILE: list(dict.fromkeys(_udev_rule(volume) for volume in volumes.values() if "write_cache" in volume)),
    }
    return {path: lines for path, lines in found.items() if lines}


def host_comments(prescription: Prescription, mark: str = "#") -> list[str]:
    lines = []
    for path, content in _host_files(prescription).items():
        blanks = " Fill in what is in angle brackets." if "<" in "".join(content) else ""
        lines += [mark, *prose([f"On the host, put this in {path}, so that it survives a reboot.{blanks}"], mark)]
        lines += [f"{mark}   {' '.join(line.split())}" for line in content]
    return lines
