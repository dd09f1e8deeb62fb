"""Finds the line of a matrix that a message is about."""

import re
from collections.abc import Iterator

import yaml

from pgdyno.errors import BadInput
from pgdyno.inputs import yaml_text

MOST_KEYS = 20_000


def line_at_fault(message: str, content: bytes) -> int | None:
    """A message names a line or a key. A key may stand in several places, so the value that it quotes picks one."""
    if numbered := re.match(r"line (\d+)", message):
        return int(numbered[1])
    message = message.partition("\n")[0]
    named = re.search(r"(?:unknown|duplicate) key '?([\w.-]+)", message) or re.match(r"([\w.+-]+):", message)
    if not named:
        return None
    try:
        yaml_text.parse(content)  # Within its limits, or composing could be costly.
        keys = list(_keys(yaml.compose(content, yaml.CSafeLoader), "."))[:MOST_KEYS]
    except (BadInput, yaml.YAMLError):
        return None
    wanted, rest = f".{named[1].lower()}.", message[named.end() :]
    whole = [(path, key, value) for path, key, value in keys if path.endswith(wanted)]
    if within := re.match(r"(vary|variants\.[^:]*): ", message):
        whole = [each for each in whole if each[0].startswith(f".{within[1].lower()}.")] or whole
    quoted = [(place, node) for _, _, value in whole for node in _scalars(value) if (place := _place(node.value, rest))]
    if quoted:
        return int(min(quoted, key=lambda pair: pair[0])[1].start_mark.line + 1)
    # What is varied takes the place of what is fixed.
    whole.sort(key=lambda each: (not each[0].startswith(".vary."), each[0] != wanted))
    partial = [each for each in keys if wanted.startswith(each[0])]
    return next((int(key.start_mark.line + 1) for _, key, _ in (*whole, *partial[::-1])), None)


def _place(value: str, text: str) -> tuple[bool, int] | None:
    """A value in quotes is the one at fault. Later ones may be those that would be right."""
    found = value and re.search(rf"'{re.escape(value[:60])}'", text, re.IGNORECASE)
    bare = found or (value and re.search(rf"(?<![\w.-]){re.escape(value[:200])}(?![\w])", text))
    return (not found, bare.start()) if bare else None


def _keys(node: yaml.Node | None, prefix: str) -> Iterator[tuple[str, yaml.Node, yaml.Node]]:
    for key, value in node.value if isinstance(node, yaml.MappingNode) else []:
        path = f"{prefix}{key.value.strip().lower()}."
        yield path, key, value
        yield from _keys(value, path)


def _scalars(node: yaml.Node) -> list[yaml.Node]:
    items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    return [each for each in items[:1000] if isinstance(each, yaml.ScalarNode)]
