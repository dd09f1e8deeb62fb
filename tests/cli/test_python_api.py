import re
import subprocess
import sys

import pytest

import pgdyno
from lab import CHECKOUT, SHORT, released_home

PAGE = (CHECKOUT / "docs" / "python.md").read_text()


def test_an_error_has_its_code_its_key_and_its_line(tmp_path):
    (tmp_path / "m.yml").write_text("name: m\nworkload:\n  duration: 1s\n  clients: many\n")
    with pytest.raises(pgdyno.BadInput) as raised:
        pgdyno.Lab(tmp_path).tune(tmp_path / "m.yml")
    assert (raised.value.code, raised.value.key, raised.value.line) == ("bad_input", "workload.clients", 4)


def test_it_reads_advises_and_refuses_as_the_commands_do(tmp_path):
    lab = pgdyno.Lab(released_home(tmp_path))
    assert [each["name"] for each in lab.experiments()] == ["server", "table", "crashed", "pinned"]
    (advice,) = lab.recommend("table", where={"clients": 4})["recommendations"]
    assert (advice["verdict"], advice["choices"]) == ("change", {"settings.work_mem": "64MB"})
    assert "work_mem = '4MB'" in lab.export("table", where={"clients": 4}, min_gain_pct=50)
    assert [pair["verdict"] for pair in lab.compare("table")["comparisons"]] == ["improvement"] * 2
    (tmp_path / "again.csv").write_text(lab.export("table", "csv"))
    assert lab.import_files(tmp_path / "again.csv", name="again")["imported"] == 20
    with pytest.raises(pgdyno.NotFound):
        lab.show("nothing")
    with pytest.raises(pgdyno.BadInput, match="objective"):
        lab.recommend("table", objectve="tps")


def test_the_manuals_example_runs(lab):
    lab.write("matrix.yml", {"name": "test", "workload": SHORT, "settings": {"max_wal_size": "32MB"}, "repeats": 1})
    example = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]
    ran = subprocess.run([sys.executable, "-c", example], env=lab.env, cwd=lab.folder, capture_output=True, text=True)
    assert (ran.stdout.splitlines()[:1], ran.stderr) == (["done"], "")
    assert "max_wal_size = '32MB'" in (lab.folder / "pgdyno.conf").read_text()
