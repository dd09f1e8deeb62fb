import re
import subprocess
import sys

import pytest

import pgdyno
from lab import CHECKOUT, SHORT, released_home

PAGE = (CHECKOUT / "docs" / "python.md").read_text()


def test_every_public_name_is_documented():
    names = [*pgdyno.__all__, *(name for name in vars(pgdyno.Lab) if not name.startswith("_"))]
    assert [name for name in names if f"`{name}" not in PAGE and f"pgdyno.{name}" not in PAGE] == []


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
