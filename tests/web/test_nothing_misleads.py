"""A costly step shows its cost, a page says what it left out, an error stands at its field, and nothing is stale."""

import re

import pytest
from playwright.sync_api import expect

from dashboard import ALL_DRAWN, TOKEN, chromium, client_of, drawn, served, tab, upload
from lab import SHORT, released_home
from web_results import client_with_results

SLOW = {"timeout": 600_000}
NARROW = {"viewport": {"width": 400, "height": 900}}
LOG = "".join(f"{1_700_000_000 + at} 2 3000 5000000 1000 2000\n" for at in range(3500))


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def signed_in(page):
    page.goto(f"/sign-in#token={TOKEN}")
    page.wait_for_url("/")


def sheet(key, speeds):
    rows = (f"{n},{value},{speed + n / 10}\n" for n in range(1, 6) for value, speed in speeds.items())
    return f"repeat,{key},tps\n{''.join(rows)}"


def test_more_repeats_show_their_cost_and_can_be_dropped_again(lab, browser):
    lab.run("run", lab.matrix(engine="system", vary={"settings.work_mem": ["4MB", "8MB"]}))
    with served(lab) as address, tab(browser, address) as page:
        signed_in(page)
        page.goto("/experiments/1")
        page.get_by_label("More repeats").fill("100")
        expect(page.locator("output")).to_have_text(re.compile(r"That is 200 trials, and about (\d+ h )?\d+ min\."))
        page.get_by_role("button", name="Run them").click()
        page.get_by_role("button", name="Cancel").click()
        page.get_by_role("button", name="Drop the rest").click(**SLOW)
        expect(page.locator("#state")).to_have_text("done", **SLOW)
    assert set(lab.json("show", 1)["trial_counts"]) == {"done"}


def test_pruning_keeps_to_the_search_and_names_all_that_would_go(lab, browser):
    client = client_of(lab.home)
    for number in range(16):
        upload(client, {"a.csv": sheet("variant", {"a": number + 1})}, name="old" if number else "precious")
    with served(lab) as address, tab(browser, address, expected=["400"]) as page:
        signed_in(page)
        page.goto("/?q=old")
        page.get_by_text("Delete old experiments").click()
        said = page.locator("#prune [role=status]")
        for age, answer in {"3 months": "nothing to delete", "3 monhts": "“Older than”: unknown unit"}.items():
            page.get_by_label("Older than").fill(age)
            page.get_by_role("button", name="See what would go").click()
            expect(said).to_contain_text(answer)
        expect(said).to_contain_text("nearest valid one is month")
        page.get_by_label("Older than").fill("0.001s")
        page.get_by_role("button", name="See what would go").click()
        expect(page.locator("#confirm-dialog li", has_text="old (#")).to_have_count(15)
        page.locator("#confirm-dialog").get_by_role("button", name="Delete").click()
        expect(page.get_by_text("No experiment matches")).to_be_visible()
    assert [each["name"] for each in lab.json("list")["experiments"]] == ["precious"]


def test_the_answer_and_the_report_name_what_is_faster_but_unsafe(tmp_path):
    speeds = {"on,4MB": 100, "on,8MB": 120, "off,4MB": 229}
    upload(client := client_of(tmp_path), {"a.csv": sheet("settings.fsync,settings.work_mem", speeds)})
    answer = re.search(r'class="verdict.*?</section>', client.get("/experiments/1").text, re.DOTALL)[0]
    assert re.search(r"fsync=off.*128.6% higher, but that is excluded", answer)
    report = client.get("/api/v1/experiments/1/report").text
    assert re.search(r"work_mem=8MB \(advised\)", report) and re.search(r"fsync=off[^<]*\(excluded: ", report)


def test_a_report_tells_apart_labels_that_its_charts_cannot_draw(tmp_path):
    upload(client := client_of(tmp_path), {"a.csv": sheet("variant", {"変更前": 100, "変更後": 120})})
    tags = re.findall(r"(\[\w{3}\]) [^<]*変更", client.get("/api/v1/experiments/1/report").text)
    assert len(set(tags)) == 2  # A glyph that the font lacked would have been a warning.


@pytest.mark.parametrize(
    ("path", "label"),
    [
        ("/configure?cpus=eight&memory=1GB", "Cores"),
        ("/configure?cpus=2&memory=lots", "Memory"),
        ("/configure?cpus=2&memory=1GB&connections=1.5", "Connections"),
        ("/launch?question=compare&setting=work_mem&values=1MB,2MB&clients=many", "Clients"),
        ("/launch?question=compare&setting=work_mem&values=1MB,2MB&duration=2x", "Each trial lasts"),
        ("/launch?question=compare&setting=work_mem&values=4MB,4096kB", "Values"),
        ("/launch?question=compare&setting=work_mme&values=1MB,2MB", "Setting"),
        ("/launch?question=compare&setting=work_mem&values=1MB,2MiB", "Values"),
        ("/launch?question=compare&setting=work_mem&values=1MB,2kB", "Values"),
        ("/compare?trial=one", "Trials, by number"),
    ],
)
def test_an_error_stands_at_its_field_in_that_fields_words(lab, browser, path, label):
    with served(lab) as address, tab(browser, address, expected=["400"]) as page:
        page.goto(path)
        expect(page.get_by_label(label, exact=True)).to_have_attribute("aria-invalid", "true")
        expect(page.locator("label:has([aria-invalid]) + #fault")).not_to_contain_text("parse")


