import re
import subprocess

import pytest

import reference
from lab import BIN, CHECKOUT
from pgdyno.model.risks import RISKS
from pgdyno.workloads.dbt2 import DBT2_TYPES
from pgdyno.workloads.registry import METRICS

PAGES = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *CHECKOUT.glob("docs/*.md"), CHECKOUT / "reports/README.md"]


@pytest.mark.parametrize("page", reference.PARTS)
def test_the_reference_is_what_the_code_says(page):
    assert (CHECKOUT / "docs" / page).read_text() == reference.written(page), "run `make docs`"


def test_every_metric_and_risk_is_documented():
    manual, wanted = "".join(page.read_text() for page in PAGES), [*METRICS, *RISKS]
    assert [name for name in wanted if f"`{name}`" not in manual and not name.startswith(DBT2_TYPES[1:])] == []


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{file}#{anchor}"


@pytest.mark.slow
@pytest.mark.root
def test_the_tutorial_runs_as_it_is_written(lab, system_engine):
    """From its second step on, with Debian's clusters in directories of this test's own."""
    steps = (CHECKOUT / "docs" / "tutorial.md").read_text().partition("\n## 2.")[2]
    script = [f"mount -t tmpfs tmpfs {place}/postgresql" for place in ("/etc", "/var/lib", "/var/log", "/run")]
    script += ["trap 'pg_ctlcluster VERSION practice stop 2>/dev/null || true' EXIT", "ip link set lo up"]
    for name, kind, block in re.findall(r"(?:`([\w.]+)`:\n\n)?```(\w+)\n(.*?)```", steps, re.DOTALL):
        script += {"sh": [block], "yaml": [f"cat > {name} <<'END'\n{block}END"]}.get(kind, [])
    script.append("pgdyno why paging")
    text = "\n".join(script).replace("VERSION", system_engine.parent.name)
    environment = lab.env | {"PATH": f"{BIN}:{lab.env['PATH']}"}
    command = ["unshare", "--mount", "--net", "sh", "-ec", text]
    ran = subprocess.run(command, env=environment, cwd=lab.folder, input="", capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert ("Change to work_mem=16MB" in ran.stdout, "temporary files" in ran.stdout) == (True, True)
    assert re.search(r"^ work_mem \n-+\n 16MB$", ran.stdout, re.MULTILINE)
