"""What an export says, whatever its form."""

import textwrap
from dataclasses import dataclass
from typing import TypedDict

WIDTH = 100


@dataclass(frozen=True)
class Setting:
    """One that is `withheld` appears only in a comment, with that reason."""

    name: str
    value: str
    needs_restart: bool
    patched_only: bool
    withheld: str | None = None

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
class Prescription:
    evidence: list[str]
    settings: list[Setting]
    sysctls: dict[str, str]
    volumes: dict[str, ChosenVolume]

    @property
    def in_force(self) -> list[Setting]:
        return [setting for setting in self.settings if not setting.withheld]

    def preamble(self) -> list[str]:
        withheld = [
            f"Left out: {each.name} ({each.value}), since {each.withheld}." for each in self.settings if each.withheld
        ]
        return [
            *self.evidence,
            *withheld,
            *([] if self.settings else ["The results name no setting for this configuration."]),
        ]


def prose(paragraphs: list[str], mark: str = "#") -> list[str]:
    """Users' text cannot end a comment: whatever is not printable becomes a space."""
    plain = ("".join(letter if letter.isprintable() else " " for letter in text) for text in paragraphs)
    return [
        f"{mark} {line}"
        for text in plain
        for line in textwrap.wrap(text, WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    ]