def test_a_hint_works_where_it_is_given(lab):
    def refusal(**keys):
        return lab.run("plan", lab.matrix(**keys), status=2).stderr

    for section in ("workload", "tune", "database"):
        hint = refusal(**{section: {"cleints": 2}}).split()[-1]
        assert "unknown key" not in refusal(**{section: {hint: [[]]}}), hint
    assert "the nearest valid one is s " in refusal(workload=SHORT | {"duration": "2x"})
    assert "4096kB" in refusal(vary={"settings.work_mem": ["4MB", "4096kB"]})


def test_a_lost_answer_is_not_taken_for_a_refusal_and_a_failed_zoom_says_so(lab, browser):
    lose_an_answer = "() => { const real = fetch; fetch = (...all) => (fetch = real)(...all).then(() => lost); }"
    with served(lab) as address, tab(browser, address, expected=["ERR_FAILED"]) as page:
        page.goto("/sign-in")
        page.goto(f"/sign-in#token={TOKEN}")  # In a tab that is there already, this loads nothing.
        page.wait_for_url("/")
        page.goto("/upload")
        page.locator("#files").set_input_files(lab.write("pgbench_log.1", LOG))
        page.evaluate(lose_an_answer)
        for outcome in ("may or may not be stored", "Imported 0; 1 stored already"):
            page.get_by_role("button", name="Import").click()
            expect(page.locator("#outcome")).to_contain_text(outcome)
        page.goto("/trials/1")
        drawn(page, "timeline")
        page.route("**/api/**", lambda route: route.abort())
        page.get_by_role("button", name="Zoom in").click()
        expect(page.locator("#timeline .problem")).to_contain_text("without its detail")


def test_the_address_keeps_the_condition_and_the_hidden_series(lab, browser):
    upload(client_with_results(lab.home), {"pgbench_log.1": LOG}, name="logged")
    with served(lab) as address, tab(browser, address) as page:
        page.goto("/compare?experiment=1")
        page.get_by_role("navigation", name="Conditions").get_by_role("link", name="clients=4").click()
        expect(page.get_by_role("row", name="Throughput")).to_contain_text("6,012")
        page.goto(f"/trials/{lab.json('show', 'logged')['trials'][0]['id']}")
        (entry := page.locator(".legend button").first).click()
        page.reload()
        expect(entry).to_have_attribute("aria-pressed", "false")


def test_a_rename_warns_of_a_name_in_use_and_holds_for_the_next_run(lab, browser):
    released_home(lab.folder)
    with served(lab) as address, tab(browser, address) as page:
        signed_in(page)
        page.goto("/experiments/pinned")
        page.get_by_text("Rename, annotate or delete").click()
        page.get_by_label("Name", exact=True).fill("crashed")
        page.on("dialog", lambda dialog: dialog.dismiss())
        with page.expect_event("dialog") as warned:
            page.get_by_role("button", name="Save").click()
        assert "has that name too" in warned.value.message
        page.get_by_label("Name", exact=True).fill("renamed")
        page.get_by_role("button", name="Save").click()
        expect(page.locator("h1")).to_contain_text("renamed")
        page.get_by_role("link", name="Edit and run again").click()
        expect(page.get_by_label("Matrix", exact=True)).to_have_value(re.compile('^name: "renamed"$', re.MULTILINE))


def test_a_trends_step_has_its_date_and_no_cause_that_came_later(tmp_path):
    client = client_of(tmp_path)
    for night in range(20):
        values = f"{8 if night >= 10 else 4}MB,{8 if night >= 11 else 4}MB"
        rows = sheet(
            "settings.work_mem,settings.wal_buffers", {values: (80 if night >= 10 else 100) + night * 7 % 20 / 100}
        )
        upload(client, {"a.csv": rows}, name="nightly")
    (step,) = client.get("/api/v1/experiments/nightly/trend").json["changes"]
    assert [each["key"] for each in step["differences"]] == ["settings.work_mem"]
    assert re.search(r"experiment 11\b.*\d{4}-\d\d-\d\d", step["summary"])


def test_the_newer_pages_fit_a_phone_with_their_verdicts_in_sight(lab, browser):
    released_home(lab.folder, 2)
    paths = ["/queue", "/people", "/api", "/ask", "/production", "/configure?cpus=2&memory=1GB", "/hosts"]
    with served(lab) as address, tab(browser, address, **NARROW) as page:
        signed_in(page)
        for path in paths:
            assert page.goto(path).status == 200, path
            page.wait_for_function(ALL_DRAWN)
            assert page.evaluate("document.documentElement.scrollWidth") == 400, path
        expect(verdicts := page.locator("td .tag")).not_to_have_count(0)
        assert all(box["x"] + box["width"] <= 400 for box in (each.bounding_box() for each in verdicts.all()))
