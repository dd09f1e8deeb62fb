"""Reads a matrix's YAML the way a DBA means it.

YAML 1.1 would turn `off` into false, `0600` into 384 and `1:30` into 90, and keep only the last of two
equal keys. Here only plain decimal numbers are numbers, and a repeated key is an error.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from pgdyno.errors import BadInput, PgdynoError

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
        raise _syntax_error(error, content) from None
    except yaml.YAMLError as error:
        raise BadInput(f"this is not YAML in UTF-8: {str(error).splitlines()[0]}") from None
    converter = _Converter(most_depth)
    return [converter.convert(root, "", 0) for root in roots if root.tag != NULL]


def keys_in(node: yaml.Node | None, prefix: str = ".") -> Iterator[tuple[str, yaml.Node, yaml.Node]]:
    """Each key's dotted path, between dots, with its node and its value's. `parse` must have taken the text."""
    for key, value in node.value if isinstance(node, yaml.MappingNode) else []:
        path = prefix if key.tag == MERGE else f"{prefix}{key.value.strip().lower()}."
        yield path, key, value
        yield from keys_in(value, path)


def line_of(content: bytes, error: PgdynoError) -> int | None:
    """A key may stand in several places, so its value picks one. What is varied takes the place of what is fixed."""
    if error.line or not error.key:
        return error.line
    keys, wanted = list(keys_in(yaml.compose(content, yaml.CSafeLoader))), f".{error.key.lower()}."
    whole = sorted((each for each in keys if each[0].endswith(wanted)), key=lambda each: each[0][:6] != ".vary.")
    values = (node for _, _, own in whole for node in (own.value if isinstance(own, yaml.SequenceNode) else [own]))
    spelt = str(error.value).replace(" ", "").lower()
    places = [node for node in values if str(node.value).replace(" ", "").lower() == spelt]
    places += [key for path, key, _ in (*whole, *keys[::-1]) if path.endswith(wanted) or wanted.startswith(path)]
    return int(places[0].start_mark.line + 1) if places else None


def _check_depth(content: bytes, what: str, most_depth: int) -> None:
    """Composing recurses, so the depth is checked on the flat stream of events first."""
    depth = 0
    for event in yaml.parse(content, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > most_depth:
            raise BadInput(f"{what} may nest at most {most_depth} levels deep")


def _syntax_error(error: yaml.MarkedYAMLError, content: bytes) -> BadInput:
    line = error.problem_mark.line if error.problem_mark else 0
    text = b"".join(content.splitlines()[line : line + 1])
    hint = next((f" {advice}." for pattern, advice in HINTS if re.search(pattern, text)), "")
    if b"\xc2\xa0" in content:
        hint += " The file holds no-break spaces, as text from a web page does: make them plain spaces."
    return BadInput(f"line {line + 1} is not valid YAML: {error.problem}.{hint}", line=line + 1)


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
            raise BadInput("a value cannot hold a NUL character", path, line=node.start_mark.line + 1)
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
                raise BadInput(f"line {line}: a key must be a word. Put text with braces in quotes", line=line)
            self._count(key := key_node.value.strip())
            where = f"{path}.{key}".lstrip(".")
            value = self.convert(value_node, where, depth + 1)
            if key_node.tag == MERGE and isinstance(value, dict):
                merged.update(value)
            elif key in own:
                raise BadInput(f"line {line}: duplicate key {where}", line=line)
            else:
                own[key] = value
        return {**merged, **own}
