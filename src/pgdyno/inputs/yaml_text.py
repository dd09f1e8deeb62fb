"""Reads a matrix's YAML the way a DBA means it.

YAML 1.1 would turn `off` into false, `0600` into 384 and `1:30` into 90, and keep only the last of two
equal keys. Here only plain decimal numbers are numbers, and a repeated key is an error.
"""

import re
from typing import Any

import yaml

from pgdyno.errors import BadInput

MAX_BYTES = 1 << 20
MAX_DEPTH = 12
MAX_VALUES, MAX_CHARACTERS = 200_000, 16 << 20
INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,17})")
DECIMAL = re.compile(r"-?[0-9]{1,17}\.[0-9]{1,17}")
HINTS = (
    (rb"^ *\t", "Indent with spaces, not tabs"),
    (rb"^\s*[\w.]+\s*=", "Write `key: value`, not `key = value`"),
    (rb"^```", "Remove the lines of Markdown's code fence"),
)
NULL, MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"


def parse(content: bytes) -> dict[str, Any]:
    found = documents(content, "a matrix", MAX_DEPTH)
    if len(found) != 1 or not isinstance(found[0], dict):
        raise BadInput("a matrix is a YAML mapping with at least the keys name and workload")
    return found[0]


def documents(content: bytes, what: str, most_depth: int = 40) -> list[Any]:
    """`what` is what a message calls the text."""
    if len(content) > MAX_BYTES:
        raise BadInput(f"{what} may be at most {MAX_BYTES >> 20} MB")
    try:
        _check_depth(content, what, most_depth)
        roots = list(yaml.compose_all(content, yaml.CSafeLoader))
    except yaml.MarkedYAMLError as error:
        raise BadInput(_syntax_message(error, content)) from None
    except yaml.YAMLError as error:
        raise BadInput(f"this is not YAML in UTF-8: {str(error).splitlines()[0]}") from None
    converter = _Converter(most_depth)
    return [converter.convert(root, "", 0) for root in roots if root.tag != NULL]


def _check_depth(content: bytes, what: str, most_depth: int) -> None:
    """Composing recurses, so the depth is checked on the flat stream of events first."""
    depth = 0
    for event in yaml.parse(content, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > most_depth:
            raise BadInput(f"{what} may nest at most {most_depth} levels deep")


def _syntax_message(error: yaml.MarkedYAMLError, content: bytes) -> str:
    line = error.problem_mark.line if error.problem_mark else 0
    text = b"".join(content.splitlines()[line : line + 1])
    hint = next((f" {advice}." for pattern, advice in HINTS if re.search(pattern, text)), "")
    if b"\xc2\xa0" in content:
        hint += " The file holds no-break spaces, as text from a web page does: make them plain spaces."
    return f"line {line + 1} is not valid YAML: {error.problem}.{hint}"


class _Converter:
    def __init__(self, most_depth: int) -> None:
        self.values, self.characters, self.most_depth = 0, 0, most_depth

    def convert(self, node: yaml.Node, path: str, depth: int) -> Any:
        self.values += 1
        if self.values > MAX_VALUES or depth > self.most_depth:
            raise BadInput(f"the aliases expand to more than {MAX_VALUES:,} values or {self.most_depth} levels")
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, path, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, path, depth)
        if node.tag == NULL:
            return None
        self._count(node.value)
        if "\0" in node.value:
            raise BadInput(f"{path}: a value cannot hold a NUL character")
        if isinstance(node, yaml.ScalarNode) and not node.style:
            if INTEGER.fullmatch(node.value):
                return int(node.value)
            # 2.100 may be two thousand and one hundred, which only the key's own reader can tell.
            if DECIMAL.fullmatch(node.value) and not re.fullmatch(r"[1-9]\d{0,2}\.\d\d0", node.value):
                return float(node.value)
        return node.value

    def _count(self, text: str) -> None:
        self.characters += len(text)
        if self.characters > MAX_CHARACTERS:
            raise BadInput(f"the aliases expand to more than {MAX_CHARACTERS >> 20} MB of text")

    def _mapping(self, node: yaml.MappingNode, path: str, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            line = key_node.start_mark.line + 1
            if not isinstance(key_node, yaml.ScalarNode):
                raise BadInput(f"line {line}: a key must be a word. Put text with braces in quotes")
            self._count(key := key_node.value.strip())
            where = f"{path}.{key}".lstrip(".")
            value = self.convert(value_node, where, depth + 1)
            if key_node.tag == MERGE and isinstance(value, dict):
                merged.update(value)
            elif key in own:
                raise BadInput(f"line {line}: duplicate key {where}")
            else:
                own[key] = value
        return {**merged, **own}
