"""A report as a list of parts, written as HTML or as Markdown. All text in them is plain text."""

import base64
import re
from dataclasses import dataclass
from html import escape

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1b1f24; background: #fff; max-width: 62rem; margin: 2rem auto;
       padding: 0 1rem; }
h1, h2, h3 { line-height: 1.25; } h2 { margin-top: 2.2rem; border-bottom: 1px solid #d0d7de; }
p, li { max-width: 48rem; } img { max-width: 100%; height: auto; } div { overflow-x: auto; }
table { border-collapse: collapse; font-size: 0.9rem; font-variant-numeric: tabular-nums; }
th, td { text-align: left; vertical-align: top; padding: 0.25rem 0.9rem 0.25rem 0; border-bottom: 1px solid #d0d7de; }
pre { background: #f6f8fa; padding: 0.8rem; overflow-x: auto; font-size: 0.85rem; }
"""
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
# An underscore inside a word is no emphasis, and settings' names stay readable in a mail.
MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|^[+-](?!\d)")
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


def _html(part: Part) -> str:
    def each(tag: str, texts: list[str]) -> str:
        return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

    match part:
        case Heading(level, text):
            return each(f"h{level}", [text])
        case Paragraph(text):
            return each("p", [text])
        case Points(items):
            return f"<ul>{each('li', items)}</ul>"
        case Table(headings, rows):
            body = "".join(f"<tr>{each('td', row)}</tr>\n" for row in rows)
            return f"<div><table><tr>{each('th', headings)}</tr>\n{body}</table></div>"
        case Code(text):
            return each("pre", [text])
        case Chart(description, png):
            return f'<img alt="{escape(description)}" src="data:image/png;base64,{base64.b64encode(png).decode()}">'


def as_html(title: str, parts: list[Part]) -> str:
    head = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        f"<title>{escape(title)}</title>\n<style>{STYLE}</style>",
    ]
    return "\n".join([*head, *map(_html, [Heading(1, title), *parts]), "</html>\n"])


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
