"""The way to production and back, in a browser and through the API."""

import jsonschema
import pytest
from playwright.sync_api import expect

from changing import change
from dashboard import BEARER, TOKEN, chromium, client_of, downloaded, drawn, served, tab
from servers import advised, inventory_of

SLOW = {"timeout": 120_000}


def test_a_user_observes_applies_observes_again_compares_undoes_and_configures(lab, server):
    advised(lab, "sorts", {"work_mem": "4MB", "jit": "on"}, {"work_mem": "32MB"})
    options = ["--production", inventory_of(server), "--offer", f"{server.dsn} password=hunter2"]
    with served(lab, *options) as address, chromium() as browser, tab(browser, address) as page:

        def observe(name):
            page.goto("/production")
            assert "hunter2" not in page.content()
            page.fill("[name=period]", "3s")
            page.fill("[name=name]", name)
            page.get_by_role("button", name="Observe").click()
            expect(page.locator("h1")).to_have_text(f"{name} done", **SLOW)

        def check_and_do(check, do, value):
            before = server.values("work_mem")
            page.get_by_role("button", name=check).click()
            expect(page.locator("#outcome pre")).to_contain_text("work_mem = '32MB'", **SLOW)
            assert server.values("work_mem") == before
            page.get_by_role("button", name=do).click()
            expect(page.locator("#outcome .good")).to_contain_text(f": work_mem = {value}.", **SLOW)

        page.goto(f"/sign-in#token={TOKEN}")
        page.wait_for_url(f"{address}/")
        observe("before")
        assert len(drawn(page, "observation")[0][0]) >= 3
        page.goto("/experiments/sorts/recommendation")
        expect(page.locator("#also-set")).to_have_text("jit = on")
        page.get_by_role("link", name="Show only what changes").click()
        expect(page.locator("#exported")).not_to_contain_text("jit = ")
        page.get_by_role("link", name="Apply the changes to a server").click()
        check_and_do("Check the change", "Apply it", "32MB")
        observe("after")
        page.goto("/compare?experiment=before&experiment=after")
        expect(page.locator(".verdict")).to_contain_text("work_mem from 4MB to 32MB. This is not a controlled test")
        page.goto("/production")
        check_and_do("Check an undo", "Take it back", "4MB")
        page.goto("/experiments/after")
        page.get_by_role("link", name="Configure a server like it").click()
        page.fill("[name=memory]", "8GB")
        page.get_by_role("button", name="Configure").click()
        expect(page.locator("#settings tr", has_text="max_wal_size").first).to_contain_text("scaled")
        assert b"shared_buffers = '2GB'" in downloaded(page, page.get_by_role("link", name="Download pgdyno.conf"))
        page.get_by_role("link", name="Open the matrix").click()
        assert "name: configured" in page.input_value("#matrix")


def test_the_page_does_only_what_it_showed_and_finishes_an_undo_that_waits(lab, server):
    advised(lab, "longer", {"checkpoint_timeout": "5min"}, {"checkpoint_timeout": "20min"})
    change(server, {"jit": "off"})
    with (
        served(lab, "--production", inventory_of(server)) as address,
        chromium() as browser,
        tab(browser, address, expected=["409"]) as page,
    ):

        def press(name, then):
            page.get_by_role("button", name=name).click(**SLOW)
            expect(page.locator("#outcome")).to_contain_text(then, **SLOW)

        page.goto(f"/sign-in#token={TOKEN}")
        page.wait_for_url(f"{address}/")
        page.goto("/production")
        press("Check the change", "Apply it")
        expect(page.locator("#outcome .warn")).to_contain_text("how many checkpoints a trial saw")
        press("Check an undo", "-jit = 'off'")
        change(server, {"shared_buffers": "64MB"})
        press("Take it back", "no longer the plan that was checked")
        press("Check an undo", "-shared_buffers = '64MB'")
        press("Take it back", "A restart is needed for shared_buffers")
        press("Check the restart that finishes the undo", "the real run will make it")
        press("Take it back, restarting", "before the change: shared_buffers = 128MB.")
    assert server.values("jit", "shared_buffers") == {"jit": "off", "shared_buffers": "128MB"}


def test_the_api_configures_as_described(tmp_path):
    client = client_of(tmp_path)
    answer = client.post("/api/v1/configure", json={"cpus": 4, "memory": "16GB"}, headers=BEARER).json
    described = client.get("/api/v1/openapi.json").json
    jsonschema.validate(answer, {"$ref": "#/components/schemas/ConfiguredHosts", "components": described["components"]})
    file = client.post("/api/v1/configure?format=patroni", data={"cpus": 4, "memory": "16GB"}, headers=BEARER)
    assert 'shared_buffers: "4GB"' in file.text


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("observations", {"dsn": "host=/nonexistent"}, "not offered"),
        ("production/local/apply", {"experiment": "1"}, "--production"),
        ("production/local/undo", {}, "--production"),
        ("configure", {"inventory": "/etc/hosts"}, "not offered"),
        ("configure", {"cpus": 4, "memmory": "1GB"}, "nearest valid one is memory"),
    ],
)
def test_a_request_reaches_only_what_was_offered(tmp_path, path, body, cause):
    answer = client_of(tmp_path).post(f"/api/v1/{path}", json=body, headers=BEARER)
    assert (answer.status_code, cause in answer.json["error"]) == (400, True)
