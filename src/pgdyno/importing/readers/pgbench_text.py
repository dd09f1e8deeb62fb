"""Splits pgbench's printed output, from 8.x to 19, into runs. It goes by the labels, since a paste may lose lines."""

import re
from dataclasses import dataclass, field

from pgdyno.errors import BadInput

MAX_RUNS = 10_000
COUNT = r"(\d{1,15})(?![.,]?\d)(?!\w)"
FIGURE = r"(\d{1,12}(?:[.,]\d{1,9})?|-?nan|-?inf)(?![.,]?\d)"
# A web page may have taken <builtin: ...> for a tag, and left nothing.
NAME = r"(?<!\n)(<[^>\n]{1,200}>|[^\n]{0,300}?(?= scaling factor| - weight|\"?,? ?$))"
# Each field's label, and the value that follows it.
FIELDS = {
    "script": (r"t?ransaction type:", NAME),
    "scale": (r"scaling factor:", COUNT),
    "partitions": (r"partitions:(?= \d)", COUNT),
    "protocol": (r"query mode:", r"(simple|extended|prepared)"),
    "clients": (r"number of clients:", COUNT),
    "threads": (r"number of threads:", COUNT),
    "max_tries": (r"(?:maximum number of tries|transaction maximum tries number):", COUNT),
    "per_client": (r"number of transactions per client:", COUNT),
    "duration": (r"duration:(?= \d+ s\b)", COUNT),
    "transactions": (r"number of transactions actually processed:", rf"{COUNT}(?! \d{{3}}\b)(?:/(\d{{1,15}}))?"),
    "failed": (r"number of (?:failed transactions|transactions failed|errors|failures):", COUNT),
    "skipped": (r"number of transactions skipped:", COUNT),
    "latency_limit": (r"number of transactions above the", FIGURE),
    "mean_ms": (r"latency average(?: =|=|:)", rf"{FIGURE}\s?ms"),
    "stddev_ms": (r"latency stddev(?: =|=|:)", rf"{FIGURE}\s?ms"),
    "lag_ms": (r"rate limit schedule lag:", rf"avg\s{FIGURE}"),
    "connect": (r"average connection time =", FIGURE),
    # 1,234 could be either of two numbers, and a figure that ends the file may have been cut.
    "tps": (
        r"(?<!\()(?<!total, )tps(?: =|=)",
        rf"(?!\d{{1,3}},\d{{3}}\b)(?!\d+\.?\d{{0,5}}\Z){FIGURE}(?![\w]| \d{{3}}\b)(?:\s?\((\w+)\s?(\w*))?",
    ),
}
ALSO_PER_SCRIPT = ("transactions", "failed", "skipped", "mean_ms", "stddev_ms")
EVENTS = {
    "command": r"pgbench(?:\.exe)?\"?(?= (?:[^\n ]{1,100} )?--?[a-z])",
    "banner": r"pgbench \((?=\d)",
    "vacuum": r"s?tarting vacuum",
    "progress": r"progress:(?= [\d.]+ s,)",
    "abort": r"client \d+ (?:script \d+ )?aborted|could not create connection for client|thread \d+ aborted",
    "trailer": r"run was aborted",
    "each_script": r"sql script \d+:",
}
# A mail program may have broken a label at any space.
LABELS = {name: label.replace(" ", r"\s") for name, (label, _) in FIELDS.items()} | EVENTS
TOKEN = re.compile(
    rf"\b(?=[a-z]{{3}})(?:{'|'.join(f'(?P<{name}>{label})' for name, label in LABELS.items())})", re.IGNORECASE
)
VALUES = {name: re.compile(rf"\s{{0,3}}{value}", re.IGNORECASE | re.MULTILINE) for name, (_, value) in FIELDS.items()}
CUT_OR_DAMAGED = re.compile(r" ?[\d.]*\Z|.{0,40}\((?:including|excluding|without)")
PROGRESS = re.compile(r" (\d{1,12}\.?\d{0,6}) s, (\d{1,12}\.?\d{0,6}) tps(?:, lat (\d{1,12}\.\d{1,6}) ms)?")
SCRIPT = re.compile(rf" ?{NAME}(?:\s- weight ?[:=] (\d+))?", re.MULTILINE)


