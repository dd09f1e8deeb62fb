"""Reads postgresql.conf as the server does: its grammar, its includes, and ALTER SYSTEM's file last."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from pgdyno.errors import BadInput
from pgdyno.inputs.source import is_within, source_at, unreadable_lines

AUTO_CONF = "postgresql.auto.conf"
# What a configuration is: the whole, ALTER SYSTEM's file, more for that file, or some settings as they were shown.
WHOLE, AUTO, ALTERED, SHOWN = "whole", "auto", "altered", "shown"
AUTO_HEADING = "overwritten by the ALTER SYSTEM command"
MAX_DEPTH = 10  # The server's own limit.
MAX_FILES = 500
MAX_FILE_BYTES = 1 << 20
INCLUDES = ("include", "include_if_exists", "include_dir")
NAME = r"[^\W\d]\w*+(?:\.[^\W\d]\w*+)*+"
VALUE = r"'(?:[^'\\]|\\.|'')*+'|[^\W\d][\w.:/-]*+|[-+]?(?:\d*+\.\d++(?:e[-+]?\d++)?|\d++\.|0x[\da-f]++|\d++)[a-z]*+"
# The equals sign may be left out. Two words of prose would then be a setting, so the name must look like one.
NEEDS_NO_SIGN = r"(?=\w*[_.]\w|(?:port|fsync|include|ssl|jit|autovacuum|timezone|datestyle|intervalstyle)\b)"
SETTING = re.compile(rf"\s*+(?:{NEEDS_NO_SIGN}|(?=[\w.]++\s*+=))({NAME})\s*+=?\s*+({VALUE})\s*+(?:#.*)?", re.IGNORECASE)
ESCAPE = re.compile(r"''|\\([0-7]{1,3}|.)")
ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}


@dataclass
class Conf:
    """`files` are all that were read, as real paths."""

    settings: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    unreadable: int = 0
    layer: str = WHOLE


def read_conf(path: Path, root: Path | None = None) -> Conf:
    """With `root`, nothing outside that folder is opened, whatever an include or a link says."""
    reader = _Reader(root)
    if not is_within(path, root):
        raise BadInput(f"{path.name} leads outside the upload")
    reader.read(path, ())
    auto = path.with_name(AUTO_CONF)
    if path.name.lower() == "postgresql.conf" and is_within(auto, root) and os.path.isfile(auto):
        reader.read(auto, ())
    return reader.conf


def is_blank(line: str) -> bool:
    return line.lstrip()[:1] in ("", "#")


def _unquoted(value: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1] or "'"
        return chr(int(code, 8)) if code[0] in "01234567" else ESCAPED.get(code, code)

    return ESCAPE.sub(character, value[1:-1]).partition("\0")[0] if value.startswith("'") else value


class _Reader:
    def __init__(self, root: Path | None) -> None:
        self.conf = Conf()
        self._root = root

    def read(self, path: Path, within: tuple[Path, ...]) -> None:
        source, real = source_at(path, self._root), Path(os.path.realpath(path))
        if real in within:
            raise BadInput(f"{source.name} includes itself, directly or through other files")
        if len(within) > MAX_DEPTH or len(self.conf.files) >= MAX_FILES:
            raise BadInput(f"{source.name}: includes may nest {MAX_DEPTH} deep and name {MAX_FILES} files in all")
        self.conf.files.append(real)
        unreadable, text = [], source.text(MAX_FILE_BYTES)
        if len(self.conf.files) == 1 and AUTO_HEADING in text[:500].replace("by ALTER", "by the ALTER"):
            self.conf.layer = AUTO
        for number, line in enumerate(text.split("\n"), 1):
            if setting := SETTING.fullmatch(line):
                name, value = setting[1].lower(), _unquoted(setting[2])
                if name in INCLUDES:
                    for file in self._included(name, value, path, f"{source.name}, line {number}"):
                        self.read(file, (*within, real))
                else:
                    self.conf.settings[name] = value
            elif not is_blank(line):
                unreadable.append(number)
                # An earlier value is not the one that was meant.
                if named := re.match(rf"\s*+({NAME})\s*=", line):
                    self.conf.settings.pop(named[1].lower(), None)
        if unreadable:
            self.conf.unreadable += len(unreadable)
            self.conf.warnings.append(
                f"{source.name}: {unreadable_lines(len(unreadable), unreadable[0])}, by the server either; "
                "a value with a space or a comma needs single quotes"
            )

    def _included(self, directive: str, value: str, includer: Path, place: str) -> list[Path]:
        target = includer.parent / value
        candidates = [target]
        if directive == "include_dir" and value.strip() and is_within(target, self._root) and os.path.isdir(target):
            candidates = sorted(file for file in target.glob("[!.]*.conf") if not os.path.isdir(file))
        files = []
        for file in candidates:
            if not is_within(file, self._root):
                self.conf.warnings.append(f"{place}: {directive} {value!r} leads outside the upload, and was not read")
            elif (directive == "include_dir" and file is target) or not os.path.isfile(file):
                self.conf.warnings.append(f"{place}: {directive} {value!r} was not found, so its settings are unknown")
            else:
                files.append(file)
        return files
