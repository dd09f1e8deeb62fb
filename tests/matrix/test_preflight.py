"""What `plan` refuses before anything is built or queued."""

import subprocess
from pathlib import Path

import pytest

from pgdyno import Lab, paths
from pgdyno.errors import BadInput
from pgdyno.inputs.validation import Scope, validate
from pgdyno.matrix import engines

NO_LLVM = "engines: {e: {configure: --without-llvm}}\nengine: e\n"
MISFIT = "--- a/README.md\n+++ b/README.md\n@@ -1 +1 @@\n-Not in the source\n+Nor this\n"


def planned(tmp_path, text):
    (file := tmp_path / "m.yml").write_text(f"name: m\nworkload.duration: 1s\n{text}")
    return Lab(tmp_path / "home").plan(file)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (NO_LLVM + "vary: {settings.jit: [on, off]}", "jit: varying this can have no effect, since engine e is built"),
        (NO_LLVM + "variants: {a: {}, b: {settings: {jit_above_cost: 1, work_mem: 9MB}}}", "without LLVM"),
        (NO_LLVM + "vary: {settings.jit: [on, off]}\ntune: {trials: 5}", "without LLVM"),
        ("vary: {settings.commit_siblings: [0, 5]}", "commit_delay is 0"),
        ("vary: {settings.synchronous_commit: [on, remote_apply]}", "no standby"),
        ("settings: {io_method: sync}\nvary: {settings.io_workers: [1, 3]}", "io_method is sync"),
        ("settings: {work_mme: 8MB}", "the nearest is work_mem"),
        ("settings: {work_mme: 8MB}\nengine: system", "the nearest is work_mem"),
        ("workload.scale: 900000", "Lower the scale"),
        ("workload.scale: 100\nstorage: {device: loop, size: 512MB}", "storage.size: the data takes about 1."),
        ("engines: {e: {git: ., ref: main..topic}}\nengine: e", "is a range"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, text, cause):
    with pytest.raises(BadInput, match=cause):
        planned(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "settings: {jit: off}",
        "vary: {settings.jit: [on, off]}",
        "vary: {settings.commit_siblings: [0, 5], settings.commit_delay: [0, 10]}",
        "vary: {settings.synchronous_commit: [on, off]}",
        "settings: {a_forks_own: 1}\nengine: system",
    ],
)
def test_what_can_work_is_planned(tmp_path, text):
    assert planned(tmp_path, text)["trials"]


@pytest.mark.usefixtures("source_tarball")
def test_patches_are_tried_on_the_source(tmp_path):
    (tmp_path / "misfit.patch").write_text(MISFIT)
    first = min(paths.patch_series().glob("*.patch"))
    assert planned(tmp_path, f"engines: {{e: {{patches: [{first}]}}}}\nengine: e")
    with pytest.raises(BadInput, match=r"engines.e.patches: patch misfit.patch does not apply"):
        planned(tmp_path, "engines: {e: {patches: [pgdyno, misfit.patch]}}\nengine: e")


def test_an_installed_engine_or_a_host_that_lacks_what_a_setting_takes_refuses_it(lab):
    if Path("/proc/sys/vm/nr_hugepages").read_text().strip() != "0":
        pytest.skip("this host has huge pages")
    shown = lab.json("run", lab.matrix(engine="system", vary={"settings.huge_pages": ["off", "try"]}), status=2)
    assert "the host has no huge pages" in str(shown)


def test_a_ref_is_the_one_of_that_very_name(tmp_path):
    def git(*words):
        command = ["git", "-C", tmp_path, "-c", "user.name=t", "-c", "user.email=t@example.com", *words]
        return subprocess.check_output(command, text=True).strip()

    git("init", "--quiet", "--initial-branch=main")
    git("commit", "--quiet", "--allow-empty", "--message=one")
    wanted = git("rev-parse", "HEAD")
    git("checkout", "--quiet", "-b", "topic/main")
    git("commit", "--quiet", "--allow-empty", "--message=two")
    for place in (str(tmp_path), f"file://{tmp_path}"):
        definition = validate(engines.Definition, {"git": place, "ref": "main"}, "", Scope(tmp_path))
        assert engines.resolve("e", definition)["source"]["commit"] == wanted
