"""Reads the output of pg_test_fsync."""

import re

from pgdyno.readers.pasted import unpasted

Tables = dict[str, dict[str, float]]
METHODS = ("open_datasync", "fdatasync", "fsync", "fsync_writethrough", "open_sync")
ONE, TWO = "one_write_ops_per_s", "two_writes_ops_per_s"
RATE = r"\d{1,12}[.,]\d{3}(?![.,]?\d)"
TOKEN = re.compile(
    r"using\s(?P<heading>one|two)\s\d+\s?kB?\swrite"
    # The later sections' rows end in a method's name too, in some languages.
    rf"|(?P<later>(?:\b\d+\s?\*\s?\d+\s?\w|write\s?[,\u3001]|close\s?[,\u3001]).{{0,60}}?{RATE})"
    rf"|(?<![,\u3001] )(?<![,\u3001\w])(?P<method>{'|'.join(METHODS)})\*?[ :|]{{1,3}}"
    r"(?P<rate>\d[\d.,]{0,20})(?=\s?[^\W\d])",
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
                self._name_by_order()
                table = self._open(ONE if token["heading"].lower() == "one" else TWO)
            elif not re.fullmatch(RATE, token["rate"]):
                self.unreadable += table is not None
            else:
                if table is None or token["method"].lower() in table:
                    self._unnamed.append(table := {})
                table[token["method"].lower()] = float(token["rate"].replace(",", "."))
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


def read_test_fsync(text: str) -> Tables:
    """Operations a second for each sync method, in the output of one run."""
    return next(iter(Output(text).runs), {ONE: {}, TWO: {}})
