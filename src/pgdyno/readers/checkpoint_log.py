"""Finds checkpoints in a server's log."""

import re
from collections.abc import Iterable, Iterator

from pgdyno.model.records import Checkpoint

LAB_LINE = re.compile(r"(\d+\.\d+) \[\d+\] LOG:  (.*)")
STARTING = re.compile(r"(?:checkpoint|restartpoint) starting:(.*)")
COMPLETE = re.compile(
    r"(?:checkpoint|restartpoint) complete: wrote (?P<buffers>\d+) buffers.*?"
    r"write=(?P<write_s>[\d.]+) s, sync=(?P<sync_s>[\d.]+) s, total=(?P<total_s>[\d.]+) s"
    r"(?:; sync files=\d+, longest=(?P<longest_sync_s>[\d.]+) s)?"
)


def lab_messages(lines: Iterable[str]) -> Iterator[tuple[float, str]]:
    """The time and text of each message in a log with the lab's own line prefix."""
    for line in lines:
        if match := LAB_LINE.match(line):
            yield float(match[1]), match[2]


def read_checkpoints(messages: Iterable[tuple[float, str]]) -> list[Checkpoint]:
    checkpoints: list[Checkpoint] = []
    for time, message in messages:
        if starting := STARTING.match(message):
            checkpoints.append(Checkpoint(time, starting[1].strip()))
        elif complete := COMPLETE.match(message):
            times = {key: float(text) for key, text in complete.groupdict().items() if text and key != "buffers"}
            begun = checkpoints and checkpoints[-1].total_s is None
            opening = checkpoints.pop() if begun else Checkpoint(time - times["total_s"], "unknown")
            checkpoints.append(Checkpoint(opening.start, opening.cause, int(complete["buffers"]), **times))
    return checkpoints
