"""Takes off what terminals, mail and web pages add to a tool's output."""

import html
import re

COLOURS = re.compile(r"\x1b\[[0-9;?]{0,30}[A-Za-z]")
QUOTING = re.compile(r"^[ >|#]+", re.MULTILINE)
SPACES = re.compile(r"[^\S\n]+")
BREAKS = re.compile(r"\\r\\n|\\n|<br ?/?>")
MAIL_ESCAPE = re.compile(r"=\n|=(3D|20|09)")
ENTITY = re.compile(r"&(?:[a-z]{2,6}|#\d{2,5});")


def unpasted(text: str) -> str:
    """The text without quoting, indentation or emphasis, and with single spaces."""
    if "=3D" in text:
        text = MAIL_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else "", text)
    text = ENTITY.sub(lambda entity: html.unescape(entity[0]), BREAKS.sub("\n", COLOURS.sub("", text)))
    return QUOTING.sub("", SPACES.sub(" ", text.replace("**", "").replace("`", "")))


def captions(text: str, position: int, markers: list[str]) -> dict[str, str]:
    """For each marker, the rest of the last line above `position` that holds it."""
    places = {marker: text.rfind(marker, 0, position) for marker in markers}
    return {
        marker: text[place + len(marker) : place + 1000].partition("\n")[0].strip()
        for marker, place in places.items()
        if place >= 0
    }