@dataclass
class Printed:
    """One run's text. `fields` has the groups of each value, and `tps` each figure by its qualifier."""

    command: str = ""
    banner: str = ""
    announced: bool = False
    position: int = 0
    fields: dict[str, tuple[str, ...]] = field(default_factory=dict)
    tps: dict[str, str] = field(default_factory=dict)
    scripts: list[tuple[str, str]] = field(default_factory=list)
    progress: list[tuple[str, ...]] = field(default_factory=list)
    aborted: bool = False

    @property
    def has_summary(self) -> bool:
        return bool(self.fields or self.tps)


def refuse_too_many(runs: int) -> None:
    if runs > MAX_RUNS:
        raise BadInput(f"it has more than the limit of {MAX_RUNS:,} runs")


class Splitter:
    """`printed` ends with the run being read. Those that never came to a tps are among them."""

    def __init__(self, text: str) -> None:
        self.printed, self.unreadable = [Printed()], 0
        self._text, self._bulleted = text, False
        self._has_whole_tps = bool(re.search(r"(?i)\((?:including|excluding|without)\s", text))
        previous, side_by_side = None, 0
        for token in TOKEN.finditer(text):
            name = str(token.lastgroup)
            if previous and name == previous.lastgroup and name in FIELDS and name != "tps":
                side_by_side += text.find("\n", previous.end(), token.start()) < 0
            if side_by_side > 1:
                raise BadInput("its runs stand side by side; put one under the other")
            previous = token
            (self._field if name in FIELDS else self._event)(name, token)
        self._hand_back_abort()
        refuse_too_many(sum(each.has_summary for each in self.printed))

    def _next(self) -> Printed:
        refuse_too_many(len(self.printed) - 1)
        self._hand_back_abort()
        # A shell loop prints its command once.
        self.printed.append(Printed(self.printed[-1].command))
        return self.printed[-1]

    def _hand_back_abort(self) -> None:
        """Standard error may be pasted after the summary that it belongs to."""
        run = self.printed[-1]
        if len(self.printed) > 1 and run.aborted and not (run.has_summary or run.announced):
            self.printed[-2].aborted, run.aborted = True, False

    def _event(self, name: str, token: re.Match[str]) -> None:
        run, rest = self.printed[-1], self._text[token.end() : token.end() + 1000]
        if name == "each_script":
            script = SCRIPT.match(rest)
            run.scripts.append((script[1], script[2] or "1") if script else ("unknown", "1"))
            return
        begins = name in ("command", "banner", "vacuum")
        if (run.has_summary and name != "trailer") or (begins and (run.aborted or run.progress)):
            run = self._next()
        if name == "command":
            run.command, run.announced = re.split(r"[\n|>;]|(?i:transaction type)", rest)[0], True
        elif name == "banner":
            run.banner, run.announced = re.split(r"\n|\) (?![,(])", rest)[0], True
        elif name == "progress" and (figures := PROGRESS.match(rest)):
            run.progress.append(figures.groups())
        run.aborted |= name in ("abort", "trailer")

    def _is_cut(self, token: re.Match[str]) -> bool:
        return bool(CUT_OR_DAMAGED.match(self._text, token.end()))

    def _field(self, name: str, token: re.Match[str]) -> None:
        run, bulleted = self.printed[-1], self._text.endswith("- ", 0, token.start())
        if name in ALSO_PER_SCRIPT and run.tps and (run.scripts or (bulleted and not self._bulleted)):
            return
        value = VALUES[name].match(self._text, token.end())
        qualifier = " ".join(filter(None, value.groups()[1:])).lower() if value and name == "tps" else ""
        qualifier = qualifier if qualifier.startswith(("incl", "excl", "with")) else ""
        if name == "tps":
            is_printed = value and (qualifier or re.search(r"[.,]\d{6}", value[1]))
            if self._has_whole_tps and not is_printed and (run.tps or not run.fields) and not self._is_cut(token):
                return  # A remark on the results, such as "so tps = 450".
            # Before 14, a run prints its tps twice: including connections, then excluding them.
            is_new = bool(run.tps) and not (qualifier.startswith("excl") and all(q.startswith("incl") for q in run.tps))
        else:
            is_new = bool(run.tps) or name in run.fields or (name == "script" and run.has_summary)
        run = self._next() if is_new else run
        if not run.has_summary:
            run.position, self._bulleted = token.start(), bulleted
        if not value:
            self.unreadable += 1
        elif name == "tps":
            run.tps[qualifier] = value[1]
        else:
            run.fields[name] = value.groups()
