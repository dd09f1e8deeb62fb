import difflib
import re
import subprocess
import tarfile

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


def followed(lab, system_engine, steps, last=""):
    """Runs a page's commands, with Debian's clusters in directories of this test's own."""
    script = [f"mount -t tmpfs tmpfs {place}/postgresql" for place in ("/etc", "/var/lib", "/var/log", "/run")]
    script += ["trap 'for name in practice shop; do pg_ctlcluster VERSION $name stop 2>/dev/null || true; done' EXIT"]
    script += ["ip link set lo up"]
    for name, kind, block in re.findall(r"(?:`([\w.]+)`:\n\n)?```(\w+)\n(.*?)```", steps, re.DOTALL):
        script += [block] if kind == "sh" else [f"cat > {name} <<'END_OF_FILE'\n{block}END_OF_FILE"] if name else []
    text = "\n".join([*script, last]).replace("VERSION", system_engine.parent.name)
    environment = lab.env | {"PATH": f"{BIN}:{lab.env['PATH']}"}
    command = ["unshare", "--mount", "--net", "sh", "-ec", text]
    return subprocess.run(command, env=environment, cwd=lab.folder, input="", capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.root
def test_the_second_tutorial_runs_as_it_is_written(lab, system_engine):
    ran = followed(lab, system_engine, (CHECKOUT / "docs" / "tutorial-upgrade.md").read_text())
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert re.search(r"select_pgbench_branches\w+ +failing", ran.stdout), ran.stdout


@pytest.mark.slow
@pytest.mark.root
def test_the_jobs_for_pull_requests_gate_a_patch_and_a_migration(lab, system_engine, source_tarball):
    patch, migration = re.findall(
        r"```sh\n.*?```", (CHECKOUT / "docs" / "team.md").read_text().partition("\n## Pull")[2], re.DOTALL
    )[:2]
    with tarfile.open(source_tarball) as archive:
        member = next(each for each in archive if each.name.endswith("src/backend/executor/execMain.c"))
        before = archive.extractfile(member).read().decode()
    after = before.replace("\tif (ExecutorStart_hook)", "\tpg_usleep(100);\n\tif (ExecutorStart_hook)")
    names = [f"{side}/src/backend/executor/execMain.c" for side in "ab"]
    lab.write("change.patch", "".join(difflib.unified_diff(before.splitlines(True), after.splitlines(True), *names)))
    lab.write(
        "app.sql", "CREATE TABLE public.t AS SELECT generate_series(1, 100000) n; CREATE INDEX i ON public.t (n);"
    )
    (lab.folder / "queries").mkdir()
    lab.write("queries/one.sql", "SELECT * FROM t WHERE n = 7")
    lab.write("migration.sql", "DROP INDEX i")
    for job, verdict in ((patch, "regression"), (migration, "slower")):
        assert (ran := followed(lab, system_engine, job)).returncode == 1, ran.stderr
        assert f"| {verdict} |" in (lab.folder / "comment.md").read_text(), ran.stderr
        assert "<failure" in (lab.folder / "junit.xml").read_text()


@pytest.mark.slow
@pytest.mark.root
def test_the_tutorial_runs_as_it_is_written(lab, system_engine):
    steps = (CHECKOUT / "docs" / "tutorial.md").read_text().partition("\n## 2.")[2]
    ran = followed(lab, system_engine, steps, "pgdyno why paging")
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert ("Change to work_mem=16MB" in ran.stdout, "temporary files" in ran.stdout) == (True, True)
    assert re.search(r"^ work_mem \n-+\n 16MB$", ran.stdout, re.MULTILINE)
