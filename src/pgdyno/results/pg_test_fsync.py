"""Reads the output of pg_test_fsync."""

import re

from pgdyno.inputs.pasted import unpasted
from pgdyno.inputs.spreadsheet import number

Tables = dict[str, dict[str, float]]
METHODS = ("open_datasync", "fdatasync", "fsync", "fsync_writethrough", "open_sync")
ONE, TWO = "one_write_ops_per_s", "two_writes_ops_per_s"
RATE = r"\d{1,12}[.,]\d{3}(?![.,]?\d)"
TOKEN = re.compile(
    r"using\s(?P<heading>one|two)\s(?:\d+\s?kB?\s)?write"
    # The later sections' rows end in a method's name too, in some languages.
    rf"|(?P<later>(?:\b\d+\s?\*\s?\d+\s?\w|write\s?[,\u3001]|close\s?[,\u3001]).{{0,60}}?{RATE})"
    rf"|(?<![,\u3001] )(?<![,\u3001\w])(?P<method>{'|'.join(METHODS)})\*?[ :|]{{1,3}}"
    r"(?P<rate>\d[\d.,]{0,20}+)(?!\s?k)(?P<unit>\s?[^\s\d]{1,12}/\S{1,6})?(?:[ |]{1,3}(?P<usecs>\d{1,9}) ?[^\W\d])?",
    re.IGNORECASE,
)


class Output:
    """Every run of pg_test_fsync in a text. A method that the system lacks is absent."""

    def __init__(self, text: str) -> None:
        self.runs: list[Tables] = []
        self.unreadable = 0
        # Tables under no English heading, as a translated program prints them.
        self._unnamed: list[dict[str, float]] = []
        table: dict[str, float] | None = None
        for token in TOKEN.finditer(unpasted(text)):
            if token["later"]:
                self._name_by_order()
                table = None
            elif token["heading"]:
                name = ONE if token["heading"].lower() == "one" else TWO
                if name == TWO and len(self._unnamed) == 1:  # The paste began under the first heading.
                    self._open(ONE).update(self._unnamed.pop())
                self._name_by_order()
                table = self._open(name)
            elif (rate := _rate(token)) is None:
                self.unreadable += table is not None and token["method"].lower() not in table
            else:
                if table is None or token["method"].lower() in table:
                    self._unnamed.append(table := {})
                table[token["method"].lower()] = rate
        self._name_by_order()
        self.runs = [run for run in self.runs if run[ONE] or run[TWO]]

    def _open(self, name: str) -> dict[str, float]:
        if name == ONE or not self.runs or self.runs[-1][TWO]:
            self.runs.append({ONE: {}, TWO: {}})
        return self.runs[-1][name]

    def _name_by_order(self) -> None:
        """A pair of tables is the one-write table and the two-write table. One alone could be either."""
        if len(self._unnamed) == 2 and self._unnamed[0].keys() == self._unnamed[1].keys():
            self.runs.append(dict(zip((ONE, TWO), self._unnamed, strict=True)))
        else:
            self.unreadable += sum(map(len, self._unnamed))
        self._unnamed = []


def _rate(row: re.Match[str]) -> float | None:
    """The program prints three decimals, after the locale's mark. People round them, and put in thousands."""
    text, usecs = row["rate"], int(row["usecs"] or 0)
    if re.fullmatch(RATE, text):
        rate = float(text.replace(",", "."))
        is_thousands = "," in text and usecs and abs(1000 * rate * usecs / 1e6 - 1) < 0.5
        return round(1000 * rate) if is_thousands else rate
    rate_by_point = number(text, ".") if row["unit"] else None
    return None if rate_by_point is None else float(rate_by_point)


def read_test_fsync(text: str) -> Tables:
    """Operations a second for each sync method, in the output of one run."""
    return next(iter(Output(text).runs), {ONE: {}, TWO: {}})
