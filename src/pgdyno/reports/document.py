"""A report as a list of parts, written as HTML or as Markdown. All text in them is plain text."""

import base64
import re
from dataclasses import dataclass

import jinja2

from pgdyno_agent.formats.files import fingerprint

TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True)
# An underscore inside a word is no emphasis, and settings' names stay readable in a mail.
MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|^[+-](?!\d)")
MOST_STEM_LETTERS = 60  # Each may take four bytes.
NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")


@dataclass(frozen=True)
class Heading:
    level: int
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Points:
    items: list[str]


@dataclass(frozen=True)
class Table:
    headings: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Chart:
    description: str
    png: bytes


Part = Heading | Paragraph | Points | Table | Code | Chart


def file_stem(name: str) -> str:
    """Names that lose more than spaces and punctuation stay apart by a fingerprint."""
    stem = re.sub(r"[^\w.-]+", "-", name).strip("-.")[:MOST_STEM_LETTERS]
    is_lossy = not stem or re.search(r"[^\w\x00-\x7f]", name) or (len(stem) == MOST_STEM_LETTERS and stem != name)
    return f"{stem or 'report'}-{fingerprint(name)[:6]}" if is_lossy else stem


def as_html(title: str, parts: list[Part]) -> str:
    kinds = [(type(part).__name__, part) for part in (Heading(1, title), *parts)]
    return TEMPLATES.get_template("report.html").render(title=title, parts=kinds, base64=base64.b64encode) + "\n"


def _plain(text: str) -> str:
    return NUMBERED.sub(r"\1\\\2", MARKUP.sub(r"\\\g<0>", " ".join(text.split())))


def as_markdown(title: str, parts: list[Part], image_stem: str) -> tuple[str, dict[str, bytes]]:
    """With the images that belong beside it, by file name."""
    blocks = []
    images: dict[str, bytes] = {}
    for part in [Heading(1, title), *parts]:
        match part:
            case Heading(level, text):
                blocks.append(f"{'#' * level} {_plain(text)}")
            case Paragraph(text):
                blocks.append(_plain(text))
            case Points(items):
                blocks.append("\n".join(f"- {_plain(item)}" for item in items))
            case Table(headings, rows):
                lines = [f"| {' | '.join(map(_plain, row))} |" for row in (headings, *rows)]
                blocks.append("\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]]))
            case Code(text):
                fence = "`" * max(3, 1 + max(map(len, re.findall("`*", text))))
                blocks.append(f"{fence}\n{text.rstrip()}\n{fence}")
            case Chart(description, png):
                name = f"{image_stem}-{len(images) + 1}.png"
                images[name] = png
                blocks.append(f"![{_plain(description)}]({name})")
    return "\n\n".join(blocks) + "\n", images
