"""A name's experiments over time."""

import random
import re

from playwright.sync_api import expect

from dashboard import chromium, drawn, served, tab
from pgdyno.importing import pipeline
from pgdyno.importing.options import Options
from pgdyno.store.store import Store


def test_a_step_is_given_with_what_else_changed_and_fails_a_job_only_while_it_is_new(lab):
    generator = random.Random(1)
    with Store(lab.home) as store:
        for night in range(1, 21):
            tps, jit = (1000, "off") if night < 15 else (900, "on")
            rows = [
                f"{repeat},{clients},{(tps if clients == 4 else 500) * generator.lognormvariate(0, 0.01):.1f}"
                for repeat in (1, 2)
                for clients in (1, 4)
            ]
            in_force = f'"{{""settings"": {{""jit"": ""{jit}""}}}}"'
            file = lab.write(
                "night.csv", "repeat,workload.clients,tps,in_force\n" + "".join(f"{row},{in_force}\n" for row in rows)
            )
            pipeline.import_paths(store, [file], Options(name="nightly"))
    document = lab.json("trend", "nightly", "--fail-on-regression", status=1)
    (change,) = document["changes"]
    assert (len(document["points"]), change["experiment"], change["condition"]["workload.clients"]) == (40, 15, 4)
    assert change["interval_pct"][0] < -10 < change["interval_pct"][1]
    assert change["differences"] == [{"key": "settings.jit", "first": "off", "second": "on"}]
    assert "settings.jit: from off to on" in lab.run("trend", 3, "--fail-on-regression", "--new-within", 5).stdout
    with served(lab) as address, chromium() as browser, tab(browser, address) as page:
        page.goto("/experiments/nightly")
        page.get_by_role("link", name="Trend").click()
        expect(page.locator(".verdict")).to_contain_text(
            re.compile(r"There is a new regression. From experiment 15 of [\d-]+ on, with clients=4")
        )
        assert [len(points) for points in drawn(page, "trend")[0]] == [20, 0, 20, 20]
